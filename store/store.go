// Package store keeps links in memory, in sharded concurrent maps.
//
//	code ─ hash ─→ shard ─ xsync.MapOf ─→ row{record (the URL), atomic hit counter}
//
// A redirect is a Lookup and a compare-and-swap (Hit), and takes no lock.
// A write (Add, Update) holds the shard of each link that it touches.
package store

import (
	"context"
	"errors"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v3"
)

// The outcomes that a caller is expected to tell apart. Any other error is the Journal's.
var (
	ErrNotFound = errors.New("store: no such link")
	ErrDeleted  = errors.New("store: the link was deleted")
	ErrTaken    = errors.New("store: the code is taken")
	ErrHitLimit = errors.New("store: the link has had all its hits")
)

// shardCount bounds two waits. A map that grows blocks its writers while it
// copies itself: at ten million links that is 40,000 entries, not all of them.
// And a writer holds its shard while the journal syncs, so there must be
// several shards for each writer at work.
const shardCount = 256

// A Store holds links. It is safe for concurrent use. Its methods take a
// context so that a remote store can stand in for it; this one ignores it.
type Store struct {
	shards        [shardCount]shard
	codec         codec
	journal       Journal
	seq           atomic.Uint64
	live, deleted atomic.Int64
	limiting      *xsync.MapOf[uint64, bool] // by Seq: the links whose new MaxHits is on its way to the journal
}

// A shard holds the codes that hash to it. Reads need no lock; writes need mu.
type shard struct {
	mu sync.Mutex
	table
}

// Options configure a Store.
type Options struct {
	Journal Journal // if nil, links last as long as the process
}

// New returns an empty store.
func New(opts Options) *Store {
	s := &Store{journal: opts.Journal, limiting: xsync.NewMapOf[uint64, bool]()}
	for i := range s.shards {
		s.shards[i].init()
	}
	return s
}

// An Entry is a link that was looked up, with its counter at hand for Hit.
type Entry struct {
	Link
	counter *atomic.Uint64
}

// Lookup returns the link that code leads to, by the rule of Match. It is for a
// redirect, so a remote store may answer it from a cache.
func (s *Store) Lookup(_ context.Context, code string) (e Entry, err error) {
	e, ok := s.Load(code)
	if ok && !e.Deleted {
		return e, nil
	}
	return s.match(code)
}

// Get is Lookup for all else, and is never stale.
func (s *Store) Get(ctx context.Context, code string) (Entry, error) { return s.Lookup(ctx, code) }

// Len returns the number of links, tombstones aside.
func (s *Store) Len() int { return int(s.live.Load()) }

// Tombstones returns the number of deleted links that still hold their codes.
func (s *Store) Tombstones() int { return int(s.deleted.Load()) }

// All yields every link and tombstone, in no order, and holds up nobody. It shows
// each change that the journal had when the loop began, and perhaps later ones.
func (s *Store) All() iter.Seq[Link] {
	return func(yield func(Link) bool) {
		for i := range s.shards {
			// A change may be in the journal but not yet in the map. A snapshot
			// would miss it, and then replace that journal.
			s.shards[i].awaitWriter()
			for code, row := range s.shards[i].all {
				var e Entry
				s.read(&e, code, row)
				if !yield(e.Link) {
					return
				}
			}
		}
	}
}

// Load returns the link or tombstone with exactly this code.
func (s *Store) Load(code string) (e Entry, ok bool) {
	row, ok := s.shard(code).get(code)
	if ok {
		s.read(&e, code, row)
	}
	return e, ok
}

// read fills a zero entry in place: at 300 bytes, each copy shows in a redirect's time.
func (s *Store) read(e *Entry, code string, r row) {
	s.codec.unpack(&e.Link, r.record)
	e.Code, e.Hits, e.counter = code, r.hits, r.counter
}

func (s *Store) shard(code string) *shard { return &s.shards[shardOf(code)] }

// shardOf hashes code (FNV-1a) without its case bits, so that one mutex covers
// every spelling of an alias: else two callers could win "docs" and "Docs".
func shardOf(code string) int {
	h := uint32(2166136261)
	for i := range len(code) {
		h = (h ^ uint32(code[i]|0x20)) * 16777619
	}
	return int((h ^ h>>16) % shardCount)
}

func (sh *shard) awaitWriter() {
	sh.mu.Lock()
	defer sh.mu.Unlock()
}
