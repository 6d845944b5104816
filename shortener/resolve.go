package shortener

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"example.com/urlshort/store"
)

// SentenceEnd is what clings to a link that was written in a sentence. By default
// Resolve tries an unknown code once more without these characters at its end.
const SentenceEnd = `/.,;:!?)]}>"'`

// Browsers keep a 301 and stop asking, so only a 302 can be counted and edited.
const defaultRedirectStatus = 302

// Resolve follows a short link, and counts the hit if and only if it returns a
// Location that is not Uncounted. With a Flagged error, Location is set for a
// warning to show, unless the link has MaxHits or an Extra that chooses.
func (s *Service) Resolve(ctx context.Context, v Visit) (to Redirect, err error) {
	e, err := s.lookup(ctx, v.Code)
	var adapt func(target string) string
	if errors.Is(err, store.ErrNotFound) {
		e, adapt, err = s.opts.Missed(ctx, v, s.lookup)
	}
	switch {
	case err != nil:
	case e.URL == "": // see Extra.Instead
		to, err = s.followInstead(ctx, e, v, adapt)
	default:
		to, err = s.follow(ctx, &e, s.Status(e.Link), &v, adapt)
	}
	return to, explain(err)
}

func (s *Service) lookup(ctx context.Context, code string) (store.Entry, error) {
	return s.find(ctx, s.opts.Lookup, code)
}

// withoutSentenceEnd is the default for Options.Missed.
func withoutSentenceEnd(ctx context.Context, v Visit, lookup Lookup) (store.Entry, func(string) string, error) {
	if trimmed := strings.TrimRight(v.Code, SentenceEnd); trimmed != v.Code {
		e, err := lookup(ctx, trimmed)
		return e, nil, err
	}
	return store.Entry{}, nil, store.ErrNotFound
}

// follow takes a visit through three steps: where the link leads, whether this
// visit may go there, and the count.
func (s *Service) follow(ctx context.Context, e *store.Entry, status Status, v *Visit, adapt func(string) string) (_ Redirect, err error) {
	// Where. Nearly every link has no extras, and leads to its URL if it is open.
	var choice Choice
	var steered bool
	if !e.Extras.IsZero() {
		if choice, steered, err = s.choose(e.Link, status, *v); err != nil || choice.Ask != "" {
			return Redirect{Ask: choice.Ask}, err
		}
	}
	if !status.open() && choice.Target == "" {
		return Redirect{}, refusal(status)
	}
	target := cmp.Or(choice.Target, e.URL)
	to := Redirect{Location: target, Status: cmp.Or(e.RedirectStatus, defaultRedirectStatus)}
	if adapt != nil {
		to.Location = adapt(to.Location)
	}
	if e.ForwardQuery && v.Query != "" {
		to.Location = appendQuery(to.Location, v.Query)
	}

	// Whether. The status has judged the link's own URL, and any other is judged now.
	flagged := target == e.URL && status == StatusFlagged || to.Location != e.URL && (s.flagged(target) || s.flagged(to.Location))
	open, limited := status.open(), e.MaxHits != 0
	switch {
	case open && v.Sends && v.Answered == "" && to.Status < 307:
		return Redirect{}, explain(store.ErrNotFound)
	case flagged && (limited || steered):
		return Redirect{}, refusal(StatusFlagged)
	case flagged:
		return Redirect{Location: to.Location}, refusal(StatusFlagged)
	case open && limited && (v.Passive || s.opts.Preview != nil && s.opts.Preview(v.Agent)):
		return Redirect{Withheld: true}, nil
	case s.opts.Self.Loops(to.Location, v.Host):
		return Redirect{}, &Error{Reason: Loop, Detail: "This link points back at this server. Its owner must give it another target."}
	case !open:
		return Redirect{Location: to.Location, Status: defaultRedirectStatus, Uncounted: true}, nil
	}

	// The count.
	if err := s.opts.Store.Hit(ctx, *e); errors.Is(err, store.ErrHitLimit) { // another visitor took the last hit just now
		return s.follow(ctx, e, StatusExhausted, v, adapt)
	} else if err != nil {
		return Redirect{}, err
	}
	if v.Chosen = choice.Target; s.opts.Clicked != nil {
		s.opts.Clicked(e.Link, *v)
	}
	if e.CacheSeconds != 0 && !limited && !steered {
		to.MaxAge = s.maxAge(e.Settings)
	}
	return to, nil
}

// maxAge keeps a cached redirect from outlasting its link.
func (s *Service) maxAge(link Settings) int {
	if link.ExpiresAt.IsZero() {
		return link.CacheSeconds
	}
	return min(link.CacheSeconds, max(0, int(link.ExpiresAt.Sub(s.opts.Now())/time.Second)))
}

// appendQuery adds query to the target's own, ahead of its fragment. Neither is
// parsed, since parsing would reorder them and escape them anew.
func appendQuery(target, query string) string {
	base, _, _ := strings.Cut(target, "#")
	joint := "&"
	if _, own, found := strings.Cut(base, "?"); !found {
		joint = "?"
	} else if own == "" || strings.HasSuffix(own, "&") {
		joint = ""
	}
	return base + joint + query + target[len(base):]
}
