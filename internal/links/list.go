package links

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/shortener"
)

// A Query asks for the caller's links, or everyone's for an admin, the last added first.
type Query struct {
	Caller shortener.Caller
	Filter
	OldestFirst bool

	// For List alone.
	Limit   int
	Cursor  string                  // the Next or Previous of another page
	ByHits  bool                    // the most followed first, on one page
	Reserve func(bytes int64) error // if set, is asked for memory as the page grows
}

// A Page is part of a list. A cursor is empty if there is no such page.
type Page struct {
	Links          []Link
	Next, Previous string
}

// ErrCursor refuses a cursor that no page gave.
var ErrCursor = shortener.Errorf(shortener.InvalidField, "cursor", "cursor must be the next or previous of an earlier page. Leave it out to start from the first.")

const (
	// An Index's cursors have no dot.
	backMark    = "before." // and a place, or nothing for the last page
	afterPasted = "top."    // follows a page that had room for the pasted link alone

	allBatch    = 100
	linkBytes   = 400 // a Link in a slice that has just grown, its texts aside
	reserveStep = 64 << 10
)

// beforeListing settles strays. If they cannot be written, as on a full disk, a
// list may lack some names, and is still worth having.
func (s *Service) beforeListing(ctx context.Context) error {
	_ = s.settleStrays(ctx)
	return ctx.Err()
}

// walk visits the links that q matches, from beyond a cursor. See Index.Walk.
func (s *Service) walk(ctx context.Context, q Query, span Span, visit func(Link) bool) (rest string, err error) {
	if err := s.beforeListing(ctx); err != nil {
		return "", err
	}
	span.Filter, span.Matches = q.Filter, s.Matcher(q)
	if !q.Caller.Admin {
		span.Owner = q.Caller.Owner
	}
	var failed error
	rest, err = s.Index.Walk(ctx, span, func(l Link) bool {
		l, err := derive(ctx, s.linkOf, l)
		if shortener.ReasonOf(err) == shortener.Unavailable {
			failed = err
			return false
		}
		return err != nil || !span.Matches(l) || visit(l)
	})
	return rest, cmp.Or(failed, err)
}

// All yields every link that q matches, and stops after an error. No lock is held
// while the loop's body runs: a link that matches throughout comes exactly once.
func (s *Service) All(ctx context.Context, q Query) iter.Seq2[Link, error] {
	return func(yield func(Link, error) bool) {
		for span := (Span{OldestFirst: q.OldestFirst, Fresh: true, Expect: allBatch}); ; {
			rest, err := s.walk(ctx, q, span, func(l Link) bool { return yield(l, nil) })
			if err != nil {
				yield(Link{}, err)
			}
			if rest == "" || err != nil {
				return
			}
			span.Cursor = rest
		}
	}
}

// Tags returns the first limit of the caller's tags whose names sort after after.
func (s *Service) Tags(ctx context.Context, caller shortener.Caller, after string, limit int) ([]Tag, error) {
	if err := s.beforeListing(ctx); err != nil {
		return nil, err
	}
	if caller.Admin {
		caller.Owner = ""
	}
	return s.Index.Tags(ctx, caller.Owner, after, limit)
}

// List returns a page. A cursor keeps its place, whatever is added or deleted.
func (s *Service) List(ctx context.Context, q Query) (Page, error) {
	q.Limit = max(q.Limit, 1)
	if q.ByHits {
		return s.mostFollowed(ctx, q)
	}
	pasted, err := s.pasted(ctx, q)
	if err != nil {
		return Page{}, err
	}
	if place, back := strings.CutPrefix(q.Cursor, backMark); back {
		links, rest, err := s.fill(ctx, q, nil, place, !q.OldestFirst)
		if err != nil || len(links) == q.Limit || rest != "" {
			return s.pageBack(links, place, rest, pasted != nil), err
		}
		q.Cursor = "" // too few are left for a page of their own
	}

	if q.Cursor != "" {
		pasted = nil
	}
	place := strings.TrimPrefix(q.Cursor, afterPasted)
	links, rest, err := s.fill(ctx, q, pasted, place, q.OldestFirst)
	page := Page{Links: links, Next: rest}
	switch {
	case q.Cursor == "":
	case len(links) > 0:
		page.Previous = backMark + s.Index.Cursor(links[0])
	default:
		page.Previous = backMark + rest
	}
	return page, err
}

// pageBack makes a page of the links that were read backwards from place until rest.
func (s *Service) pageBack(links []Link, place, rest string, pasted bool) Page {
	slices.Reverse(links)
	page := Page{Links: links}
	switch {
	case rest != "":
		page.Previous = backMark + rest
	case pasted && len(links) > 0:
		page.Previous = backMark + s.Index.Cursor(links[0])
	}
	switch {
	case len(links) == 0:
		page.Next = rest
	case place != "":
		page.Next = s.Index.Cursor(links[len(links)-1])
	}
	return page
}

// pasted returns the link that comes before all others, if there is one.
func (s *Service) pasted(ctx context.Context, q Query) ([]Link, error) {
	if q.Pasted == "" {
		return nil, nil
	}
	switch l, err := s.Get(ctx, q.Pasted); {
	case shortener.ReasonOf(err) == shortener.Unavailable:
		return nil, err
	case err == nil && s.Matcher(q)(l):
		return []Link{l}, nil
	}
	return nil, nil
}

// fill adds to links up to the limit from beyond a place, and returns the cursor for the rest.
func (s *Service) fill(ctx context.Context, q Query, links []Link, place string, oldestFirst bool) (_ []Link, rest string, err error) {
	var held holding
	var full bool
	var refusal error
	rest, err = s.walk(ctx, q, Span{Cursor: place, OldestFirst: oldestFirst, Expect: q.Limit + 1}, func(l Link) bool {
		if l.Code == q.Pasted {
			return true
		}
		full = len(links) == q.Limit // only a link too many shows that there is another page
		if !full {
			links = append(links, l)
			refusal = held.add(l, q.Reserve)
		}
		return !full && refusal == nil
	})
	if err := cmp.Or(refusal, err); err != nil {
		return nil, "", err
	}
	if full && links[q.Limit-1].Code == q.Pasted {
		rest = afterPasted
	} else if full {
		rest = s.Index.Cursor(links[q.Limit-1])
	}
	return links, rest, nil
}

// mostFollowed reads every match.
func (s *Service) mostFollowed(ctx context.Context, q Query) (Page, error) {
	if q.Cursor != "" {
		return Page{}, shortener.Errorf(shortener.InvalidField, "cursor", "A list by hits is one page, and takes no cursor. Ask for a larger limit.")
	}
	top := Ranking{Size: q.Limit, Order: MostHits, Reserve: q.Reserve}
	for l, err := range s.All(ctx, q) {
		if err == nil {
			err = top.Add(l)
		}
		if err != nil {
			return Page{}, err
		}
	}
	return Page{Links: top.First()}, nil
}

// A holding keeps the memory of a page reserved.
type holding struct{ used, reserved int64 }

func (h *holding) add(l Link, reserve func(bytes int64) error) error {
	h.used += sizeOf(l)
	if reserve == nil || h.used <= h.reserved {
		return nil
	}
	more := max(h.used-h.reserved, reserveStep)
	h.reserved += more
	return reserve(more)
}

func sizeOf(l Link) int64 { return int64(linkBytes + field.Size(l)) }
