package store

import (
	"context"
	"math"
)

// Hit counts one redirect of an entry that Lookup returned, exactly and with no lock.
// For a link with MaxHits it returns ErrHitLimit at the limit, and waits for the
// journal. If the link has been deleted since then, it may return ErrDeleted.
func (s *Store) Hit(_ context.Context, e Entry) error {
	if _, ok := s.limiting.Load(e.Seq); ok {
		await(&s.locks[hash(e.Code)%lockCount]) // else any number of hits could pass the new limit while the journal syncs
	}
	hits, err := s.count(&e, func(hits uint64) (uint64, error) {
		if e.MaxHits != 0 && hits >= e.MaxHits {
			return 0, ErrHitLimit
		}
		return min(hits, math.MaxUint64-1) + 1, nil
	})
	if err != nil || s.journal == nil {
		return err
	}
	if e.MaxHits == 0 {
		s.journal.Clicked(e.Code, e.Seq, hits)
		return nil
	}
	err = s.journal.Record([]Change{{Op: OpCount, Link: Link{Code: e.Code, Seq: e.Seq, Hits: hits}}})
	if err != nil { // no redirect is answered, so give the hit back, unless the link has gone
		_, _ = s.count(&e, func(hits uint64) (uint64, error) { return hits - 1, nil })
	}
	return err
}

// count replaces a link's hits with what next makes of them, by compare-and-swap.
// An edit gives a link a new counter and marks the old one as moved. Count then
// looks the link up again, so no hit is lost and a new MaxHits holds at once.
func (s *Store) count(e *Entry, next func(hits uint64) (uint64, error)) (uint64, error) {
	for {
		old := uint64(moved)
		if e.counter != nil {
			old = e.counter.Load()
		}
		if old == moved {
			now, ok := s.Load(e.Code)
			if !ok || now.Deleted || now.Seq != e.Seq {
				return 0, ErrDeleted
			}
			*e = now
			continue
		}
		hits, err := next(old)
		if err != nil || e.counter.CompareAndSwap(old, countable(hits)) {
			return hits, err
		}
	}
}
