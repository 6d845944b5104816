// Package shortener is the service: it shortens, resolves, counts, edits and
// deletes. It joins keygen, validate and store, and knows nothing of HTTP.
//
// The zero Options give a complete shortener in memory. Everything optional,
// from a journal to analytics, plugs in through them.
package shortener

import (
	"context"
	"errors"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"example.com/urlshort/keygen"
	"example.com/urlshort/store"
	"example.com/urlshort/validate"
)

const (
	// defaultMaxURLLength is what common servers and proxies take in a request line.
	defaultMaxURLLength = 8192
	// maxCodeLength holds the longest alias and its namespace. Nothing longer is worth a lookup.
	maxCodeLength = 1300
)

type (
	// A Link is a short code and all that is known of it.
	Link = store.Link
	// Settings are the part of a link that its owner chooses.
	Settings = store.Settings
	// A Lookup finds a link by its code, as Store.Get does.
	Lookup = func(ctx context.Context, code string) (store.Entry, error)
)

// A Store is where links are kept. See [store.Store] for what each method promises.
type Store interface {
	Get(ctx context.Context, code string) (store.Entry, error)
	Hit(ctx context.Context, e store.Entry) error
	Add(ctx context.Context, link Link, claim store.Claim) (Link, error)
	Import(ctx context.Context, links []Link) []error
	Update(ctx context.Context, code string, edit func(Link) (Settings, error)) (Link, error)
	Delete(ctx context.Context, code string, check func(Link) error) (Link, error)
}

// Options configure a Service. Every field may be left out. The functions are
// called from many goroutines, with no lock held.
type Options struct {
	Store        Store
	Keys         *keygen.Generator
	Self         *validate.Self // the names of this server, which no link may point to
	MaxURLLength int            // in bytes; 8,192 if zero
	Now          func() time.Time

	// CheckAlias stands in for validate.Alias. It may let a code begin with a
	// namespace, which ends in a blank. One with nothing after it gets a generated key.
	CheckAlias func(raw string) (string, error)
	// CheckTarget stands in for validate.Target.
	CheckTarget func(raw string, maxLen int) (string, error)

	// Extras are the fields that optional parts add to a link, in the order in
	// which they choose.
	Extras []Extra

	// Admit may refuse a valid link or edit, with an *Error. It may wait.
	Admit func(context.Context, Proposal) error
	// Changed follows each write. Before is zero for a new link, and after for
	// a deleted one. Calls for writes that raced may come in either order.
	Changed func(before, after Link)

	// Lookup stands in for Store.Get on a redirect, so that a remote store can
	// answer those from a cache. Hits may lag, except on a link with MaxHits.
	Lookup Lookup
	// Missed finds a link for a visit whose code is unknown, or returns the
	// lookup's error. Adapt, unless nil, changes the target for this visit.
	Missed func(context.Context, Visit, Lookup) (e store.Entry, adapt func(target string) string, err error)

	// These three are on the path of a redirect, and must not wait.
	Flagged func(target string) bool // is the target on a blocklist?
	Preview func(agent string) bool  // is this a preview or a scanner, which must not use up a hit?
	Clicked func(Link, Visit)        // a redirect was counted
}

// A Service shortens URLs. It is safe for concurrent use. Every error that its
// methods return is an *Error, provided that those of Options.Admit are.
type Service struct{ opts Options }

// New returns a service.
func New(opts Options) *Service {
	if opts.Store == nil {
		opts.Store = store.New(store.Options{})
	}
	if opts.Lookup == nil {
		opts.Lookup = opts.Store.Get
	}
	if opts.Missed == nil {
		opts.Missed = withoutSentenceEnd
	}
	if opts.CheckAlias == nil {
		opts.CheckAlias = validate.Alias
	}
	if opts.CheckTarget == nil {
		opts.CheckTarget = validate.Target
	}
	if opts.Keys == nil {
		opts.Keys = keygen.New(keygen.Options{})
	}
	if opts.MaxURLLength == 0 {
		opts.MaxURLLength = defaultMaxURLLength
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	return &Service{opts}
}

// A Caller is whoever asks for a write.
type Caller struct {
	Owner string
	Admin bool
	Host  string // the name by which the caller reached this server, if known
}

// Owns reports whether the caller may see and change link.
func (c Caller) Owns(link Link) bool { return c.Admin || c.Owner == link.Owner }

// A Request asks for a short link. Only URL is needed.
type Request struct {
	Settings
	Alias    string // if empty, a key is generated
	Reusable bool   // see Link.Reusable
	Token    string // see store.Claim
}

// A Proposal is a write that Options.Admit may refuse.
type Proposal struct {
	Caller   Caller
	Link     Link // as it would be; a key that is yet to be generated is empty
	Before   Link // as it is, for an edit; else zero
	Imported bool
}

// Shorten creates a link.
func (s *Service) Shorten(ctx context.Context, caller Caller, req Request) (link Link, err error) {
	link = Link{Owner: caller.Owner, CreatedAt: seconds(s.opts.Now()), Reusable: req.Reusable}
	if link.Settings, err = s.check(caller, Settings{}, req.Settings); err != nil {
		return Link{}, err
	}
	if req.Alias != "" {
		if link.Code, err = s.checkAlias(req.Alias); err != nil {
			return Link{}, err
		}
	}
	if keyOf(link.Code) != "" {
		link.Kind = store.Alias
	}
	if err := s.admit(ctx, Proposal{Caller: caller, Link: link}); err != nil {
		return Link{}, err
	}
	if link, err = s.add(ctx, link, store.Claim{Admin: caller.Admin, Token: req.Token}); err != nil {
		return Link{}, explain(err)
	}
	s.changed(Link{}, link)
	return link, nil
}

// add stores link under its alias, or under a new key. Keys never collide with
// each other, but an alias or an import may have got there first: skip that one.
func (s *Service) add(ctx context.Context, link Link, claim store.Claim) (_ Link, err error) {
	if link.Kind != store.Generated {
		return s.opts.Store.Add(ctx, link, claim)
	}
	for {
		if link.Code, err = s.newKey(ctx, link.Code); err != nil {
			return Link{}, err
		}
		if added, err := s.opts.Store.Add(ctx, link, claim); !errors.Is(err, store.ErrTaken) {
			return added, err
		}
	}
}

// newKey returns a generated key in the namespace of code.
func (s *Service) newKey(ctx context.Context, code string) (string, error) {
	key, err := s.opts.Keys.Next(ctx)
	return strings.TrimSuffix(code, keyOf(code)) + key, err
}

// keyOf returns code without its namespace. See Options.CheckAlias.
func keyOf(code string) string { return code[strings.IndexByte(code, ' ')+1:] }

// Get returns a link, whatever its status, and counts no hit.
func (s *Service) Get(ctx context.Context, code string) (Link, error) {
	e, err := s.find(ctx, s.opts.Store.Get, code)
	return e.Link, explain(err)
}

// find adds to what a store knows: that a key which was issued and is not there
// is deleted, even if an alias spells the same letters in another case.
func (s *Service) find(ctx context.Context, get Lookup, code string) (store.Entry, error) {
	if len(code) > maxCodeLength {
		return store.Entry{}, store.ErrNotFound
	}
	e, err := get(ctx, code)
	missing := errors.Is(err, store.ErrNotFound)
	switch {
	case (missing || err == nil && e.Code != code) && s.opts.Keys.Issued(keyOf(code)):
		return store.Entry{}, store.ErrDeleted
	case missing && !norm.NFC.IsNormalString(code): // "é" typed as "e" and an accent
		return get(ctx, norm.NFC.String(code))
	}
	return e, err
}

func (s *Service) admit(ctx context.Context, p Proposal) error {
	if s.opts.Admit == nil {
		return nil
	}
	return s.opts.Admit(ctx, p)
}

func (s *Service) changed(before, after Link) {
	if s.opts.Changed != nil {
		s.opts.Changed(before, after)
	}
}
