// Package store keeps links in memory, in sharded concurrent maps.
//
//	code ─ hash ─→ shard ─ xsync.MapOf ─→ row{record (the URL), atomic hit counter}
//
// A redirect is a Lookup and a compare-and-swap (Hit), and takes no lock.
// A write (Add, Update) holds each code's lock, and a shard's only to append the row.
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

const (
	// A map that grows blocks its writers while it copies itself: at ten
	// million links, sharding makes that 40,000 entries, not all of them.
	shardCount = 256
	// A writer holds its locks while the journal syncs, so there are many more than writers.
	lockCount = 4096
)

// A Store holds links. It is safe for concurrent use. Its methods take a
// context so that a remote store can stand in for it; this one ignores it.
type Store struct {
	shards        [shardCount]table
	locks         [lockCount]sync.Mutex
	codec         codec
	journal       Journal
	seq           atomic.Uint64
	live, deleted atomic.Int64
	limiting      *xsync.MapOf[uint64, bool] // by Seq: the links whose new MaxHits is on its way to the journal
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
func (s *Store) Lookup(_ context.Context, code string) (Entry, error) {
	if entry, ok := s.Load(code); ok && !entry.Deleted {
		return entry, nil
	}
	link, err := Match(s.rivals(code, Alias), code)
	return Entry{Link: link}, err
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
		// A change may be in the journal but not yet in the map. A snapshot
		// would miss it, and then replace that journal.
		for i := range s.locks {
			await(&s.locks[i])
		}
		for i := range s.shards {
			for code := range s.shards[i].codes {
				if e, ok := s.Load(code); ok && !yield(e.Link) {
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
		s.codec.unpack(&e.Link, row.record) // in place: at 300 bytes, each copy shows in a redirect's time
		e.Code, e.Hits, e.counter = code, row.hits, row.counter
	}
	return e, ok
}

func (s *Store) shard(code string) *table { return &s.shards[hash(code)%shardCount] }

// hash is FNV-1a without the case bits, so that one lock covers every
// spelling of an alias: else two callers could win "docs" and "Docs".
func hash(code string) uint32 {
	h := uint32(2166136261)
	for i := range len(code) {
		h = (h ^ uint32(code[i]|0x20)) * 16777619
	}
	return h ^ h>>16
}

// await returns once the writer who holds the lock, if any, has finished.
func await(lock *sync.Mutex) {
	lock.Lock()
	defer lock.Unlock()
}
