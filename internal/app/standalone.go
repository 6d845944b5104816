package app

import (
	"context"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/internal/catalog/local"
	"example.com/urlshort/internal/journal"
	"example.com/urlshort/internal/server"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// tokenShare is the part of an empty server's room that idempotency records may
// take. It leaves most to the links, and is enough for four busy owners in a gibibyte.
const tokenShare = 12

// Load fills links from data, and returns the Backend of a single process: the
// indexes and the analytics, in memory beside the links.
func (p *Process) Load(data Data, links *store.Store) (Backend, error) {
	tokens, table := local.NewTokens(p.Now, p.Ceiling.Room()/tokenShare), p.newClickTable(links)
	if err := p.loadData(data, journal.State{Links: links, Tokens: tokens, Analytics: table}); err != nil {
		return Backend{}, err
	}
	p.Metrics.NewGauge("urlshort_links", func() float64 { return float64(links.Len()) })
	later := new(shortener.Service)
	index := local.New(local.Options{Store: links, Service: later, Tokens: tokens, Now: p.Now, KeepExpired: p.Config.KeepExpired})
	p.Go(table.Run)
	clicked, reporter := p.StartClicks(table.Add, table.Key(), table)

	return Backend{
		Lifetime: data.lifetime(), LostAtExit: data.dir == "",
		Admit: func(_ context.Context, proposal shortener.Proposal) error {
			return p.Ceiling.Admit(proposal, proposal.Caller.Owner == access.PublicOwner)
		},
		Changed: func(before, after shortener.Link) {
			if after.Code == "" {
				table.Forget(before)
			}
			index.Changed(before, after)
			p.Ceiling.Changed(before, after)
		},
		Clicked: clicked, Reporter: reporter, Lister: index,
		Creator: func(service *shortener.Service) catalog.Creator {
			*later = *service
			p.Go(index.Run)
			return index
		},
		Limiter: access.NewLimiter(p.Now), KeepFirstKey: data.KeepFirstKey,
		Routes: []server.Route{p.backupRoute(data)},
	}, nil
}
