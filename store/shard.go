package store

import (
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v3"
)

// shardCount bounds two waits. A map that grows blocks its writers while it
// copies itself: at ten million links that is 40,000 entries, not all of them.
// And a writer holds its shard while the journal syncs, so there must be
// several shards for each writer at work. Empty, they take 2 MB in all.
const shardCount = 256

// A shard holds the codes that hash to it. Its maps start small and each
// doubles on its own as it fills. Reads need no lock; writes need mu.
type shard struct {
	mu sync.Mutex
	// Codes of 8 bytes, which is nearly all of them, need no string for a key.
	keys  *xsync.MapOf[[8]byte, place]
	names *xsync.MapOf[string, place]
	// capitals leads from "docs" to the aliases "Docs" and "DOCS". An alias in
	// lower case needs no such help. The slices are never changed in place.
	capitals *xsync.MapOf[string, []string]
	arena    arena
	// limiting is the Seq of a link whose new MaxHits is on its way to the journal.
	limiting atomic.Uint64
}

// shard hashes code (FNV-1a) without its case bits, so that one mutex covers
// every spelling of an alias: else two callers could win "docs" and "Docs".
func (s *Store) shard(code string) *shard {
	h := uint32(2166136261)
	for i := range len(code) {
		h = (h ^ uint32(code[i]|0x20)) * 16777619
	}
	return &s.shards[(h^h>>16)%shardCount]
}

func (sh *shard) init() {
	sh.keys = xsync.NewMapOf[[8]byte, place]()
	sh.names = xsync.NewMapOf[string, place]()
	sh.capitals = xsync.NewMapOf[string, []string]()
	sh.arena.pages.Store(new(pages))
}

func (sh *shard) lock() *sync.Mutex {
	sh.mu.Lock()
	return &sh.mu
}

func (sh *shard) find(code string) (place, bool) {
	if len(code) == 8 {
		return sh.keys.Load([8]byte([]byte(code)))
	}
	return sh.names.Load(code)
}

// load returns the row of a code, and its hits. If it catches the row between
// two places, which takes put a few instructions, it looks again.
func (sh *shard) load(code string) (row, uint64, bool) {
	for ; ; runtime.Gosched() {
		p, ok := sh.find(code)
		if !ok {
			return row{}, 0, false
		}
		if r, hits, ok := sh.read(p); ok {
			return r, hits, true
		}
	}
}

func (sh *shard) read(p place) (r row, hits uint64, ok bool) {
	if r, ok = sh.arena.at(p); ok {
		hits = r.counter.Load()
	}
	return r, hits, ok && hits != moved
}

// store gives a link a new row. See put.
func (sh *shard) store(link *Link, rec []byte, from *atomic.Uint64) {
	code := link.Code
	// The signpost goes up first, so that an alias appears in all cases at once.
	if link.Kind == Alias {
		if known := sh.spellings(code); !slices.Contains(known, code) {
			sh.capitals.Store(known[0], append(known[1:], strings.Clone(code)))
		}
	}
	sh.arena.used += len(rec)
	sh.put(code, rec, from, link.Hits)
}

// put gives code a new row, with at least these hits. It takes over the count of
// the link's last row, if it had one, and leaves that counter marked as moved.
func (sh *shard) put(code string, rec []byte, from *atomic.Uint64, hits uint64) {
	p, counter := sh.arena.add(rec)
	if from != nil {
		hits = max(hits, from.Swap(moved))
	}
	counter.Store(countable(hits))
	if len(code) == 8 {
		sh.keys.Store([8]byte([]byte(code)), p)
	} else { // cloned, since a code cut from a request would keep all of it alive
		sh.names.Store(strings.Clone(code), p)
	}
}

func (sh *shard) remove(code string) {
	if len(code) == 8 {
		sh.keys.Delete([8]byte([]byte(code)))
	} else {
		sh.names.Delete(code)
	}
	known := sh.spellings(code)
	if others := slices.DeleteFunc(known[1:], func(s string) bool { return s == code }); len(others) > 0 {
		sh.capitals.Store(known[0], others)
	} else {
		sh.capitals.Delete(known[0])
	}
}

// spellings returns a new slice: code in lower case, then the aliases that
// spell it with capitals.
func (sh *shard) spellings(code string) []string {
	b := []byte(code)
	for i, c := range b {
		if 'A' <= c && c <= 'Z' {
			b[i] += 'a' - 'A'
		}
	}
	lower := string(b)
	capitals, _ := sh.capitals.Load(lower)
	return append([]string{lower}, capitals...)
}

func (sh *shard) places(yield func(string, place) bool) {
	for key, p := range sh.keys.Range {
		if !yield(string(key[:]), p) {
			return
		}
	}
	sh.names.Range(yield)
}
