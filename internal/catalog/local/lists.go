package local

import (
	"container/heap"
	"iter"
	"slices"
	"strings"
	"sync"

	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// everything is the tag of the list that has all of an owner's links. No real tag is empty.
const everything = ""

// lists has each owner's links in the order of their Seq, and again under each
// of their tags. An admin's list is merged from the owners' as it is read, so a
// link without tags is held once.
type lists struct {
	mu     sync.Mutex
	owners map[string]map[string]*set // by owner, then by tag; none is empty
	edited uint64                     // the highest Seq whose edit or deletion has been reported
}

// reconcile sets the entries that a write may have changed from the link as it is now.
func (l *lists) reconcile(current func() store.Link, before, after store.Link) {
	link := after
	if link.Code == "" {
		link = before
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// A new link that no other report has overtaken needs no look at the store:
	// if it has changed since, the report of that is still to come.
	now := after
	if before.Code != "" || link.Seq <= l.edited {
		now, l.edited = current(), max(l.edited, before.Seq)
	}
	alive := now.Seq == link.Seq // else it is gone, or a later link has its code
	l.put(link, everything, alive)
	for _, tag := range slices.Concat(before.Tags, after.Tags) {
		l.put(link, tag, alive && slices.Contains(now.Tags, tag))
	}
}

func (l *lists) put(link store.Link, tag string, member bool) {
	tags := slot(l.owners, link.Owner, func() map[string]*set { return map[string]*set{} })
	list := slot(tags, tag, func() *set { return new(set) })
	if list.put(position{link.Seq, link.Code}, member); list.empty() {
		delete(tags, tag)
	}
	if len(tags) == 0 {
		delete(l.owners, link.Owner)
	}
}

// slot returns m[name], which it makes if need be. The name is cloned, since it
// may be part of a request or a record, and would keep all of that alive.
func slot[V any](m map[string]V, name string, fresh func() V) V {
	v, ok := m[name]
	if !ok {
		v = fresh()
		m[strings.Clone(name)] = v
	}
	return v
}

// listPiles builds lists at the start.
type listPiles map[string]map[string]*pile

func (lp listPiles) add(link store.Link) {
	tags := slot(lp, link.Owner, func() map[string]*pile { return map[string]*pile{} })
	add := func(tag string) {
		slot(tags, tag, func() *pile { return new(pile) }).add(position{link.Seq, link.Code})
	}
	add(everything)
	for _, tag := range link.Tags {
		add(tag)
	}
}

func (lp listPiles) sort() map[string]map[string]*set {
	owners := make(map[string]map[string]*set, len(lp))
	for owner, piles := range lp {
		owners[owner] = make(map[string]*set, len(piles))
		for tag, pile := range piles {
			owners[owner][tag] = new(pile.sort())
			delete(piles, tag)
		}
	}
	return owners
}

// walk yields the caller's links with this tag, beginning beyond the one whose
// Seq is seq. No lock is held while the loop's body runs: a link that is there
// throughout comes exactly once, and one that comes or goes at most once.
func (l *lists) walk(caller shortener.Caller, tag string, seq uint64, oldestFirst bool) iter.Seq[position] {
	return func(yield func(position) bool) {
		m := merge{oldestFirst: oldestFirst}
		for _, list := range l.visibleTo(caller, tag) {
			if r := (&reader{list: list}); l.refill(r, seq, oldestFirst) {
				m.readers = append(m.readers, r)
			}
		}
		heap.Init(&m)
		for len(m.readers) > 0 {
			r := m.readers[0]
			p := r.batch[r.next]
			if !yield(p) {
				return
			}
			if r.next++; r.next < len(r.batch) || l.refill(r, p.key, oldestFirst) {
				heap.Fix(&m, 0)
			} else {
				heap.Pop(&m)
			}
		}
	}
}

func (l *lists) visibleTo(caller shortener.Caller, tag string) (found []*set) {
	l.mu.Lock()
	defer l.mu.Unlock()
	add := func(tags map[string]*set) {
		if list := tags[tag]; list != nil {
			found = append(found, list)
		}
	}
	if !caller.Admin {
		add(l.owners[caller.Owner])
		return found
	}
	for _, tags := range l.owners {
		add(tags)
	}
	return found
}

// A reader holds the next few entries of one list.
type reader struct {
	list  *set
	batch []position
	next  int
}

// refill reads on from seq, and reports whether there was more. Batches start at
// one entry and double, since most lists of a merge give little to any one page.
func (l *lists) refill(r *reader, seq uint64, oldestFirst bool) bool {
	size := min(2*len(r.batch)+1, maxBatch)
	r.batch, r.next = r.batch[:0], 0
	entries := r.list.before(position{key: seq})
	if oldestFirst {
		entries = r.list.from(position{key: seq + 1})
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for p := range entries {
		if r.batch = append(r.batch, p); len(r.batch) == size {
			break
		}
	}
	return len(r.batch) > 0
}

// A merge is a heap of readers, with the one whose entry comes next on top.
type merge struct {
	readers     []*reader
	oldestFirst bool
}

func (m *merge) Len() int      { return len(m.readers) }
func (m *merge) Swap(i, j int) { m.readers[i], m.readers[j] = m.readers[j], m.readers[i] }
func (m *merge) Push(r any)    { m.readers = append(m.readers, r.(*reader)) }

func (m *merge) Less(i, j int) bool {
	a, b := m.readers[i], m.readers[j]
	return (a.batch[a.next].key < b.batch[b.next].key) == m.oldestFirst
}

func (m *merge) Pop() any {
	last := m.readers[len(m.readers)-1]
	m.readers = m.readers[:len(m.readers)-1]
	return last
}
