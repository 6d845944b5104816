// Package index is the links.Index of a single process.
//
// It is one ordered set, in which a link has an entry for each list that it is on
// (entries.go). The store is the truth: a link that the set names is read from there.
package index

import (
	"context"
	"hash/maphash"
	"iter"
	"slices"
	"sync"
	"time"

	"example.com/urlshort/internal/features/names"
	"example.com/urlshort/internal/features/steady"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/store"
)

const (
	// dueBatch links are as many as a sweep deletes at once.
	dueBatch = 100
	// freshBatch entries of new links are added at once, which is several times as
	// quick as singly. A batch of an import has about as many.
	freshBatch = 2000
)

// An Index is safe for concurrent use.
type Index struct {
	*Receipts
	// Loaded, if set before Run, is told the bytes of each link that is read to build the index. It may wait.
	Loaded func(bytes int)

	store          *store.Store
	severalDomains bool
	set            set
	seed           maphash.Seed
	built          chan struct{} // closed once the set has the links that the store began with

	mu       sync.Mutex     // for following a write
	fresh    []entry        // of new links, on their way into the set
	spare    []entry        // the batch before fresh
	adding   sync.WaitGroup // spare, while the writer goes on
	building bool
	raced    []links.Event // the edits and deletions since the build's last batch

	strays   map[uint64]bool // the Seqs of links whose names may not have followed them; guarded by mu
	settling sync.Mutex      // makes a list wait for the strays that another has taken
}

// New returns an index of links. Changed must be told of each write from now on, and Run must be called.
// The default domain gets a list only on a server with several, since every link pays for it.
func New(all *store.Store, receipts *Receipts, severalDomains bool) *Index {
	return &Index{Receipts: receipts, store: all, severalDomains: severalDomains, seed: maphash.MakeSeed(), built: make(chan struct{}), building: true, strays: map[uint64]bool{}}
}

// Run indexes the links that the store holds, and then frees old receipts until ctx
// is done. Reading the store takes as long as loading it did, so the server does
// not wait for that: only lists and reuse do. Run must outlast the server's requests.
func (x *Index) Run(ctx context.Context) {
	x.build(ctx)
	for steady.Sleep(ctx, time.Minute) { // only how soon memory comes back depends on this
		x.expire()
	}
}

// build adds entries in batches, which take about 7 bytes for each link of the store.
func (x *Index) build(ctx context.Context) {
	size := max(x.store.Len()/8, 64)
	batch := make([]entry, 0, size+64)
	flush := func(last bool) {
		batch = x.set.absorb(batch)
		x.mu.Lock()
		defer x.mu.Unlock()
		for _, w := range x.raced { // the batch may have had the link as it was before
			x.apply(w)
		}
		x.raced = nil
		x.building = !last
	}
	for l := range x.store.All() {
		if ctx.Err() != nil {
			return
		}
		if names.Is(l) { // a crash, or an earlier version, may have left it behind
			x.mu.Lock()
			x.strays[names.TieOf(l).Seq] = true
			x.mu.Unlock()
		}
		if x.Loaded != nil {
			x.Loaded(len(l.URL))
		}
		batch = x.appendEntries(batch, l)
		if len(batch) >= size {
			flush(false)
		}
	}
	flush(true)
	close(x.built)
}

// ready returns once the set has every write that has been reported, or ctx is done.
func (x *Index) ready(ctx context.Context) error {
	select {
	case <-x.built:
	case <-ctx.Done():
		return ctx.Err()
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.catchUp()
	return nil
}

// catchUp puts the entries of all new links into the set.
func (x *Index) catchUp() {
	x.adding.Wait()
	x.fresh = x.set.absorb(x.fresh)
}

// Changed implements links.Index.
func (x *Index) Changed(e links.Event) {
	x.mu.Lock()
	defer x.mu.Unlock()
	switch e.Op {
	case links.OpCreated:
		x.add(e.After)
	case links.OpFinished:
	default:
		x.apply(e)
		if x.building {
			x.raced = append(x.raced, e)
		}
		if links.Kept(e.Before) && (e.Op != links.OpEdited || e.Before.Owner != e.After.Owner) {
			x.strays[e.Before.Seq] = true
		}
	}
}

func (x *Index) add(l store.Link) {
	if names.Is(l) {
		x.strays[names.TieOf(l).Seq] = true
	}
	x.fresh = x.appendEntries(x.fresh, l)
	if len(x.fresh) >= freshBatch {
		x.adding.Wait()
		x.fresh, x.spare = x.spare, x.fresh
		x.adding.Go(func() { x.spare = x.set.absorb(x.spare) })
	}
}

func (x *Index) apply(e links.Event) {
	x.catchUp()
	was, is := x.appendEntries(nil, e.Before), x.appendEntries(nil, e.After)
	for _, entry := range was {
		if !slices.Contains(is, entry) {
			x.set.put(entry, false)
		}
	}
	for _, entry := range is {
		if !slices.Contains(was, entry) || entry.list == byTarget || entry.list == byExpiry { // which keep may have taken out
			x.set.put(entry, true)
		}
	}
}

// stored returns the link or tombstone with exactly this code, or the zero Link.
func (x *Index) stored(code string) store.Link {
	e, _ := x.store.Load(code)
	return e.Link
}

// Reusable implements links.Index.
func (x *Index) Reusable(ctx context.Context, name string, drop func(store.Link) bool) (found []store.Link, err error) {
	if err := x.ready(ctx); err != nil {
		return nil, err
	}
	key := x.targetKey(name)
	for e := range x.set.from(entry{list: byTarget, key: key}) {
		if e.list != byTarget || e.key != key {
			break
		}
		if l, ok := x.keep(e, drop); ok && links.ReuseName(l) == name {
			found = append(found, l)
		}
	}
	return found, nil
}

// Expired implements links.Index.
func (x *Index) Expired(ctx context.Context, cutoff time.Time, drop func(store.Link) bool) (due []store.Link, more bool, err error) {
	if err := x.ready(ctx); err != nil {
		return nil, false, err
	}
	for e := range x.set.from(entry{list: byExpiry}) {
		if e.list != byExpiry || int64(e.key) > cutoff.Unix() || len(due) == dueBatch {
			break
		}
		if l, ok := x.keep(e, drop); ok {
			due = append(due, l)
		}
	}
	return due, len(due) == dueBatch, nil
}

// keep returns the link that e names, or else takes e out, until an edit puts it back.
func (x *Index) keep(e entry, drop func(store.Link) bool) (store.Link, bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	l := x.stored(unpackCode(e.value))
	kept := l.Code != "" && !l.Deleted && !drop(l)
	if !kept {
		x.set.put(e, false)
	}
	return l, kept
}

// Trashed implements links.Index.
func (x *Index) Trashed(ctx context.Context, cutoff time.Time, limit int) (oldest []store.Link, err error) {
	if err := x.ready(ctx); err != nil {
		return nil, err
	}
	for e := range x.set.from(entry{list: byDeletion}) {
		if e.list != byDeletion || int64(e.key) > cutoff.Unix() || len(oldest) == limit {
			break
		}
		oldest = append(oldest, x.stored(unpackCode(e.value)))
	}
	return oldest, nil
}

// Tombstones implements links.Index.
func (x *Index) Tombstones(context.Context) iter.Seq2[store.Link, error] {
	return func(yield func(store.Link, error) bool) {
		for l := range x.store.All() {
			if l.Deleted && !yield(l, nil) {
				return
			}
		}
	}
}
