package shortener

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"example.com/urlshort/store"
)

// Edit changes the settings of one of the caller's links, and keeps its hits.
// Change is called more than once, so it should do nothing but set fields.
func (s *Service) Edit(ctx context.Context, caller Caller, code string, change func(*Settings)) (Link, error) {
	return s.Revise(ctx, caller, code, Revision{Change: change})
}

// A Revision is an edit, with what Edit leaves out.
type Revision struct {
	Change func(*Settings)
	Owner  string // if set, an admin hands the link over too. The Store must have Reassign
	DryRun bool   // stop short of Options.Admit, and return the link as it would be
}

// A reassigner is a Store that can hand a link over, as [store.Store] can.
type reassigner interface {
	Reassign(ctx context.Context, code, owner string, edit func(Link) (Settings, error)) (Link, error)
}

// Revise is Edit for a Revision, which takes one write.
func (s *Service) Revise(ctx context.Context, caller Caller, code string, rev Revision) (after Link, err error) {
	owners, able := s.opts.Store.(reassigner)
	if rev.Owner != "" && (!caller.Admin || !able) {
		return Link{}, Errorf(Forbidden, "owner", "Only an admin may hand a link over, in a store that allows it.")
	}
	var before Link
	edit := func(link Link) (Settings, error) {
		if err := s.MayChange(caller, link); err != nil {
			return Settings{}, err
		}
		before = link
		link.Tags = slices.Clone(link.Tags)
		rev.Change(&link.Settings)
		return s.check(caller, before.Settings, link.Settings)
	}

	// Admit may take seconds, so it judges a trial edit, with no lock held. The
	// real one starts from the link as it is by then, and so undoes no other.
	trial, err := s.Get(ctx, code)
	if err != nil {
		return Link{}, err
	}
	if trial.Settings, err = edit(trial); err != nil {
		return Link{}, err
	}
	if trial.Owner = cmp.Or(rev.Owner, trial.Owner); rev.DryRun {
		return trial, nil
	}
	if err := s.admit(ctx, Proposal{Caller: caller, Link: trial, Before: before}); err != nil {
		return Link{}, err
	}
	if rev.Owner != "" {
		after, err = owners.Reassign(ctx, trial.Code, rev.Owner, edit)
	} else {
		after, err = s.opts.Store.Update(ctx, trial.Code, edit)
	}
	if err != nil {
		return Link{}, explain(vanished(err))
	}
	s.changed(before, after)
	return after, nil
}

// Delete removes one of the caller's links for good. If another link answers in
// its place, the caller must be free to change that one too.
func (s *Service) Delete(ctx context.Context, caller Caller, code string) error {
	link, err := s.Get(ctx, code)
	if err != nil {
		return err
	}
	if instead := s.instead(link.Extras); instead != nil && caller.Owns(link) {
		other, err := instead(ctx, link, s.opts.Store.Get)
		if err == nil {
			err = s.MayChange(caller, other.Link)
		}
		if err = explain(err); err != nil && ReasonOf(err) != Gone {
			return err
		}
	}
	return s.delete(ctx, link.Code, func(link Link) error { return s.MayChange(caller, link) })
}

// MayChange returns the reason, if there is one, why the caller may not edit or delete link as it is.
func (s *Service) MayChange(caller Caller, link Link) error {
	if !caller.Owns(link) {
		return notYours()
	}
	for _, extra := range s.opts.Extras {
		if extra.Permit != nil && link.Extras.Get(extra.Tag) != "" {
			if err := extra.Permit(caller); err != nil {
				return err
			}
		}
	}
	return nil
}

// DeleteExpired removes a link if it expired, and was imported, no later than
// cutoff. A link that an edit has just revived stays, with a Forbidden error.
func (s *Service) DeleteExpired(ctx context.Context, code string, cutoff time.Time) error {
	link, err := s.Get(ctx, code)
	if err != nil {
		return err
	}
	return s.delete(ctx, link.Code, func(link Link) error {
		if link.ExpiresAt.IsZero() || link.ExpiresAt.After(cutoff) || link.ImportedAt.After(cutoff) {
			return &Error{Reason: Forbidden, Detail: "This link has not been expired for that long."}
		}
		if slices.ContainsFunc(s.opts.Extras, func(e Extra) bool { return e.Lasting && link.Extras.Get(e.Tag) != "" }) {
			return &Error{Reason: Forbidden, Detail: "This link is kept after its expiry."}
		}
		return nil
	})
}

// delete takes a code as it is stored.
func (s *Service) delete(ctx context.Context, code string, check func(Link) error) error {
	link, err := s.opts.Store.Delete(ctx, code, check)
	if err != nil {
		return explain(vanished(err))
	}
	s.changed(link, Link{})
	return nil
}

// vanished corrects the error about a link that was there a moment ago.
func vanished(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return store.ErrDeleted
	}
	return err
}
