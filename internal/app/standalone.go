package app

import (
	"context"
	"flag"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/app/cli"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/internal/storage/index"
	"example.com/urlshort/internal/storage/journal"
	"example.com/urlshort/store"
)

// receiptShare is the part of an empty server's room that idempotency records may
// take. It leaves most to the links, and is enough for four busy owners in a gibibyte.
const receiptShare = 12

// Standalone returns the program of a single process, which has -data and the subcommands that work on it.
func Standalone(join func(ctx context.Context, p *Parts, dataDir string) (*Site, error)) Program {
	var dataDir string
	return Program{
		Name: "urlshort",
		Flags: func(flags *flag.FlagSet) {
			flags.StringVar(&dataDir, "data", "", "`directory` that keeps everything across restarts")
		},
		Commands: map[string]cli.Main{"restore": journal.RestoreCommand, "repair": journal.RepairCommand},
		Build:    func(ctx context.Context, p *Parts) (*Site, error) { return join(ctx, p, dataDir) },
	}
}

// Load fills a store from data, and returns the Backend of a single process: the
// indexes and the analytics, in memory beside the links.
func (p *Parts) Load(data Data, all *store.Store) (Backend, error) {
	p.StartEvents(p.eventFiles(data.dir), eventsOnDisk)
	receipts, table := index.NewReceipts(p.Steady, p.Ceiling.Room()/receiptShare), p.newClickTable(all)
	if err := p.loadData(data, journal.State{Links: all, Tokens: receipts, Analytics: table, Yield: p.Ceiling.Yield, Loaded: p.Ceiling.Loaded}); err != nil {
		return Backend{}, err
	}
	gauge(p, "urlshort_links", all.Len)
	gauge(p, "urlshort_deleted_links", all.Tombstones)
	p.Ceiling.Hold(all)
	lists := index.New(all, receipts, len(p.Config.Domains) > 0)
	lists.Loaded = p.Ceiling.Loaded
	p.Go(lists.Run)
	p.Go(table.Run)

	return Backend{
		Store: all, Index: lists, Records: data, Limiter: access.NewLimiter(p.Now), Clicks: p.StartClicks(table.Add, table.Key(), table),
		Fits: p.Ceiling.Admit, Forecast: p.Ceiling.Forecast, Backup: p.backup(data),
		Lifetime: data.lifetime(), LostAtExit: data.dir == "",
		changed: func(e links.Event) {
			switch {
			case e.Before.Bare():
				p.Ceiling.Forgot(1)
			case links.Kept(e.After) && e.Op != links.OpCreated:
				p.Ceiling.Changed(e.Before, e.After)
			case links.Kept(e.Before):
				table.Forget(e.Before)
				p.Ceiling.Changed(e.Before, links.Link{})
			}
		},
	}, nil
}
