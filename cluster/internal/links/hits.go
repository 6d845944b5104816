package links

// A hit is an atomic add on a tally that lives in the link's cache entry. The hit
// that raises a tally from zero also pushes it on its partition's stack, and a
// delivery takes the whole stack and sets each tally back to zero. So a tally is on
// the stack at most once, and outlives its entry until its hits are on their way.

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/urlshort/cluster/internal/once"
	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/store"
)

// tallySize is a tally and its Ref on the heap.
const tallySize = 64

type tally struct {
	hits      atomic.Uint64
	next      *tally // belongs to whoever raised hits from zero, until it is zero again
	ref       Ref
	partition valkey.Partition
}

func newTally(link store.Link) *tally {
	return &tally{ref: RefOf(link), partition: PartitionOf(link.Code)}
}

type hits struct {
	stacks [valkey.Partitions]struct {
		top  atomic.Pointer[tally]
		size atomic.Int64
		// taking covers the time between a stack's being emptied and its batch's being
		// made, in which a reader would find nothing to wait for.
		taking atomic.Bool
	}
	maxStack int64

	mu     sync.Mutex // held for a delivery
	sender *once.Sender
}

// Hits for a link that has gone since are dropped, and never reach its successor.
var addHits = once.NewScript(once.NeedsNoRoom, `
for i = 2, #KEYS do
	local counter = ARGV[2*i-2]
	if redis.call('HEXISTS', KEYS[i], counter) == 1 then redis.call('HINCRBY', KEYS[i], counter, ARGV[2*i-1]) end
end
return {}`)

// The limit is what is left of MaxHits after the hits in the record.
var takeHit = valkey.NewScript(`
local record, hits = unpack(redis.call('HMGET', KEYS[1], ARGV[1], ARGV[2]))
if not hits then return -1 end
if record ~= ARGV[3] then return -2 end
if tonumber(hits) >= tonumber(ARGV[4]) then return 0 end
redis.call('HDEL', KEYS[1], ARGV[2])
redis.call('HSET', KEYS[1], ARGV[2], string.format('%.0f', hits + 1))
return 1`)

func (h *hits) init(db *valkey.DB, cacheBytes int64) {
	h.sender = once.NewSender(db, addHits)
	// Tallies that wait may take a quarter as much as the cache, which is more than
	// one for each of its entries.
	h.maxStack = max(cacheBytes/4/tallySize/valkey.Partitions, 64)
}

// clogged reports whether a partition can be read but not written, and has been so
// for long. To cache more of its links would let the tallies grow without end.
func (h *hits) clogged(p valkey.Partition) bool {
	return h.stacks[p].size.Load() > h.maxStack && h.sender.Stuck(p)
}

// Hit implements shortener.Store. Only for a link with MaxHits does it wait.
func (s *Store) Hit(ctx context.Context, e store.Entry) error {
	if e.MaxHits != 0 {
		return s.hitLimited(ctx, e.Link)
	}
	t := s.tallyOf(&e.Link)
	if t.hits.Add(1) == 1 {
		stack := &s.hits.stacks[t.partition]
		stack.size.Add(1)
		for t.next = stack.top.Load(); !stack.top.CompareAndSwap(t.next, t); {
			t.next = stack.top.Load()
		}
	}
	return nil
}

func (s *Store) tallyOf(link *store.Link) *tally {
	if e := s.cache.find(&s.cache.links, link.Code); e != nil {
		for i := range e.links {
			if e.links[i].Seq == link.Seq && e.links[i].Code == link.Code {
				return e.tallies[i]
			}
		}
	}
	return newTally(*link)
}

// hitLimited takes one of the link's hits, under the limit that it has by then.
func (s *Store) hitLimited(ctx context.Context, link store.Link) error {
	place := s.PlaceOf(RefOf(link))
	link.Hits = 0 // as in the record of any link that was not imported
	for {
		left := link.MaxHits - min(link.Hits, link.MaxHits)
		if link.MaxHits == 0 {
			return s.Hit(ctx, store.Entry{Link: link})
		}
		outcome, err := s.db.Commit(ctx, takeHit.Run([]string{place.Key},
			recordField(link.Code), place.Field, Encode(link), valkey.Int(left)))[0].AsInt64()
		switch {
		case err != nil || outcome == 1:
			return err
		case outcome == 0:
			return store.ErrExhausted
		case outcome == -1:
			return store.ErrDeleted
		}
		f, err := s.read(ctx, link.Code)
		if err != nil {
			return err
		}
		if now, err := f.live(link.Code); err != nil || now.Seq != link.Seq {
			return store.ErrDeleted
		}
		link = f.stored(link.Code)
	}
}

// DeliverHits sends the hits counted so far, and reports whether all got through.
// The rest are kept for the next call.
func (s *Store) DeliverHits(ctx context.Context) bool {
	s.deliver(ctx, valkey.AllPartitions())
	return !slices.ContainsFunc(valkey.AllPartitions(), s.hits.sender.Stuck)
}

// deliver sends the hits of some partitions, and takes the slice over.
func (s *Store) deliver(ctx context.Context, partitions []valkey.Partition) {
	h := &s.hits
	partitions = slices.DeleteFunc(partitions, func(p valkey.Partition) bool {
		return h.stacks[p].top.Load() == nil && !h.stacks[p].taking.Load() && !h.sender.Stuck(p)
	})
	if len(partitions) == 0 {
		return
	}
	slices.Sort(partitions)
	partitions = slices.Compact(partitions)

	h.mu.Lock()
	defer h.mu.Unlock()
	h.sender.Send(ctx, partitions, s.takeHits)
	for _, p := range partitions {
		h.stacks[p].taking.Store(false)
	}
}

func (s *Store) takeHits(p valkey.Partition) (batch once.Batch) {
	stack := &s.hits.stacks[p]
	stack.taking.Store(true)
	for t := stack.top.Swap(nil); t != nil; {
		next := t.next // once hits is zero, a redirect may push t again
		t.next = nil
		batch.Keys = append(batch.Keys, s.db.Key(p, "l:"+fold(t.ref.Code())))
		batch.Args = append(batch.Args, counterField(t.ref), valkey.Int(t.hits.Swap(0)))
		t = next
	}
	stack.size.Add(-int64(len(batch.Keys)))
	return batch
}
