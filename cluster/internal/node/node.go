// Package node is the app.Backend of a cluster: it puts the parts that live in
// Valkey into the seams of the server that both binaries share.
package node

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"

	"example.com/urlshort/cluster/internal/analytics"
	"example.com/urlshort/cluster/internal/create"
	"example.com/urlshort/cluster/internal/limiter"
	"example.com/urlshort/cluster/internal/links"
	"example.com/urlshort/cluster/internal/lists"
	"example.com/urlshort/cluster/internal/numbers"
	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/app"
	"example.com/urlshort/internal/clicks"
	"example.com/urlshort/internal/server"
	"example.com/urlshort/internal/transfer"
	"example.com/urlshort/keygen"
	"example.com/urlshort/shortener"
)

const (
	// The cache may take a quarter of the free memory, which leaves as much again for
	// hits and clicks that wait, and half for the collector to work in. Beyond 2 GiB,
	// three million links, it would slow the collector more than it spares Valkey.
	cacheShare, maxCache = 4, 2 << 30
	// Clicks on half a million links can wait out a failover.
	clicksShare, maxClicks = 8, 256 << 20
)

// A Backend keeps links in Valkey.
type Backend struct {
	Address valkey.Address
	// Prefix begins every key. Nodes with the same one are one shortener.
	Prefix       string
	RedirectOnly bool

	db    *valkey.DB
	store *links.Store
}

// Open implements app.Backend.
func (b *Backend) Open(ctx context.Context, a *app.App) (_ shortener.Store, _ *keygen.Generator, err error) {
	if b.db, err = valkey.Open(ctx, valkey.Options{Address: b.Address, Prefix: b.Prefix, Log: a.Log}); err != nil {
		return nil, nil, err
	}
	a.OnStop(func() error {
		b.db.Close()
		return nil
	})
	if err := b.db.Join(ctx); err != nil {
		return nil, nil, err
	}
	counter, err := numbers.Open(ctx, b.db)
	if err != nil {
		return nil, nil, cannotShare("the key secret", err)
	}
	a.Go(counter.Run)
	b.store = links.New(b.db, counter, min(max(a.Room(), 0)/cacheShare, maxCache))
	a.Lookup = b.store.Lookup
	deliver(a, "hits", hitsEvery, b.store.DeliverHits)
	return b.store, counter.Keys, nil
}

// Attach implements app.Backend.
func (b *Backend) Attach(ctx context.Context, a *app.App) error {
	if err := b.attachAnalytics(ctx, a); err != nil {
		return err
	}
	if a.Options.RedirectOnly = b.RedirectOnly; b.RedirectOnly {
		return nil
	}

	creator := create.New(b.db, b.store, a.Service, a.Now)
	lister := &lists.Catalog{DB: b.db, Store: b.store}
	lister.Settle = func(ctx context.Context) error {
		if b.db.Away() > 0 { // else each try would go through the same notes again
			return valkey.ErrAway
		}
		return b.store.HandleNotes(ctx, func(ctx context.Context, notes []links.Note) error {
			cmds, err := creator.Commands(ctx, notes)
			if err != nil {
				return err
			}
			return valkey.FirstError(b.db.Commit(ctx, append(cmds, lister.Commands(notes)...)...))
		})
	}
	b.keepIndexes(a, lister.Settle)
	a.OnChange(func(before, after shortener.Link) {
		// So that reuse follows an edit at once. If this fails, it follows a moment later.
		if before.Reusable && after.Reusable {
			_ = lister.Settle(context.Background())
		}
	})
	b.sweep(a)
	a.OnAdmit(func(_ context.Context, p shortener.Proposal) error {
		if p.Caller.Owner == access.PublicOwner && b.db.HalfFull() {
			return shortener.Errorf(shortener.OutOfMemory, "", "This server has no more room for links made without an API key.")
		}
		return nil
	})
	// Only Valkey can take a snapshot. This is what can be had through the API: every
	// link, in the form that either binary imports.
	a.Handle(server.Route{Method: http.MethodGet, Path: "/api/v1/backup", Need: server.NeedAdmin, Handle: transfer.ExportJSONL(a.Service, lister)})

	a.Options.Creator, a.Options.Lister = creator, lister
	a.Limiter = limiter.Limiter{DB: b.db, Now: a.Now}
	a.KeepFirstKey = func(ctx context.Context, hash string) (string, error) { return b.db.Agree(ctx, "first-key", hash) }
	b.attachMetrics(a)
	return nil
}

// Lifetime implements app.Backend.
func (b *Backend) Lifetime() string {
	return "Links are kept in Valkey, and shared with every node that uses it."
}

func (b *Backend) attachAnalytics(ctx context.Context, a *app.App) error {
	if !a.Config.Analytics {
		return nil
	}
	geo, err := a.OpenGeo()
	if err != nil {
		return err
	}
	key := clicks.NewVisitorKey()
	shared, err := b.db.Agree(ctx, "visitor-key", string(key[:]))
	if err == nil && len(shared) != len(key) {
		err = errors.New("it is damaged")
	}
	if err != nil {
		return cannotShare("the visitor key", err)
	}
	recorder := analytics.New(analytics.Options{
		DB: b.db, Store: b.store, Now: a.Now, Bytes: min(a.Room()/clicksShare, maxClicks),
		Dropped: a.Metrics.GetOrCreateCounter("urlshort_clicks_dropped_total").Add,
	})
	// This comes first so that it stops last, when the pipeline has handed over all it has.
	deliver(a, "clicks", clicksEvery, recorder.Deliver)
	a.Reporter = a.StartClicks(recorder.Add, clicks.VisitorKey([]byte(shared)), geo).Fresh(recorder)
	return nil
}

func (b *Backend) attachMetrics(a *app.App) {
	a.Metrics.NewGauge("urlshort_links", func() float64 {
		n, err := b.store.Len(context.Background())
		if err != nil {
			return math.NaN()
		}
		return float64(n)
	})
	a.Metrics.NewGauge("urlshort_cached_links", func() float64 { return float64(b.store.Cached()) })
	a.Metrics.NewGauge("urlshort_valkey_away", func() float64 { return float64(b.db.Away()) })
}

func cannotShare(what string, err error) error {
	return fmt.Errorf("cannot keep %s in Valkey: %w; check that its primaries and their replicas are up and can be written to", what, err)
}
