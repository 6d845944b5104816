package links

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/features/broken"
	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/features/names"
	"example.com/urlshort/shortener"
)

const (
	// markBatch marks share a write.
	markBatch = 100
	// checkTimeout bounds CheckNow, for which someone is waiting.
	checkTimeout = 15 * time.Second
)

// WebTargets returns the targets of l that may be probed. One that has maxHits has none, since its target may work only once.
func (s *Service) WebTargets(l Link) []string {
	if l.MaxHits != 0 {
		return nil
	}
	return slices.DeleteFunc(s.Fields.Targets(l.Settings), func(url string) bool { return !names.OnTheWeb(url) || s.Blocked(url) })
}

// marking returns the change that brings a link's mark up to date. See broken.After.
func (s *Service) marking(found broken.Findings, grace time.Duration) field.Change {
	now := s.Core.Now().Truncate(time.Second).UTC()
	return func(l *Link) {
		l.Extras = l.Extras.With(field.TagBroken, broken.After(*l, s.WebTargets(*l), found, now, grace))
	}
}

// WalkTargets is broken.Rounds.Walk, for the active links.
func (s *Service) WalkTargets(ctx context.Context, found broken.Findings, visit func(url string)) error {
	mark := s.marking(found, s.CheckEvery/2) // so that a probe repeated after a crash is no second round
	outdated := func(yield func(Link, error) bool) {
		for l, err := range s.All(ctx, Query{Caller: system.Caller}) {
			marked := l
			if err == nil && s.Core.Status(l) == shortener.StatusActive {
				for _, url := range s.WebTargets(l) {
					visit(url)
					if _, probed := found[url]; probed {
						mark(&marked)
					}
				}
			}
			if (err != nil || marked.Extras != l.Extras) && !yield(l, err) {
				return
			}
		}
	}
	var refusal error
	for batch, err := range inBatches(outdated, markBatch) {
		if err != nil {
			return err
		}
		refusal = cmp.Or(refusal, s.writeMarks(ctx, batch, mark))
	}
	if refusal != nil { // the round goes on, or a full server would clear no mark either
		s.Log.Warn("cannot store what was found of some targets", "error", refusal)
	}
	return nil
}

// writeMarks has no caller, so that the trash is never emptied to make room for a mark.
func (s *Service) writeMarks(ctx context.Context, links []Link, mark field.Change) error {
	for _, err := range s.Write(ctx, access.Caller{}, Mark, Request{Links: links, Change: mark}) {
		if err != nil && !errors.Is(err, ErrUnchanged) && shortener.ReasonOf(err) != shortener.Gone {
			return err
		}
	}
	return nil
}

// CheckNow probes the targets of one of the caller's links. One failure is enough to mark it.
func (s *Service) CheckNow(ctx context.Context, caller access.Caller, code string) (Link, error) {
	l, err := s.Own(ctx, caller, code)
	if err != nil {
		return Link{}, err
	}
	targets := s.WebTargets(l)
	switch {
	case s.Probe == nil:
		return Link{}, shortener.Errorf(Conflict, "", "This server does not check targets. Start it with -check-targets, such as -check-targets 24h.")
	case len(targets) == 0:
		return Link{}, shortener.Errorf(Conflict, "", "This link is never checked: it has maxHits, is a further name of another, or has no web target that may be called.")
	}
	err = s.Guard.AllowCreate(ctx, caller)
	if refusal, ok := errors.AsType[*access.RateError](err); ok {
		err = access.TooMany("Too many links were checked or created in a short time", refusal.RetryAfter)
	}
	if err != nil {
		return Link{}, err
	}
	limited, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	found := broken.Findings{}
	for _, url := range slices.Concat([]string{broken.Of(l).URL}, targets) { // the marked one first, in case time runs out
		if _, probed := found[url]; !probed && slices.Contains(targets, url) {
			found[url] = s.Probe(limited, url)
		}
	}
	if err := s.writeMarks(ctx, []Link{l}, s.marking(found, 0)); err != nil {
		return Link{}, err
	}
	return s.Own(ctx, caller, code)
}

// CountBroken counts the caller's broken links, up to limit. It reads no other link.
func (s *Service) CountBroken(ctx context.Context, caller shortener.Caller, limit int) (n int, err error) {
	for _, err := range s.All(ctx, Query{Caller: caller, Filter: Filter{Broken: true}}) {
		if err != nil || n == limit {
			return n, err
		}
		n++
	}
	return n, nil
}
