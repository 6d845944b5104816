package app

import (
	"context"
	"slices"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/agent"
	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/internal/clicks"
	"example.com/urlshort/internal/hops"
	"example.com/urlshort/internal/server"
	"example.com/urlshort/keygen"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// A Backend is what goes with a store, and so differs between one process and a cluster.
type Backend struct {
	Lifetime     string // a line for the start-up message on how long links last
	LostAtExit   bool
	RedirectOnly bool // if set, only Lookup and Clicked are used

	// As in shortener.Options.
	Lookup  func(context.Context, string) (store.Entry, error)
	Admit   func(context.Context, shortener.Proposal) error
	Changed func(before, after shortener.Link)
	Clicked func(shortener.Link, shortener.Visit)

	Lister   catalog.Lister
	Creator  func(*shortener.Service) catalog.Creator
	Reporter clicks.Reporter // nil if analytics are off
	Limiter  access.Limiter
	// KeepFirstKey saves the hash of a first admin key unless one is saved
	// already, and returns the one that is.
	KeepFirstKey func(ctx context.Context, hash string) (string, error)
	Routes       []server.Route
}

// ServiceOptions returns those of a service on links and keys, with every optional part plugged in.
func (p *Process) ServiceOptions(links shortener.Store, keys *keygen.Generator, b Backend) shortener.Options {
	return shortener.Options{
		Store: links, Keys: keys, Self: p.self, MaxURLLength: p.Config.MaxURLLength, Now: p.Now, Extras: p.Fields.Extras(),
		Admit: p.checkHops(b.Admit), Changed: b.Changed, Lookup: b.Lookup,
		Flagged: p.flagged, Preview: agent.Preview, Clicked: b.Clicked,
	}
}

type admit = func(context.Context, shortener.Proposal) error

// checkHops puts -check-hops ahead of next.
func (p *Process) checkHops(next admit) admit {
	if p.Config.CheckHops == 0 {
		return next
	}
	checker := hops.New(hops.Options{Max: p.Config.CheckHops, Private: p.Config.CheckPrivate, Self: p.self})
	return func(ctx context.Context, proposal shortener.Proposal) error {
		known := p.Fields.Targets(proposal.Before.Settings)
		for _, target := range p.Fields.Targets(proposal.Link.Settings) {
			// An import would take seconds a row, and a link whose target has gone
			// bad must stay open to edits such as disabling it.
			if proposal.Imported || slices.Contains(known, target) {
				continue
			}
			if err := checker.Check(ctx, target, proposal.Caller.Host); err != nil {
				return err
			}
			known = append(known, target)
		}
		return next(ctx, proposal)
	}
}
