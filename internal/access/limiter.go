package access

import (
	"context"
	"strings"
	"sync"
	"time"
)

// A Limiter keeps buckets that hold perMinute units and fill at that rate.
type Limiter interface {
	// Take takes n units from the bucket and returns 0, or takes nothing and
	// returns the time until there would be that many. perMinute is positive.
	// A negative n gives units back.
	Take(ctx context.Context, bucket string, perMinute, n int) (retryAfter time.Duration, err error)
}

// The name of a bucket starts with its kind.
const (
	keyBucket     = "key:"
	addressBucket = "addr:"
	guessBucket   = "guess:"
	ClickBucket   = "click:" // of a link's form
)

// generationSize bounds a table to twice this many buckets, about 3 MB. Only a
// flood from this many addresses within a minute makes it forget one early.
const generationSize = 1 << 14

// A MemoryLimiter is the Limiter of one process. It is safe for concurrent use and needs no goroutine.
//
// A bucket is a single number: the time at which it will be full again. Taking
// a unit moves that time on by a minute/perMinute, and is refused if it would
// then be more than a minute away. So a bucket left alone for a minute is full,
// which is the same as absent, and can be forgotten.
type MemoryLimiter struct {
	now   func() time.Time
	epoch time.Time // all times are kept as the time since this one

	mu sync.Mutex
	// Strangers can make up addresses but not keys, so the two never share a table.
	// Nor may clicks, of which one address can make many, wash out either.
	keys, addresses, clicks table
}

// NewLimiter returns an empty limiter.
func NewLimiter(now func() time.Time) *MemoryLimiter {
	return &MemoryLimiter{now: now, epoch: now(), keys: table{limit: maxKeys + 1}, addresses: table{limit: generationSize}, clicks: table{limit: 2 * generationSize}}
}

// Take implements Limiter. It never fails.
func (l *MemoryLimiter) Take(_ context.Context, bucket string, perMinute, n int) (time.Duration, error) {
	if perMinute <= 0 {
		return 0, nil
	}
	t := &l.addresses
	if strings.HasPrefix(bucket, keyBucket) {
		t = &l.keys
	} else if strings.HasPrefix(bucket, ClickBucket) {
		t = &l.clicks
	}
	unit := time.Minute / time.Duration(perMinute)
	capacity := unit * time.Duration(perMinute) // a minute, less the rounding, so that exactly perMinute fit

	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now().Sub(l.epoch)
	t.age(now)
	fullAt := max(t.get(bucket), now)
	cost := unit * time.Duration(n)
	wait := max(fullAt+cost-now-capacity, 0)
	if wait == 0 {
		fullAt += cost
	}
	t.young[bucket] = fullAt // also when refused: a flood must not wash out a caller that keeps trying
	if fullAt <= now {
		delete(t.young, bucket)
		delete(t.old, bucket)
	}
	return wait, nil
}

// A table holds buckets in two generations, and forgets by dropping the older
// one whole. When it is full it forgets early rather than refuse newcomers:
// whoever has the addresses to fill it has as many allowances anyway.
type table struct {
	limit      int // of one generation
	young, old map[string]time.Duration
	born       time.Duration // when young was started
}

func (t *table) age(now time.Duration) {
	lived := now - t.born
	if t.young != nil && lived < time.Minute && len(t.young) < t.limit {
		return
	}
	t.young, t.old, t.born = make(map[string]time.Duration), t.young, now
	if lived >= 2*time.Minute { // nothing was written after its first minute
		t.old = nil
	}
}

func (t *table) get(bucket string) time.Duration {
	if fullAt, ok := t.young[bucket]; ok {
		return fullAt
	}
	return t.old[bucket]
}
