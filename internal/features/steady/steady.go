// Package steady tells the time to whatever destroys old things. A wall clock
// can be wrong by years for a few seconds, and a deletion cannot be taken back.
// It also paces the loops that run in the background.
package steady

import (
	"context"
	"sync"
	"time"
)

const (
	// A clock that gains or loses more than slack on the monotonic one has jumped.
	slack = 2 * time.Second
	// probation is how long a clock must run evenly before its jump is believed.
	probation = time.Hour
)

// Clock returns a clock that is never ahead of wall. After wall has jumped, it
// goes on from the time before the jump, until wall has run evenly for an hour.
// It believes the first reading, and is safe for concurrent use.
func Clock(wall func() time.Time) func() time.Time {
	var mu sync.Mutex
	start := time.Now()
	// Each reading implies a wall time for start, and a jump changes that.
	believed := wall().Round(0)
	latest, latestSince := believed, time.Duration(0)
	return func() time.Time {
		mu.Lock()
		defer mu.Unlock()
		now, uptime := wall().Round(0), time.Since(start)
		if implied := now.Add(-uptime); implied.Sub(latest).Abs() > slack {
			latest, latestSince = implied, uptime
		} else if uptime-latestSince >= probation {
			believed = latest
		}
		if limit := believed.Add(uptime + slack); now.After(limit) {
			return limit
		}
		return now
	}
}

// Sleep waits for d, or until ctx is done, and reports whether ctx is still live.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
