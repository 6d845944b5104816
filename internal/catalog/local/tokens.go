package local

import (
	"container/heap"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/urlshort/store"
)

const (
	// An Idempotency-Key holds for this long, or for this many of its caller's.
	tokenLifetime   = 24 * time.Hour
	tokensPerCaller = 100_000

	// What a record, a caller and a whole Link (its text aside) take, with their
	// places in the maps.
	recordBytes = 160
	callerBytes = 96
	linkBytes   = 256
	// fullCallerBytes is one caller that uses every key that it may. Owners get at
	// most ten times that, and the callers without a key that much between them.
	fullCallerBytes = callerBytes + tokensPerCaller*recordBytes
)

// Tokens remembers the answers to requests that had an Idempotency-Key. It is
// safe for concurrent use.
//
// Of a new link it keeps only what the server chose: a retry brings the rest with
// it. So a record is small whatever the URL, and a deleted link's target is not
// kept here. Only a reused link, which its request does not describe, is kept whole.
//
// Owners and strangers have a pool each, so no number of addresses can push out an
// owner's record. A pool that is full takes from the caller that holds most of it.
type Tokens struct {
	now func() time.Time

	mu                sync.Mutex
	owners, strangers pool
}

// NewTokens returns an empty table. The owners' records take about budget bytes at
// most, and the strangers' half of that.
func NewTokens(now func() time.Time, budget int64) *Tokens {
	return &Tokens{
		now:       now,
		owners:    pool{perCaller: tokensPerCaller, limit: int(min(budget, 10*fullCallerBytes))},
		strangers: pool{perCaller: tokensPerCaller, limit: int(min(budget/2, fullCallerBytes))},
	}
}

// Remember records that link answered the request that token stands for. It passes
// over a token that it has already, that has expired, or that it cannot read.
func (t *Tokens) Remember(token string, link store.Link) {
	if tok, ok := parseToken(token); ok {
		t.remember(tok, link)
	}
}

// All yields what Remember needs to fill a new table like this one. Most of the
// links have only Code, Kind, Seq and CreatedAt. No lock is held while the loop runs.
func (t *Tokens) All() iter.Seq2[string, store.Link] {
	return func(yield func(string, store.Link) bool) {
		for _, r := range t.records() {
			if !yield(r.token.String(), r.link()) {
				return
			}
		}
	}
}

func (t *Tokens) records() (all []*record) {
	cutoff := t.cutoff()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range []*pool{&t.owners, &t.strangers} {
		for _, c := range p.largest {
			for r := c.oldest; r != nil; r = r.next {
				if r.token.Time >= cutoff {
					all = append(all, r)
				}
			}
		}
	}
	return all
}

func (t *Tokens) remember(tok token, link store.Link) {
	if tok.Time < t.cutoff() {
		return
	}
	r := &record{token: tok, code: strings.Clone(link.Code), kind: link.Kind, seq: link.Seq, created: link.CreatedAt.Unix()}
	if tok.Reused {
		// Its texts are parts of a block of the store's, and would keep all of that alive.
		link.Code, link.Owner, link.URL, link.Title = r.code, strings.Clone(link.Owner), strings.Clone(link.URL), strings.Clone(link.Title)
		link.Tags = slices.Clone(link.Tags)
		for i, tag := range link.Tags {
			link.Tags[i] = strings.Clone(tag)
		}
		r.whole = new(link)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pool(tok).add(r)
}

// lookup returns the token of the first request with tok's key, and its link.
func (t *Tokens) lookup(tok token) (token, store.Link, bool) {
	cutoff := t.cutoff()
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.pool(tok).byKey[tok.Key]
	if r == nil || r.token.Time < cutoff {
		return token{}, store.Link{}, false
	}
	return r.token, r.link(), true
}

// expire frees the records that have had their time.
func (t *Tokens) expire() {
	cutoff := t.cutoff()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.owners.expire(cutoff)
	t.strangers.expire(cutoff)
}

// cutoff is the Time of the oldest token that still holds.
func (t *Tokens) cutoff() int64 { return t.now().Add(-tokenLifetime).Unix() }

func (t *Tokens) pool(tok token) *pool {
	if tok.Stranger {
		return &t.strangers
	}
	return &t.owners
}

// A record never changes, but for next.
type record struct {
	token   token
	code    string
	seq     uint64
	created int64
	whole   *store.Link // if the link was reused
	next    *record     // of the same caller
	kind    store.Kind
}

func (r *record) link() store.Link {
	if r.whole != nil {
		return *r.whole
	}
	return store.Link{Code: r.code, Kind: r.kind, Seq: r.seq, CreatedAt: time.Unix(r.created, 0).UTC()}
}

func (r *record) bytes() int {
	if r.whole == nil {
		return recordBytes
	}
	n := recordBytes + linkBytes + len(r.whole.Title) + 2*len(r.whole.URL) // a title keeps the stored URL alive too
	for _, tag := range r.whole.Tags {
		n += len(tag)
	}
	return n
}

// A caller has a queue of at least one record.
type caller struct {
	oldest, newest *record
	count, bytes   int
	place          int // in pool.largest
}

// A pool holds records within two bounds. Its maps are nil while it is empty.
type pool struct {
	perCaller int // records
	limit     int // bytes in all

	byKey   map[digest]*record
	callers map[digest]*caller
	largest callerHeap
	bytes   int
}

func (p *pool) add(r *record) {
	if old := p.byKey[r.token.Key]; old != nil && old.token.Time >= r.token.Time {
		return
	}
	if p.byKey == nil {
		p.byKey, p.callers = map[digest]*record{}, map[digest]*caller{}
	}
	c := p.callers[r.token.Caller]
	if c == nil {
		c = &caller{oldest: r}
		p.callers[r.token.Caller] = c
		p.bytes += callerBytes
		heap.Push(&p.largest, c)
	} else {
		c.newest.next = r
	}
	c.newest, p.byKey[r.token.Key] = r, r
	c.count, c.bytes, p.bytes = c.count+1, c.bytes+r.bytes(), p.bytes+r.bytes()
	heap.Fix(&p.largest, c.place)

	if c.count > p.perCaller {
		p.dropOldest(c)
	}
	for p.bytes > p.limit {
		p.dropOldest(p.largest[0])
	}
}

func (p *pool) dropOldest(c *caller) {
	r := c.oldest
	if p.byKey[r.token.Key] == r { // else the key expired, and has been used again
		delete(p.byKey, r.token.Key)
	}
	c.count, c.bytes, p.bytes = c.count-1, c.bytes-r.bytes(), p.bytes-r.bytes()
	if c.count == 0 {
		heap.Remove(&p.largest, c.place)
		delete(p.callers, r.token.Caller)
		p.bytes -= callerBytes
		return
	}
	c.oldest = r.next
	heap.Fix(&p.largest, c.place)
}

func (p *pool) expire(cutoff int64) {
	for _, c := range p.callers {
		for c.count > 0 && c.oldest.token.Time < cutoff {
			p.dropOldest(c)
		}
	}
	if len(p.callers) == 0 { // a map keeps the room that it once needed
		p.byKey, p.callers, p.largest = nil, nil, nil
	}
}

// A callerHeap has on top the caller that holds most and, among equals, the one with the oldest record.
type callerHeap []*caller

func (h callerHeap) Len() int { return len(h) }

func (h callerHeap) Less(i, j int) bool {
	if h[i].bytes != h[j].bytes {
		return h[i].bytes > h[j].bytes
	}
	return h[i].oldest.token.Time < h[j].oldest.token.Time
}

func (h callerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i, j
}

func (h *callerHeap) Push(c any) {
	c.(*caller).place = len(*h)
	*h = append(*h, c.(*caller))
}

func (h *callerHeap) Pop() any {
	n := len(*h) - 1
	last := (*h)[n]
	*h = slices.Delete(*h, n, n+1)
	return last
}
