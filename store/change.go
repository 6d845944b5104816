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
	defer s.shard(c.Link.Code).lock().Unlock()
	raise(&s.seq, c.Link.Seq)
	s.apply(&c)
}

// commit records changes and then shows them. The caller holds their shards.
func (s *Store) commit(changes ...Change) error {
	if err := s.record(changes...); err != nil {
		return err
	}
	for i := range changes {
		s.apply(&changes[i])
	}
	return nil
}

func (s *Store) record(changes ...Change) error {
	if s.journal == nil || len(changes) == 0 {
		return nil
	}
	return s.journal.Record(changes)
}

func (s *Store) apply(c *Change) {
	link, sh := &c.Link, s.shard(c.Link.Code)
	var old Link
	r, _, exists := sh.load(link.Code)
	if exists {
		old = s.codec.unpack(r.record)
	}
	same := exists && old.Seq == link.Seq
	switch {
	case c.Op == OpCount && same && !old.Deleted:
		raise(r.counter, countable(link.Hits))
		return
	case c.Op == OpRemove && same:
		sh.remove(link.Code)
	case c.Op == OpPut && old.Seq <= link.Seq:
		if !same || link.Deleted { // a new link never inherits the count of its code
			r.counter = nil
		}
		packed := s.codec.pack(make(writer, 0, 256), link)          // on the stack, for most links
		if r.counter != nil && string(packed) == string(r.record) { // as when a journal repeats its snapshot
			raise(r.counter, countable(link.Hits))
			return
		}
		sh.store(link, packed, r.counter)
		s.tally(link).Add(1)
	default: // about an earlier link with this code
		return
	}
	if exists {
		sh.release(r.record)
		s.tally(&old).Add(-1)
	}
}

func (s *Store) tally(link *Link) *atomic.Int64 {
	if link.Deleted {
		return &s.deleted
	}
	return &s.live
}

// raise sets v to n, unless it is greater already.
func raise(v *atomic.Uint64, n uint64) {
	for old := v.Load(); old < n && !v.CompareAndSwap(old, n); {
		old = v.Load()
	}
}
