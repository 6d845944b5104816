package shortener

import (
	"context"
	"slices"

	"example.com/urlshort/store"
)

// An Extra is a field that an optional part adds to links. Its value is a
// string among a link's Extras, which only that part can read.
type Extra struct {
	Tag store.Tag
	// Lasting makes DeleteExpired refuse a link that has a value.
	Lasting bool
	// Check, if set, returns a new value as it is to be stored, or an *Error.
	// It passes each URL in the value through target, which applies the rules for targets.
	Check func(value string, target func(string) (string, error)) (string, error)
	// Choose, if set, is asked about each visit to an active link that has a
	// value. The first Choice that is not zero stands. It must not wait.
	Choose func(value string, link Link, v Visit) Choice
	// Otherwise, if set, returns a target for the visitors of a link that is
	// expired, exhausted or scheduled.
	Otherwise func(value string) string
	// Instead, if set, lets a link that has a value do without a URL. It returns
	// the link, with a URL, that answers in its place. A hit counts on both.
	Instead func(context.Context, Link, Lookup) (store.Entry, error)
	// Permit, if set, may refuse with an *Error to let a caller edit or delete a link
	// that has a value. It is asked under the store's lock, and must not wait.
	Permit func(Caller) error
}

// A Choice is what an Extra makes of a visit.
type Choice struct {
	Target string // go here in place of the link's URL
	Ask    string // show a page first; see Redirect.Ask and Visit.Answered
}

// checkExtras returns next as it is to be stored. Unknown tags are kept.
func (s *Service) checkExtras(caller Caller, before, next store.Extras) (store.Extras, error) {
	if next == before {
		return next, nil
	}
	target := func(raw string) (string, error) { return s.checkTarget(caller, raw) }
	for _, extra := range s.opts.Extras {
		if value := next.Get(extra.Tag); extra.Check != nil && value != "" && value != before.Get(extra.Tag) {
			value, err := extra.Check(value, target)
			if err != nil {
				return next, err
			}
			next = next.With(extra.Tag, value)
		}
	}
	return next, nil
}

// choose returns the choice of a link's extras, and whether any of them had a say.
func (s *Service) choose(link Link, status Status, v Visit) (choice Choice, steered bool, err error) {
	for tag := range link.Extras.All() {
		if tag.Binding() && !slices.ContainsFunc(s.opts.Extras, func(e Extra) bool { return e.Tag == tag }) {
			return choice, true, tooOld()
		}
	}
	for _, extra := range s.opts.Extras {
		value := link.Extras.Get(extra.Tag)
		if value == "" || choice != (Choice{}) {
			continue
		}
		steered = steered || extra.Choose != nil || extra.Otherwise != nil
		if status.open() && extra.Choose != nil {
			choice = extra.Choose(value, link, v)
		} else if !status.open() && extra.Otherwise != nil && status != StatusDisabled && !s.flagged(link.URL) {
			choice.Target = extra.Otherwise(value)
		}
	}
	return choice, steered, nil
}

// instead returns the Instead of one of these extras, or nil.
func (s *Service) instead(extras store.Extras) func(context.Context, Link, Lookup) (store.Entry, error) {
	for _, extra := range s.opts.Extras {
		if extra.Instead != nil && extras.Get(extra.Tag) != "" {
			return extra.Instead
		}
	}
	return nil
}

// followInstead follows the link that answers for e, which has no URL.
func (s *Service) followInstead(ctx context.Context, e store.Entry, v Visit, adapt func(string) string) (Redirect, error) {
	instead := s.instead(e.Extras)
	if instead == nil {
		return Redirect{}, tooOld()
	} else if e.Disabled {
		return Redirect{}, refusal(StatusDisabled)
	}
	other, err := instead(ctx, e.Link, s.lookup)
	if err != nil {
		return Redirect{}, err
	}
	to, err := s.follow(ctx, &other, s.Status(other.Link), &v, adapt)
	if err == nil && to.Location != "" && !to.Uncounted {
		_ = s.opts.Store.Hit(ctx, e) // the other has counted it, so the visitor goes on regardless
	}
	return to, err
}

// statusInstead returns the status of the link that answers for link. If none does, it is as good as disabled.
func (s *Service) statusInstead(link Link) Status {
	other, err := s.instead(link.Extras)(context.Background(), link, s.lookup)
	if err != nil {
		return StatusDisabled
	}
	return s.Status(other.Link)
}

func tooOld() error { return Errorf(Unavailable, "", "This link needs a newer version of the server.") }
