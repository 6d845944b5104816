package local

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

const (
	// sweepInterval is the precision of an expiry. A sweep that finds nothing due
	// reads one entry of an index, however many links there are.
	sweepInterval = time.Second
	// sweepBatch links are deleted at once, so that they share a journal's sync. Each
	// holds a shard of the store meanwhile, and most shards must stay free for others.
	sweepBatch = 32
	// tokenInterval only decides how soon memory comes back: a lookup checks the time itself.
	tokenInterval = time.Minute
)

// sweep frees expired links and idempotency records, until ctx is done.
func (m *Manager) sweep(ctx context.Context) {
	links, tokens := time.Tick(sweepInterval), time.Tick(tokenInterval)
	for {
		select {
		case <-ctx.Done():
			return
		case <-links:
			m.sweepLinks(ctx)
		case <-tokens:
			m.opts.Tokens.expire()
		}
	}
}

// sweepLinks deletes the links that are due. It gives up when the store cannot
// write; the links stay in the index, for the next sweep.
func (m *Manager) sweepLinks(ctx context.Context) {
	cutoff := m.opts.Now().Add(-m.opts.KeepExpired)
	for batch := range m.expiries.batches(0, expiryKey(cutoff), sweepBatch) {
		var deletes sync.WaitGroup
		var failed atomic.Bool
		for _, p := range batch {
			deletes.Go(func() {
				// Any other refusal means that the link was revived or deleted just now.
				if shortener.ReasonOf(m.opts.Service.DeleteExpired(ctx, p.code, cutoff)) == shortener.Unavailable {
					failed.Store(true)
				}
			})
		}
		deletes.Wait()
		if failed.Load() || ctx.Err() != nil {
			return
		}
	}
}

// expiryKeys returns the keyOf of the sweep's index, which stays empty if expired links are kept for good.
func expiryKeys(keep time.Duration) func(store.Link) (uint64, bool) {
	return func(link store.Link) (uint64, bool) {
		return max(expiryKey(link.ExpiresAt), expiryKey(link.ImportedAt)), keep > 0 && !link.ExpiresAt.IsZero()
	}
}

func expiryKey(t time.Time) uint64 { return uint64(max(t.Unix(), 0)) }
