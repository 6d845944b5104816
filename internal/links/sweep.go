package links

import (
	"cmp"
	"context"
	"iter"
	"time"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/features/steady"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

const (
	// sweepInterval is the precision of KeepExpired. An Index may be less eager.
	sweepInterval = time.Second
	// forgetBatch tombstones share a write.
	forgetBatch = 1000
)

// system is the actor of the writes that nobody asked for.
var system = access.Caller{Caller: shortener.Caller{Admin: true}, Known: true, Role: access.Admin}

// Due returns the Unix time from which KeepExpired is counted, for a link with an expiry.
func Due(l Link) int64 { return max(l.ExpiresAt.Unix(), l.ImportedAt.Unix(), 0) }

// keepFromSweep gives a link that comes in expired, or comes back so, its KeepExpired anew.
func (s *Service) keepFromSweep(l *Link) {
	if now := s.Core.Now(); !l.ExpiresAt.IsZero() && !l.ExpiresAt.After(now) {
		l.ImportedAt = now.Truncate(time.Second).UTC()
	}
}

// Run does what time asks for until ctx is done: it settles stray names, and deletes expired
// links, old trash and old records of changes. What fails is still to do next time, and the store logs why.
func (s *Service) Run(ctx context.Context) {
	var purged, trimmed time.Time
	for steady.Sleep(ctx, sweepInterval) {
		if s.settleStrays(ctx) != nil {
			continue
		}
		now := s.Steady()
		if s.KeepExpired != 0 {
			s.Sweep(ctx, now.Add(-s.KeepExpired))
		}
		if now.Sub(purged).Abs() >= min(cmp.Or(s.KeepDeleted/10, time.Minute), time.Minute) {
			purged = now
			for s.purge(ctx, now.Add(-s.KeepDeleted), "they have been there for -keep-deleted") > 0 {
				continue
			}
		}
		if now.Sub(trimmed).Abs() >= trimEvery {
			trimmed = now
			s.trimChanges(ctx)
		}
	}
}

// Sweep deletes the links that were due by cutoff. It gives up when it gets nowhere.
func (s *Service) Sweep(ctx context.Context, cutoff time.Time) {
	spared := func(l Link) bool { return s.Fields.Has(l.Extras, field.NoSweep) }
	due := func(l Link) bool { return !l.ExpiresAt.IsZero() && Due(l) <= cutoff.Unix() && !spared(l) }
	c := s.Begin(system, Expiry)
	defer c.End(ctx)
	for ctx.Err() == nil {
		expired, more, err := s.Index.Expired(ctx, cutoff, spared)
		if err != nil {
			s.Log.Warn("cannot find the expired links; the next sweep will try again", "error", err)
			return
		}
		var deleted []string
		for i, err := range c.Write(ctx, Request{Links: expired, Change: Remove, If: due}) {
			if err == nil {
				deleted = append(deleted, expired[i].Code)
			}
		}
		if len(deleted) > 0 {
			s.Log.Info("deleted expired links", "count", len(deleted), "codes", deleted, "expiredBy", cutoff.UTC().Truncate(time.Second))
		}
		if !more || len(deleted) == 0 && len(expired) > 0 {
			return
		}
	}
}

// Forget frees the codes, and the memory, that an owner's deleted aliases and trash hold, or
// everyone's if owner is empty. It returns how many aliases, also with an error.
func (s *Service) Forget(ctx context.Context, caller access.Caller, owner string) (forgotten int, err error) {
	theirs := func(l Link) bool { return owner == "" || l.Owner == owner }
	for batch, err := range inBatches(s.Index.Tombstones(ctx), forgetBatch) {
		if err != nil {
			return forgotten, err
		}
		for i, err := range s.Write(ctx, caller, Forget, Request{Links: batch, Change: Remove, If: theirs}) {
			if err == nil && batch[i].Kind != store.Generated {
				forgotten++
			} else if shortener.ReasonOf(err) == shortener.Unavailable {
				return forgotten, err
			}
		}
	}
	return forgotten, nil
}

// batchBytes bounds the text of a batch of links.
const batchBytes = 128 << 10

// inBatches gathers links, at most size at a time. A batch is valid until the next.
func inBatches(links iter.Seq2[Link, error], size int) iter.Seq2[[]Link, error] {
	return func(yield func([]Link, error) bool) {
		var batch []Link
		bytes := 0
		for l, err := range links {
			if err != nil {
				yield(nil, err)
				return
			}
			batch = append(batch, l)
			bytes += field.Size(l)
			if len(batch) < size && bytes < batchBytes {
				continue
			}
			if !yield(batch, nil) {
				return
			}
			batch, bytes = batch[:0], 0
		}
		yield(batch, nil)
	}
}
