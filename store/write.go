package store

import (
	"context"
	"slices"
)

// Done is told of each write once it shows, before the next write to that link can
// begin. Before is zero for a new link, and after for one that was removed.
// It may read the store, and must not write to it.
type Done func(before, after Link)

type write struct{ before, after Link }

// Add stores new links with one journal write, and sets their Seq. For each it
// returns nil, ErrTaken by the rule of Claim.Displaces, or the journal's error.
func (s *Store) Add(_ context.Context, links []Link, claim Claim, done Done) []error {
	defer s.lock(len(links), func(i int) string { return links[i].Code })()
	errs := make([]error, len(links))
	writes := make([]write, 0, len(links))
	batch := make(map[string]bool, len(links))
	for i := range links {
		link := &links[i]
		spelling := link.Code
		if !claim.Exact {
			spelling = Fold(link.Code)
		}
		tombstones, err := claim.Displaces(*link, s.rivals(link.Code, link.Kind))
		if err != nil || batch[spelling] {
			errs[i] = ErrTaken
			continue
		}
		batch[spelling] = true
		link.Seq = s.seq.Add(1)
		writes = append(writes, write{after: *link})
		for _, tombstone := range tombstones { // after the link, so that Get always finds one of them
			writes = append(writes, write{before: tombstone})
		}
	}
	return s.commit(writes, claim.Token, done, errs)
}

// Update stores what edit makes of the link or tombstone with each of these
// distinct codes, with one journal write. The zero Link removes it. Other writers
// wait while edit runs, so it must be quick. It must leave Code, Seq and Hits alone.
func (s *Store) Update(_ context.Context, codes []string, edit func(i int, old Link) (Link, error), done Done) []error {
	defer s.lock(len(codes), func(i int) string { return codes[i] })()
	errs := make([]error, len(codes))
	var writes []write
	for i, code := range codes {
		old, ok := s.Load(code)
		if !ok {
			errs[i] = ErrNotFound
			continue
		}
		next, err := edit(i, old.Link)
		if err != nil {
			errs[i] = err
			continue
		}
		if next.MaxHits != 0 && next.MaxHits != old.MaxHits {
			s.limiting.Store(old.Seq, true) // see Hit
			defer s.limiting.Delete(old.Seq)
			old, _ = s.Load(code) // with the hits until that moment
			next.Hits = old.Hits
		}
		writes = append(writes, write{old.Link, next})
	}
	return s.commit(writes, "", done, errs)
}

// lock takes the locks of n codes, in one order so that two writers cannot deadlock.
func (s *Store) lock(n int, code func(i int) string) (unlock func()) {
	held := make([]uint32, n)
	for i := range held {
		held[i] = hash(code(i)) % lockCount
	}
	slices.Sort(held)
	held = slices.Compact(held)
	for _, i := range held {
		s.locks[i].Lock()
	}
	return func() {
		for _, i := range held {
			s.locks[i].Unlock()
		}
	}
}

// commit records writes and then shows them. If the journal refuses, its error
// goes to each place of errs that has none.
func (s *Store) commit(writes []write, token string, done Done, errs []error) []error {
	changes := make([]Change, len(writes))
	for i, w := range writes {
		changes[i] = Change{Op: OpPut, Link: w.after, Token: token}
		if w.after.Code == "" {
			changes[i] = Change{Op: OpRemove, Link: w.before.Tombstone()}
		}
	}
	if s.journal != nil && len(changes) > 0 {
		if err := s.journal.Record(changes); err != nil {
			return FailRest(errs, err)
		}
	}
	for i, w := range writes {
		s.apply(&changes[i])
		done(w.before, w.after)
	}
	return errs
}

// FailRest gives err to each write of a batch that has no error of its own.
func FailRest(errs []error, err error) []error {
	for i := range errs {
		if errs[i] == nil {
			errs[i] = err
		}
	}
	return errs
}
