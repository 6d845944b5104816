package shortener

import (
	"cmp"
	"context"
	"errors"

	"example.com/urlshort/store"
)

// Import adds a batch of links from elsewhere, with their codes, hits, owners
// and dates. It leaves each as Prepare returns it, with a generated key if
// it had no code, and returns an error or nil for each. Whether the caller may
// import at all is not checked here.
func (s *Service) Import(ctx context.Context, caller Caller, links []Link) []error {
	errs := make([]error, len(links))
	batch, places := make([]Link, 0, len(links)), make([]int, 0, len(links))
	for i, link := range links {
		link, err := s.Prepare(caller, link)
		if err == nil {
			err = s.admit(ctx, Proposal{Caller: caller, Link: link, Imported: true})
		}
		if err == nil && link.Kind == store.Generated {
			link.Code, err = s.newKey(ctx, link.Code)
		}
		if errs[i] = explain(err); err == nil {
			batch, places = append(batch, link), append(places, i)
		}
	}
	for j, err := range s.opts.Store.Import(ctx, batch) {
		i, link := places[j], batch[j]
		if link.Kind == store.Generated && errors.Is(err, store.ErrTaken) {
			link, err = s.add(ctx, link, store.Claim{})
		}
		if links[i], errs[i] = link, explain(err); err == nil {
			s.changed(Link{}, link)
		}
	}
	return errs
}

// Adopt is Import for one link, under every rule of Shorten but that the expiry may be past.
func (s *Service) Adopt(ctx context.Context, caller Caller, link *Link) error {
	prepared, err := s.Prepare(caller, *link)
	if err != nil {
		return err
	}
	if *link = prepared; link.Kind == store.Alias && s.opts.Keys.Issued(keyOf(link.Code)) {
		return explain(store.ErrTaken)
	}
	if err := s.admit(ctx, Proposal{Caller: caller, Link: *link}); err != nil {
		return err
	}
	if prepared, err = s.add(ctx, *link, store.Claim{Admin: caller.Admin}); err == nil {
		*link = prepared
		s.changed(Link{}, *link)
	}
	return explain(err)
}

// Prepare checks link, and returns it as Import would store it. The rules are
// those of Shorten, except that the expiry may be past. A link with a code keeps
// it: as an alias if that is its Kind, else as a key that matches only exactly.
func (s *Service) Prepare(caller Caller, link Link) (_ Link, err error) {
	now := seconds(s.opts.Now())
	if link.Settings, err = s.check(caller, Settings{ExpiresAt: link.ExpiresAt}, link.Settings); err != nil {
		return Link{}, err
	}
	if link.Code != "" {
		if link.Code, err = s.opts.CheckAlias(link.Code); err != nil {
			return Link{}, invalid(InvalidAlias, "code", err)
		}
	}
	if keyOf(link.Code) == "" {
		link.Kind = store.Generated
	} else if link.Kind != store.Alias {
		link.Kind = store.Foreign
	}
	link.Owner = cmp.Or(link.Owner, caller.Owner)
	link.CreatedAt = cmp.Or(seconds(link.CreatedAt), now)
	if s.Status(Link{Settings: Settings{ExpiresAt: link.ExpiresAt}}) == StatusExpired {
		link.ImportedAt = now
	}
	link.Deleted = false
	return link, nil
}
