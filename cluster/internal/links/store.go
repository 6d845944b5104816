// Package links is the shortener.Store on Valkey.
//
// Codes that differ only in case share a hash, so that the rules for aliases need
// one key. It has two fields for each link:
//
//	us:{7f}l:docs    =Docs   the record
//	                 #<seq>  the counter: hits since the record was made
//
// A write reads the hash, decides in Go, and then runs as one script if the records
// are still the same (valkey.If). That script also does all that must not be lost
// if the node dies next, which is why these keys are in the link's partition:
//
//	us:{7f}count       links in the partition
//	us:{7f}deleted     the codes of its tombstones    (deleted.go)
//	us:{7f}hits        hits on their way to the counters    (hits.go)
//	us:{7f}due:<day>   those that expire on a day    (expiry.go)
//	us:{7f}days        the days that have any
//	us:{7f}notes       the outbox, for indexes elsewhere    (outbox.go)
//
// Redirects read through a cache (lookup.go), and count in memory (hits.go).
package links

import (
	"cmp"
	"context"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"example.com/urlshort/cluster/internal/numbers"
	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/store"
)

// A Store is one node's view of the links. It is safe for concurrent use.
type Store struct {
	db      *valkey.DB
	counter *numbers.Counter
	cache   *cache
	hits    hits
	outbox  outbox

	clock atomic.Uint64 // the microsecond of the last Seq
	mark  uint64        // this node's, in each Seq
}

// New returns a store whose cache takes up to cacheBytes. Until DeliverHits is
// called, other nodes see the hits of only those links that this one has read.
func New(db *valkey.DB, counter *numbers.Counter, cacheBytes int64) *Store {
	s := &Store{db: db, counter: counter, cache: newCache(cacheBytes), mark: rand.Uint64N(1 << markBits)}
	s.initHits(cacheBytes)
	db.Listen(s.cache)
	return s
}

// A Seq is the time in microseconds, and then this many bits that are the node's.
const markBits = 10

// nextSeq returns a Seq above any that this node gave before, and any in g.
func (s *Store) nextSeq(g caseGroup) uint64 {
	least := uint64(time.Now().UnixMicro())
	for _, old := range g.links {
		least = max(least, old.Seq>>markBits+1)
	}
	for {
		last := s.clock.Load()
		if next := max(least, last+1); s.clock.CompareAndSwap(last, next) {
			return next<<markBits | s.mark
		}
	}
}

// Get implements shortener.Store. It always asks Valkey, after delivering this
// node's hits, so that a caller sees its own.
func (s *Store) Get(ctx context.Context, code string) (store.Entry, error) {
	g, err := s.readSettled(ctx, code)
	if err != nil {
		return store.Entry{}, err
	}
	return s.pick(ctx, g.links, code)
}

// Spellings returns the links and tombstones whose codes equal code in any ASCII case.
func (s *Store) Spellings(ctx context.Context, code string) ([]store.Link, error) {
	g, err := s.read(ctx, code)
	return g.links, err
}

func (s *Store) readSettled(ctx context.Context, code string) (caseGroup, error) {
	s.deliver(ctx, []valkey.Partition{PartitionOf(code)})
	return s.read(ctx, code)
}

// pick returns the link that code leads to. A generated key leaves no tombstone: it
// was deleted if it is absent and the counter has passed it, and then no alias that
// spells it in another case may take its visitors.
func (s *Store) pick(ctx context.Context, links []store.Link, code string) (store.Entry, error) {
	i, err := match(links, code)
	if err != nil || links[i].Code != code {
		// If the counter is away, what this node last saw of it has to do.
		if passed, _ := s.counter.Passed(ctx, code); passed {
			err = store.ErrDeleted
		}
	}
	if err != nil {
		return store.Entry{}, err
	}
	return store.Entry{Link: links[i]}, nil
}

// Load returns the links that refs name, with a zero Link for each that is gone.
func (s *Store) Load(ctx context.Context, refs []Ref) ([]store.Link, error) {
	codes, partitions := make([]string, len(refs)), make([]valkey.Partition, len(refs))
	for i, ref := range refs {
		codes[i], partitions[i] = ref.Code(), PartitionOf(ref.Code())
	}
	s.deliver(ctx, partitions)
	links := make([]store.Link, len(refs))
	for i, reply := range s.readAll(ctx, codes, s.reading) {
		g, err := parseGroup(reply)
		if err != nil {
			return nil, err
		}
		if link, err := g.live(codes[i]); err == nil && link.Seq == refs[i].Seq() {
			links[i] = link
		}
	}
	return links, nil
}

// Len returns the number of links.
func (s *Store) Len(ctx context.Context) (total int64, err error) {
	cmds := make([]valkey.Command, valkey.Partitions)
	for p := range cmds {
		cmds[p] = valkey.Cmd("GET", s.db.Key(valkey.Partition(p), "count"))
	}
	for _, reply := range s.db.Do(ctx, cmds...) {
		text, err := valkey.Text(reply)
		if err != nil {
			return 0, err
		}
		n, _ := strconv.ParseInt(text, 10, 64) // absent is none
		total += n
	}
	return total, nil
}

// Add implements shortener.Store.
func (s *Store) Add(ctx context.Context, link store.Link, claim store.Claim) (store.Link, error) {
	link, err := s.Propose(ctx, link, claim)
	if err != nil {
		return store.Link{}, err
	}
	return link, s.Finish(ctx, link, claim)
}

// Propose is the first half of Add, which writes nothing. It returns the link with
// its Seq, or ErrTaken if that is known already.
func (s *Store) Propose(ctx context.Context, link store.Link, claim store.Claim) (store.Link, error) {
	var g caseGroup // a generated key's is nearly always empty, which saves reading it
	if link.Kind == store.Alias {
		passed, err := s.counter.Passed(ctx, link.Code)
		if err != nil {
			return store.Link{}, err
		} else if passed {
			return store.Link{}, store.ErrTaken
		}
		if g, err = s.read(ctx, link.Code); err != nil {
			return store.Link{}, err
		}
		if _, err := g.displaced(link, claim); err != nil {
			return store.Link{}, err
		}
	}
	link.Seq = s.nextSeq(g)
	return link, nil
}

// Finish adds a link that was proposed, unless it is there already. Any number of
// nodes may do so at once.
func (s *Store) Finish(ctx context.Context, link store.Link, claim store.Claim) error {
	before, alone := s.cache.now(), false
	err := s.write(ctx, link.Code, caseGroup{}, func(g caseGroup) ([]valkey.Command, error) {
		alone = len(g.links) == 0
		key := s.groupKey(link.Code)
		if old, ok := spelled(g.links, link.Code); ok && old.Seq == link.Seq {
			// Written again, since the node that wrote it may not have seen it to the disk.
			return []valkey.Command{valkey.Cmd("HSET", key, recordField(link.Code), g.records[recordField(link.Code)])}, nil
		}
		gone, err := g.displaced(link, claim)
		steps := s.adding(link)
		for _, old := range gone {
			if old.Code != link.Code {
				steps = append(steps, s.forgetting(old)...)
			}
		}
		return steps, err
	})
	if err == nil && alone {
		s.cache.offer(link, before)
	}
	return err
}

// Update implements shortener.Store. It calls edit again if another write came first.
func (s *Store) Update(ctx context.Context, code string, edit func(store.Link) (store.Settings, error)) (store.Link, error) {
	return s.Reassign(ctx, code, "", edit)
}

// Reassign is an Update that also gives the link to owner, unless that is empty.
func (s *Store) Reassign(ctx context.Context, code, owner string, edit func(store.Link) (store.Settings, error)) (after store.Link, err error) {
	g, err := s.readSettled(ctx, code)
	if err != nil {
		return store.Link{}, err
	}
	err = s.write(ctx, code, g, func(g caseGroup) (_ []valkey.Command, err error) {
		if after, err = g.live(code); err != nil {
			return nil, err
		}
		if after.Settings, err = edit(after); err != nil {
			return nil, err
		}
		after.Owner = cmp.Or(owner, after.Owner)
		return s.editing(g.stored(code), after), nil
	})
	if err != nil {
		return store.Link{}, err
	}
	return after, nil
}

// Delete implements shortener.Store. It calls check again if another write came first.
func (s *Store) Delete(ctx context.Context, code string, check func(store.Link) error) (link store.Link, err error) {
	g, err := s.readSettled(ctx, code)
	if err != nil {
		return store.Link{}, err
	}
	err = s.write(ctx, code, g, func(g caseGroup) (_ []valkey.Command, err error) {
		if link, err = g.live(code); err != nil {
			return nil, err
		}
		return s.deleting(link), check(link)
	})
	if err != nil {
		return store.Link{}, err
	}
	return link, nil
}
