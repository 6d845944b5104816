// Package links is what one can do with links, with no HTTP in it. The API, the
// web page and the YOURLS route are thin callers of one Service, on both binaries.
//
// Every change goes through Write, which checks its conditions under the store's
// lock, writes once, and yields one Event. Follow is a redirect, and List, All and
// Tags find links by something other than their code.
package links

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/features/gate"
	"example.com/urlshort/internal/features/hops"
	"example.com/urlshort/internal/features/names"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// A Link is a short code and all that is known of it.
type Link = shortener.Link

// A Store is where links are kept. See store.Store for what each method promises.
type Store interface {
	shortener.Store
	names.Store
	Update(ctx context.Context, codes []string, edit func(i int, old Link) (Link, error), done store.Done) []error
}

// Options configure a Service. The last group may be left out.
type Options struct {
	Core    *shortener.Service
	Store   Store // the core's
	Index   Index
	Records access.Records
	Guard   *access.Guard
	Fields  field.Schema
	Gate    *gate.Gate       // if Fields has its fields
	Steady  func() time.Time // the clock for what cannot be undone
	Log     *slog.Logger

	Hosts       names.Hosts
	KeepExpired time.Duration                                        // 0 keeps expired links for good
	KeepDeleted time.Duration                                        // in the trash; 0 is no trash
	Blocked     func(target string) bool                             // is on the path of a redirect
	CheckHops   func(ctx context.Context, target, host string) error // may take seconds
	Probe       func(ctx context.Context, target string) hops.Result // may take seconds too
	CheckEvery  time.Duration                                        // the period of the rounds that call WalkTargets
	Fits        func(before, after Link, stranger bool) error        // refuses a write for which there is no room
	Pace        func(context.Context)                                // is awaited, with no lock held, before each batch of a change of many links
	Clicked     func(*field.Visit)                                   // must neither wait nor keep the visit
}

// A Service is safe for concurrent use.
type Service struct {
	Options
	listeners []func(Event)
	retries   Locks[RetryKey]
	targets   Locks[string] // by ReuseName
	naming    sync.Mutex    // held from counting a link's names to adding more
	domains   domains
	paths     paths

	lastChange atomic.Int64 // the microsecond of the last change's ID
	untrimmed  atomic.Int64 // records of changes since trimChanges
	overdraft  atomic.Int64 // see maxOverdraft
}

// New returns a service. Someone must call Run.
func New(opts Options) *Service {
	if opts.Blocked == nil {
		opts.Blocked = func(string) bool { return false }
	}
	if opts.Fits == nil {
		opts.Fits = func(_, _ Link, _ bool) error { return nil }
	}
	s := &Service{Options: opts, listeners: []func(Event){opts.Index.Changed}}
	s.domains.last.Store(new(domainLists))
	s.Hosts.Unserved = func() []string { return s.domains.last.Load().unserved }
	return s
}

// Get returns a link, whatever its status, and counts no hit.
func (s *Service) Get(ctx context.Context, code string) (Link, error) {
	l, err := s.Core.Get(ctx, code)
	if err != nil {
		return Link{}, s.ownDomainOnly(ctx, code, err)
	}
	return derive(ctx, s.read, l)
}

// read is a names.Lookup that no cache answers.
func (s *Service) read(ctx context.Context, code string) (store.Entry, error) {
	l, err := s.Core.Get(ctx, code)
	return store.Entry{Link: l}, err
}

// Own is Get for one of the caller's links.
func (s *Service) Own(ctx context.Context, caller access.Caller, code string) (Link, error) {
	if !caller.Known {
		return Link{}, s.Guard.NeedKey()
	}
	l, err := s.Get(ctx, code)
	if err == nil && !caller.Owns(l) {
		return Link{}, errNotYours
	}
	return l, err
}

var errNotYours = shortener.Errorf(shortener.Forbidden, "", "This link belongs to another owner. Use that owner's key, or an admin's.")

// StatusFlagged is the status of a link that would be active, but leads to the blocklist.
const StatusFlagged shortener.Status = "flagged"

// View returns l as its owner sees it, but for its short URL. A further name shows
// the target and the status of its link or, if that cannot be had, is as good as disabled.
func (s *Service) View(ctx context.Context, l Link) field.View {
	behind, err := store.Entry{Link: l}, error(nil)
	if l.URL == "" {
		behind, err = names.Behind(ctx, s.read, behind)
	}
	v := field.View{Link: l, Status: s.Core.Status(behind.Link), Fields: s.Fields}
	v.URL = behind.URL
	v.Guarded = behind.MaxHits != 0 || s.Fields.Has(behind.Extras, field.HidesTarget)
	switch {
	case l.Deleted:
		v.Status = StatusDeleted
	case l.Disabled || err != nil:
		v.Status = shortener.StatusDisabled
	case v.Status == shortener.StatusActive && s.Blocked(v.URL):
		v.Status = StatusFlagged
	}
	return v
}
