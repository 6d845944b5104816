package app

import (
	"context"

	"example.com/urlshort/internal/hops"
	"example.com/urlshort/shortener"
)

func (a *App) wireHops() error {
	if a.Config.CheckHops == 0 {
		return nil
	}
	checker := hops.New(hops.Options{Max: a.Config.CheckHops, Private: a.Config.CheckPrivate, Self: a.self})
	a.OnAdmit(func(ctx context.Context, p shortener.Proposal) error {
		// An import would take seconds a row, and a link whose target has gone
		// bad must stay open to edits such as disabling it.
		if p.Imported || p.Link.URL == p.Before.URL {
			return nil
		}
		return checker.Check(ctx, p.Link.URL, p.Caller.Host)
	})
	return nil
}
