package node

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/urlshort/cluster/internal/links"
	"example.com/urlshort/internal/app"
	"example.com/urlshort/shortener"
)

const (
	// A crash may lose a second's hits, and a click must show within two. The longer
	// the wait, the more of a link's are sent as one.
	hitsEvery   = 900 * time.Millisecond
	clicksEvery = 1500 * time.Millisecond
	// notesEvery puts a new link in other nodes' lists well within a second.
	notesEvery = 250 * time.Millisecond
	// mendEvery is how long a dead node's last links may be missing from the lists. A
	// look costs a read in each partition, as a sweep does.
	mendEvery  = 10 * time.Second
	sweepEvery = 30 * time.Second
	// sweepWidth links are deleted at once, so that they share the wait for the disks.
	sweepWidth = 32
	// lastChance is how long a node that is stopping tries to deliver what it holds.
	// Two such waits fit in the 10 s that the server's own shutdown leaves.
	lastChance = 3 * time.Second
)

// every calls f at each interval until ctx is done.
func every(ctx context.Context, interval time.Duration, f func()) {
	for tick := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			f()
		}
	}
}

// deliver calls send at each interval, and at the shutdown until it succeeds.
func deliver(p *app.Process, what string, interval time.Duration, send func(context.Context) bool) {
	p.Go(func(ctx context.Context) {
		every(ctx, interval, func() { send(ctx) })

		ctx, cancel := context.WithTimeout(context.Background(), lastChance)
		defer cancel()
		for !send(ctx) {
			select {
			case <-ctx.Done():
				p.Log.Warn("stopping with work that Valkey did not take", "undelivered", what)
				return
			case <-time.After(lastChance / 10):
			}
		}
	})
}

// keepIndexes has this node's notes handled, and now and then everyone's. A note
// that fails stays where it is, for the next try or another node.
func keepIndexes(p *app.Process, store *links.Store, settle func(context.Context) error) {
	p.Go(func(ctx context.Context) {
		var mended time.Time
		every(ctx, notesEvery, func() {
			if time.Since(mended) >= mendEvery {
				store.SuspectNotes()
				mended = time.Now()
			}
			_ = settle(ctx)
		})
		_ = settle(context.Background())
	})
}

// sweep deletes links that have been expired for -keep-expired. Every node does,
// since a link that another has just deleted costs only a read.
func sweep(p *app.Process, store *links.Store, service *shortener.Service) {
	if p.Config.KeepExpired == 0 {
		return
	}
	p.Go(func(ctx context.Context) {
		var swept time.Time // by the clock that decides expiry
		every(ctx, time.Second, func() {
			if now := p.Now(); now.Sub(swept).Abs() >= sweepEvery {
				deleteExpired(ctx, store, service, now.Add(-p.Config.KeepExpired))
				swept = now
			}
		})
	})
}

// deleteExpired leaves what it cannot delete for the next sweep.
func deleteExpired(ctx context.Context, store *links.Store, service *shortener.Service, cutoff time.Time) {
	for {
		codes, more, err := store.Expired(ctx, cutoff)
		var deleted atomic.Int64
		for codes := range slices.Chunk(codes, sweepWidth) {
			var deletes sync.WaitGroup
			for _, code := range codes {
				deletes.Go(func() {
					if service.DeleteExpired(ctx, code, cutoff) == nil {
						deleted.Add(1)
					}
				})
			}
			deletes.Wait()
		}
		if !more || err != nil || len(codes) > 0 && deleted.Load() == 0 {
			return
		}
	}
}
