package node

import (
	"context"
	"time"

	"example.com/urlshort/internal/app"
	"example.com/urlshort/internal/features/steady"
)

const (
	// A crash may lose a second's hits, and a click must show within two. The longer
	// the wait, the more of a link's are sent as one.
	hitsEvery   = 900 * time.Millisecond
	clicksEvery = 1500 * time.Millisecond
	// lastChance is how long a node that is stopping tries to deliver what it holds.
	// Two such waits fit in the 10 s that the server's own shutdown leaves.
	lastChance = 3 * time.Second
)

// deliver calls send at each interval, and at the shutdown until it succeeds.
func deliver(p *app.Parts, what string, interval time.Duration, send func(context.Context) bool) {
	p.Go(func(ctx context.Context) {
		for tick := time.Tick(interval); ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case <-tick:
				send(ctx)
			}
		}

		ctx, cancel := context.WithTimeout(context.Background(), lastChance)
		defer cancel()
		for !send(ctx) {
			if !steady.Sleep(ctx, lastChance/10) {
				p.Log.Warn("stopping with work that Valkey did not take", "undelivered", what)
				return
			}
		}
	})
}
