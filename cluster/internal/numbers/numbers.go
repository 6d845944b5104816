// Package numbers shares one key generator among the nodes. They have the same
// secret, and each takes blocks of numbers from one counter.
package numbers

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/internal/features/steady"
	"example.com/urlshort/keygen"
	"example.com/urlshort/store"
)

const (
	// blockSize makes the counter one write in 10,000, and what a node wastes by
	// stopping a 20-billionth of the keys.
	blockSize = 10_000
	// horizon is far more than all nodes can reserve between two readings of the
	// counter, and so little of the key space that 1 made-up key in 50,000 is in it.
	horizon   = 1 << 32
	readEvery = time.Minute
)

// The counter goes back when Valkey starts from older files, promotes a replica that was
// behind, or has keys restored into it. A node first raises it to the highest value that
// it has seen. No node may have seen the last, so the counter also leaps once in each life
// of its server, which ends with anything that could have brought older data in.
var reserve = valkey.NewScript(`
local counter, last, seen, size, leap = KEYS[1], KEYS[2], ARGV[1], ARGV[2], ARGV[3]
local info, life = redis.call('INFO', 'server', 'replication', 'commandstats'), ''
for _, name in ipairs({'run_id', 'master_replid', 'cmdstat_restore', 'cmdstat_debug'}) do
	life = life .. (info:match(name .. ':[%w=]+') or '')
end
if tonumber(redis.call('GET', counter) or 0) < tonumber(seen) then redis.call('SET', counter, seen) end
if redis.call('GET', last) ~= life then
	redis.call('INCRBY', counter, leap)
	redis.call('SET', last, life)
end
return redis.call('INCRBY', counter, size)`)

// A Counter is a node's view of the shared counter. It is safe for concurrent use.
type Counter struct {
	// Keys issues this node's keys.
	Keys *keygen.Generator

	db   *valkey.DB
	key  string
	seen atomic.Uint64 // the counter has been at least here
}

// Open agrees on the secret with the other nodes. It reserves nothing, so a node
// that only redirects wastes no numbers.
func Open(ctx context.Context, db *valkey.DB) (*Counter, error) {
	proposal := keygen.NewSecret()
	secret, err := db.Agree(ctx, "secret", string(proposal[:]))
	if err != nil {
		return nil, err
	}
	if len(secret) != len(proposal) {
		return nil, errors.New("the key secret in Valkey is damaged")
	}
	c := &Counter{db: db, key: db.Spread("counter")}
	c.Keys = keygen.New(keygen.Options{Secret: keygen.Secret([]byte(secret)), Source: c})
	return c, c.read(ctx)
}

// Reserve implements keygen.Source.
func (c *Counter) Reserve(ctx context.Context) (keygen.Block, error) {
	keys := []string{c.key, c.key + ":life"}
	end, err := c.db.Commit(ctx, reserve.Run(keys, valkey.Int(c.seen.Load()), valkey.Int(blockSize), valkey.Int(keygen.Leap())))[0].AsUint64()
	if err != nil {
		return keygen.Block{}, err
	}
	c.saw(end)
	return keygen.Block{First: end - blockSize, End: end}, nil
}

// Run follows the counter until ctx is done.
func (c *Counter) Run(ctx context.Context) {
	for steady.Sleep(ctx, readEvery) {
		_ = c.read(ctx) // whoever needs the answer asks again, and reports a failure
	}
}

// Near reports, without waiting, whether code may be a key that some node has
// issued or is about to.
func (c *Counter) Near(code string) bool {
	_, key := store.Split(code)
	n, ok := c.Keys.Number(key)
	return ok && n < c.seen.Load()+horizon
}

// Passed reports whether code is a key from a block that some node has taken.
func (c *Counter) Passed(ctx context.Context, code string) (bool, error) {
	if !c.Near(code) {
		return false, nil
	}
	_, key := store.Split(code)
	n, _ := c.Keys.Number(key)
	if n < c.seen.Load() {
		return true, nil
	}
	err := c.read(ctx)
	return n < c.seen.Load(), err
}

func (c *Counter) read(ctx context.Context) error {
	text, err := valkey.Text(c.db.Do(ctx, valkey.Cmd("GET", c.key))[0])
	if err != nil || text == "" {
		return err
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err == nil {
		c.saw(n)
	}
	return err
}

func (c *Counter) saw(n uint64) {
	for old := c.seen.Load(); old < n && !c.seen.CompareAndSwap(old, n); {
		old = c.seen.Load()
	}
}
