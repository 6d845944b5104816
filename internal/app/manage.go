package app

import "example.com/urlshort/internal/catalog/local"

// tokenShare is the part of an empty server's room that idempotency records may
// take. It leaves most to the links, and is enough for four busy owners in a gibibyte.
const tokenShare = 12

type managed struct{ tokens *local.Tokens }

// makeManaged makes the table that a data directory refills.
func (b *Standalone) makeManaged(a *App) { b.tokens = local.NewTokens(a.Now, a.Room()/tokenShare) }

// startManaged indexes the links that are there, and follows them from now on.
func (b *Standalone) startManaged(a *App) {
	m := local.New(local.Options{Store: b.links, Service: a.Service, Tokens: b.tokens, Now: a.Now, KeepExpired: a.Config.KeepExpired})
	a.OnChange(m.Changed)
	a.Options.Lister, a.Options.Creator = m, m
	a.Go(m.Run)
}
