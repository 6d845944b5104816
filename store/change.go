package store

import "sync/atomic"

// A Journal makes a store last. It is called from many goroutines.
type Journal interface {
	// Record returns once the changes are safe. The store shows them only then,
	// and drops them on an error. Puts and Removes of one code come one at a
	// time, in their order. Record must not write to the store.
	Record(changes []Change) error
	// Clicked is an OpCount to be saved at leisure; those of one link may come in
	// any order. It must not wait, and must copy code to keep it.
	Clicked(code string, seq, hits uint64)
}

// A Change is one write. It states a result, never a difference, so replaying
// changes in order ends in the same state even if the store already shows some.
type Change struct {
	Op    Op
	Link  Link
	Token string // from the Claim of a link that was just added
}

// Op is what a Change does.
type Op uint8

const (
	// OpPut stores Link whole: a new link, an edited one or a tombstone.
	OpPut Op = iota
	// OpRemove drops the link that has Link's Code and Seq.
	OpRemove
	// OpCount raises the hits of the link that has Link's Code and Seq to Link.Hits.
	OpCount
)

// Replay applies a change that a journal recorded earlier, without recording it again.
func (s *Store) Replay(c Change) {
	raise(&s.seq, c.Link.Seq)
	s.apply(&c)
}

func (s *Store) apply(c *Change) {
	link, sh := &c.Link, s.shard(c.Link.Code)
	sh.mu.Lock()
	defer sh.mu.Unlock()
	var old Link
	row, exists := sh.get(link.Code)
	if exists {
		s.codec.unpack(&old, row.record)
	}
	same := exists && old.Seq == link.Seq
	switch {
	case c.Op == OpCount && same && !old.Bare():
		raise(row.counter, countable(link.Hits))
		return
	case c.Op == OpRemove && same:
		sh.remove(link.Code)
	case c.Op == OpPut && old.Seq <= link.Seq:
		if !same || link.Bare() { // neither a new link nor a tombstone inherits the count of its code
			row.counter = nil
		}
		packed := s.codec.pack(make(writer, 0, 256), link)              // on the stack, for most links
		if row.counter != nil && string(packed) == string(row.record) { // as when a journal repeats its snapshot
			raise(row.counter, countable(link.Hits))
			return
		}
		sh.put(link, packed, row.counter)
		s.tally(link, 1)
	default: // about an earlier link with this code
		return
	}
	if exists {
		sh.release(row.record)
		s.tally(&old, -1)
	}
}

func (s *Store) tally(link *Link, n int64) {
	if !link.Deleted {
		s.live.Add(n)
	} else if link.Kind != Generated { // which is never used again, tombstone or not
		s.deleted.Add(n)
	}
}

// raise sets v to n, unless it is greater already.
func raise(v *atomic.Uint64, n uint64) {
	for old := v.Load(); old < n && !v.CompareAndSwap(old, n); {
		old = v.Load()
	}
}
