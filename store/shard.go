package store

import (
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

// An entry is one link. With an 8-byte key it fills a 32-byte allocation.
type entry struct {
	record record
	hits   *atomic.Uint64
}

// A shard holds the codes that hash to it. Its maps start small and each
// doubles on its own as it fills. Reads need no lock; writes need mu.
type shard struct {
	mu sync.Mutex
	// Codes of 8 bytes, which is nearly all of them, need no string for a key.
	keys  *xsync.MapOf[[8]byte, entry]
	names *xsync.MapOf[string, entry]
	// capitals leads from "docs" to the aliases "Docs" and "DOCS". An alias in
	// lower case needs no such help. The slices are never changed in place.
	capitals *xsync.MapOf[string, []string]
	arena    arena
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
	sh.keys = xsync.NewMapOf[[8]byte, entry]()
	sh.names = xsync.NewMapOf[string, entry]()
	sh.capitals = xsync.NewMapOf[string, []string]()
}

func (sh *shard) lock() *sync.Mutex {
	sh.mu.Lock()
	return &sh.mu
}

func (sh *shard) load(code string) (entry, bool) {
	if len(code) == 8 {
		return sh.keys.Load([8]byte([]byte(code)))
	}
	return sh.names.Load(code)
}

func (sh *shard) store(code string, kind Kind, e entry) {
	// The signpost goes up first, so that an alias appears in all cases at once.
	if kind == Alias {
		if known := sh.spellings(code); !slices.Contains(known, code) {
			sh.capitals.Store(known[0], append(known[1:], strings.Clone(code)))
		}
	}
	sh.put(code, e)
}

func (sh *shard) put(code string, e entry) {
	if len(code) == 8 {
		sh.keys.Store([8]byte([]byte(code)), e)
	} else { // cloned, since a code cut from a request would keep all of it alive
		sh.names.Store(strings.Clone(code), e)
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

func (sh *shard) all(yield func(string, entry) bool) {
	for key, e := range sh.keys.Range {
		if !yield(string(key[:]), e) {
			return
		}
	}
	sh.names.Range(yield)
}
