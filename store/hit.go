package store

import (
	"context"
	"math"
)

// moved is what a counter holds once its link has another row. It is far beyond
// the reach of counting, and of any count that may be imported.
const moved = 0xD15A_BB1E_D15A_BB1E

// countable steps over moved, so that no count can pass for it.
func countable(hits uint64) uint64 { return hits + bit(hits == moved, 1) }

// Hit counts one redirect of an entry that Get returned. For a link with
// MaxHits it returns ErrHitLimit at the limit, and waits for the journal, as it
// does while the link is being given one. If the link has been deleted since
// Get, it may return ErrDeleted.
func (s *Store) Hit(_ context.Context, e Entry) error {
	if sh := s.shard(e.Code); e.Seq != 0 && sh.limiting.Load() == e.Seq {
		sh.lock().Unlock() // else any number of hits could pass the new limit while the journal syncs
	}
	hits, err := s.count(&e, func(hits uint64) (uint64, error) {
		if e.MaxHits != 0 && hits >= e.MaxHits {
			return 0, ErrHitLimit
		}
		return hits + bit(hits != math.MaxUint64, 1), nil
	})
	switch {
	case err != nil || s.journal == nil:
	case e.MaxHits == 0:
		s.journal.Clicked(e.Code, e.Seq, hits)
	default:
		if err = s.recordCount(e.Link, hits); err != nil { // no redirect is answered, so give the hit back
			_, _ = s.count(&e, func(hits uint64) (uint64, error) { return hits - 1, nil })
		}
	}
	return err
}

// count replaces a link's hits with what next makes of them. If the link has
// moved, or e did not come from Get, it first brings e up to date.
func (s *Store) count(e *Entry, next func(hits uint64) (uint64, error)) (uint64, error) {
	for {
		old := uint64(moved)
		if e.counter != nil {
			old = e.counter.Load()
		}
		if old != moved {
			if hits, err := next(old); err != nil || e.counter.CompareAndSwap(old, countable(hits)) {
				return hits, err
			}
		} else if now, err := s.exact(e.Code); err != nil && e.counter == nil {
			return 0, err
		} else if now.Seq != e.Seq && e.counter != nil {
			return 0, ErrDeleted
		} else {
			*e = now
		}
	}
}

func (s *Store) recordCount(link Link, hits uint64) error {
	return s.record(Change{Op: OpCount, Link: Link{Code: link.Code, Seq: link.Seq, Hits: hits}})
}

// commitLimit commits an edit that gives a link a new MaxHits, and returns the
// link with every hit that came before the limit did.
func (s *Store) commitLimit(sh *shard, e Entry) (Link, error) {
	sh.limiting.Store(e.Seq)
	defer sh.limiting.Store(0)
	e.Hits = e.counter.Load()
	if err := s.commit(Change{Op: OpPut, Link: e.Link}); err != nil {
		return Link{}, err
	}
	if _, hits, _ := sh.load(e.Code); hits > e.Hits { // some were past the gate when it closed
		e.Hits = hits
		_ = s.recordCount(e.Link, hits) // the edit stands, and Clicked has them too
	}
	return e.Link, nil
}
