package store

import (
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v3"
)

// A table maps codes to rows, which lie in the pages of an arena. No row is ever
// overwritten. To edit a link, or to empty a page with too many dead rows, a writer
// appends a new row, takes the count along, and marks the old counter as moved.
type table struct {
	mu    sync.Mutex                   // for writers; reads need no lock
	keys  *xsync.MapOf[[8]byte, place] // nearly all codes have 8 bytes, and need no string
	names *xsync.MapOf[string, place]
	// capitals leads from "docs" to the aliases "Docs" and "DOCS". The slices are never changed in place.
	capitals *xsync.MapOf[string, []string]
	arena    arena
}

// A row is one link: an immutable record, which holds the URL, and its hit counter.
type row struct {
	record  record
	counter *atomic.Uint64
	hits    uint64 // what the counter held when the row was read
}

// moved is what a counter holds once its link has another row.
const moved = 0xD15A_BB1E_D15A_BB1E

// countable steps over moved, so that not even an imported count can pass for it.
func countable(hits uint64) uint64 { return hits + bit(hits == moved, 1) }

func (t *table) init() {
	t.keys = xsync.NewMapOf[[8]byte, place]()
	t.names = xsync.NewMapOf[string, place]()
	t.capitals = xsync.NewMapOf[string, []string]()
	t.arena.pages.Store(new(pages))
}

// get looks again if it catches a row between two places, which takes a writer a few instructions.
func (t *table) get(code string) (row, bool) {
	for {
		p, ok := t.placeOf(code)
		if !ok {
			return row{}, false
		}
		if r, ok := t.arena.at(p); ok {
			return r, true
		}
		runtime.Gosched()
	}
}

func (t *table) placeOf(code string) (place, bool) {
	if len(code) == 8 {
		return t.keys.Load([8]byte([]byte(code)))
	}
	return t.names.Load(code)
}

func (t *table) codes(yield func(string) bool) {
	for key := range t.keys.Range {
		if !yield(string(key[:])) {
			return
		}
	}
	t.names.Range(func(name string, _ place) bool { return yield(name) })
}

// put gives a link a new row. From is the counter of its last one, or nil.
func (t *table) put(link *Link, rec []byte, from *atomic.Uint64) {
	if link.Kind == Alias { // first, so that the alias appears in every case at once
		lower := Fold(link.Code)
		known, _ := t.capitals.Load(lower)
		if lower != link.Code && !slices.Contains(known, link.Code) {
			t.capitals.Store(lower, append(slices.Clip(known), strings.Clone(link.Code)))
		}
	}
	t.arena.used += len(rec)
	t.move(link.Code, rec, from, link.Hits)
}

// move appends a row with at least these hits, and points the map at it.
func (t *table) move(code string, rec []byte, from *atomic.Uint64, hits uint64) {
	p, counter := t.arena.add(rec)
	if from != nil {
		hits = max(hits, from.Swap(moved))
	}
	counter.Store(countable(hits))
	if len(code) == 8 {
		t.keys.Store([8]byte([]byte(code)), p)
	} else { // cloned, since a code cut from a request would keep all of it alive
		t.names.Store(strings.Clone(code), p)
	}
}

func (t *table) remove(code string) {
	if len(code) == 8 {
		t.keys.Delete([8]byte([]byte(code)))
	} else {
		t.names.Delete(code)
	}
	t.capitals.Compute(strings.Clone(Fold(code)), func(known []string, _ bool) (others []string, drop bool) {
		others = slices.DeleteFunc(slices.Clone(known), func(other string) bool { return other == code })
		return others, len(others) == 0
	})
}

// release notes that a record is dead, and repacks the table once enough are.
func (t *table) release(rec record) {
	a := &t.arena
	a.dead += len(rec)
	if a.dead*deadShare < a.used {
		return
	}
	a.used -= a.dead
	a.dead = 0
	a.evacuate(func() {
		for code := range t.codes {
			r, _ := t.get(code)
			t.move(code, []byte(r.record), r.counter, 0)
		}
	})
}

// Gather stores each key anew, so that a map's 16-byte entries lie side by side. The
// collector visits every one, and is then three times as fast. It holds up nobody,
// and goes on for as long as next, which is told the bytes of each step, says so.
func (s *Store) Gather(next func(bytes int64) bool) {
	for i := range s.shards {
		keys := s.shards[i].keys
		if !next(16 * int64(keys.Size())) {
			return
		}
		for key := range keys.Range {
			keys.Compute(key, func(p place, found bool) (_ place, drop bool) { return p, !found })
		}
	}
}
