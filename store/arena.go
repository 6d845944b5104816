package store

import (
	"strings"
	"sync/atomic"
)

const (
	// maxBlock is large enough that the collector's notes on all blocks stay in
	// the processor's cache, and small enough that 256 half-used ones do not matter.
	maxBlock = 32 << 10
	// A shard is repacked once a sixteenth of its records' bytes are dead.
	deadShare = 16
	// Counters come four at a time. One alone would share 16 bytes with some
	// garbage, and many would be kept alive by the last that is in use.
	counterBatch = 4
)

// An arena lays a shard's records end to end in large blocks, because a full
// server spends its time on the collector, which pays a cache miss for each
// small object. A record is still an ordinary string, and a block is freed like
// anything else once no record points into it. The shard's mutex guards the arena.
type arena struct {
	block      strings.Builder // only appended to, so its substrings never change
	used, dead int             // bytes
	counters   []atomic.Uint64
}

func (a *arena) keep(packed []byte) record {
	if a.block.Cap()-a.block.Len() < len(packed) {
		a.block.Reset()
		a.block.Grow(max(len(packed), min(a.used/deadShare, maxBlock)))
	}
	start := a.block.Len()
	a.block.Write(packed)
	a.used += len(packed)
	return record(a.block.String()[start:])
}

func (a *arena) counter() *atomic.Uint64 {
	if len(a.counters) == 0 {
		a.counters = make([]atomic.Uint64, counterBatch)
	}
	c := &a.counters[0]
	a.counters = a.counters[1:]
	return c
}

// release notes that a record is no longer in the shard. When enough are dead,
// the live ones move to new blocks, with the same counters, and the old ones go.
func (sh *shard) release(r record) {
	if sh.arena.dead += len(r); sh.arena.dead*deadShare < sh.arena.used {
		return
	}
	sh.arena.block.Reset()
	sh.arena.used, sh.arena.dead = 0, 0
	for code, e := range sh.all {
		sh.put(code, entry{sh.arena.keep([]byte(e.record)), e.hits})
	}
}
