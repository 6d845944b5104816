package shortener

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/text/unicode/norm"

	"example.com/urlshort/store"
)

// A Visit is one attempt to follow a short link. Only Code is needed.
type Visit struct {
	Code string
	Host string // the name by which the visitor reached this server
	// Route stands in for Direct. It is where all that is optional has its say.
	Route func(store.Entry, Status) (Redirect, error)
}

// A Redirect is where a visitor is sent.
type Redirect struct {
	Location string
	Status   int
	MaxAge   int         // seconds for which a shared cache may repeat it
	Counted  store.Entry // the link that gets the hit; zero if none does
}

// Resolve follows a short link, and counts the hit if and only if it redirects.
func (s *Service) Resolve(ctx context.Context, v Visit) (Redirect, error) {
	entry, err := s.find(ctx, s.Store.Lookup, v.Code)
	if err != nil {
		return Redirect{}, err
	}
	if v.Route == nil {
		v.Route = Direct
	}
	to, err := v.Route(entry, s.Status(entry.Link))
	if err != nil {
		return Redirect{}, err
	}
	if s.Self.Loops(to.Location, v.Host) {
		return Redirect{}, Errorf(Loop, "", "This link points back at this server. Its owner must give it another target.")
	}
	if to.Counted.Code == "" {
		return to, nil
	}
	if err := s.Store.Hit(ctx, to.Counted); err != nil {
		return Redirect{}, Explain(err)
	}
	return to, nil
}

// Direct sends the visitors of an active link to its URL. Browsers keep a 301 and
// stop asking, so the default is 302: only that can be counted, and edited later.
func Direct(entry store.Entry, status Status) (Redirect, error) {
	if status != StatusActive {
		return Redirect{}, status.Refusal()
	}
	return Redirect{Location: entry.URL, Status: cmp.Or(entry.RedirectStatus, 302), Counted: entry}, nil
}

// Get returns a link and its count, whatever its status, and counts no hit.
func (s *Service) Get(ctx context.Context, code string) (Link, error) {
	entry, err := s.find(ctx, s.Store.Get, code)
	return entry.Link, err
}

// Lookup is Get for a redirect. See store.Store.Lookup.
func (s *Service) Lookup(ctx context.Context, code string) (store.Entry, error) {
	return s.find(ctx, s.Store.Lookup, code)
}

// find adds to what a store knows: that a key which was issued and is not there
// is deleted, even if an alias spells the same letters in another case.
func (s *Service) find(ctx context.Context, get func(context.Context, string) (store.Entry, error), code string) (entry store.Entry, err error) {
	if len(code) > store.MaxCode {
		return store.Entry{}, ErrUnknown
	}
	entry, err = get(ctx, code)
	missing := errors.Is(err, store.ErrNotFound)
	if !missing && (err != nil || entry.Code == code) {
		return entry, Explain(err)
	}
	if _, key := store.Split(code); s.Keys.Issued(key) {
		return store.Entry{}, ErrDeleted
	}
	if missing && !norm.NFC.IsNormalString(code) { // "é" typed as "e" and an accent
		entry, err = get(ctx, norm.NFC.String(code))
	}
	return entry, Explain(err)
}
