// Package memory keeps the process under -max-memory.
//
// The ceiling is divided like this; the figures are for 1 GiB:
//
//	0                                        budget    Go's limit  ceiling
//	|  links, analytics, all else that lasts  |  garbage  |  binary  |
//	0                                       811 MiB      990 MiB   1,024 MiB
//
// Each collection measures what is in use. Between collections, each new link is
// charged at an estimate. A collection under load reads too high, since it counts
// all that was allocated while it ran, so a link is refused only after one more
// collection, for which the writers wait.
//
// Large requests and connections borrow from the room that links have not used,
// and from the share for garbage, so that a full server can still be read.
package memory

import (
	"context"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// outsideGo is for the binary's own pages, which Go's limit does not count.
	// A further 2% of the ceiling is left because that limit is soft.
	outsideGo = 14 << 20
	// A collection costs the same however little it frees, so the share left for
	// garbage sets the redirect rate of a full server.
	garbagePercent = 18
	// Under a small ceiling, requests and connections need more of it than that.
	smallPercent, smallGarbage = 22, 64 << 20
	minGarbage                 = 6 << 20
	// pollEvery is how stale Room may be while no link is added.
	pollEvery = 250 * time.Millisecond
	// restFactor keeps the collections that a full server forces to 5% of its time.
	restFactor = 20
	// A smallHeap is collected in a few milliseconds.
	smallHeap = 32 << 20
)

// A Ceiling decides what may still be added. It is safe for concurrent use.
type Ceiling struct {
	size, limit, budget int64
	overdraft           int64 // what requests may hold beyond the budget
	emptyRoom           int64 // Room at the start
	heap                heap
	now                 func() time.Time
	links               atomic.Pointer[Links] // see Hold
	gathered            int                   // the fewest links since the last Gather; belongs to Watch
	words               seenWords
	conns               *connTable

	room     atomic.Int64 // see Room
	reserved atomic.Int64 // see Reserved; written under mu
	garbage  atomic.Int64 // bytes that throttle was told of since it last read the heap

	collecting sync.Mutex // held across a forced collection, which mu must not be

	mu   sync.Mutex
	last reading
	// A collection cannot tell links from borrowed memory, so two figures are kept,
	// and the greater counts. Both include what has been charged since.
	usedQuiet  int64    // by the last collection during which little was borrowed
	usedLatest int64    // by the last collection, less what was borrowed
	borrowed   [2]int64 // the peaks of this collection cycle and the one before, in which it may have begun
	unread     int64    // charged since the heap was last read
	credit     int64    // may be taken whatever a collection under load says
	restUntil  time.Time
	byCaller   map[string]int64
	byRequest  map[<-chan struct{}]int64 // a request is known by its context's Done
	released   chan struct{}             // closed and replaced by each release
}

// New returns a ceiling of size bytes.
func New(size int64) *Ceiling { return newCeiling(size, goHeap{}, time.Now) }

func newCeiling(size int64, h heap, now func() time.Time) *Ceiling {
	limit := size - outsideGo - size/50
	garbage := max(limit/100*garbagePercent, min(limit/100*smallPercent, smallGarbage), minGarbage)
	c := &Ceiling{
		size: size, limit: limit, budget: limit - garbage, overdraft: garbage / 3, heap: h, now: now, last: h.read(),
		byCaller: map[string]int64{}, byRequest: map[<-chan struct{}]int64{}, released: make(chan struct{}),
	}
	c.conns = newConnTable(c.connAllowance, c.throttle)
	c.charge(c.last.live)
	c.emptyRoom = c.Room()
	return c
}

// Size returns the ceiling in bytes.
func (c *Ceiling) Size() int64 { return c.size }

// Room returns how many more bytes may be kept for good. What requests hold does
// not lower it. It is cheap, lags by a moment, and may be negative.
func (c *Ceiling) Room() int64 { return c.room.Load() }

// free is the part of Room that requests have not reserved.
func (c *Ceiling) free() int64 { return c.Room() - max(c.Reserved()-c.overdraft, 0) }

// Enforce sets the Go runtime's limit, and returns the function that undoes it.
func (c *Ceiling) Enforce() (undo func()) {
	before := debug.SetMemoryLimit(c.limit)
	return func() { debug.SetMemoryLimit(before) }
}

// Measure is for the end of the start, before any request. A small heap may not
// have been collected yet, and Room would then leave out what the start has built.
func (c *Ceiling) Measure() {
	if c.heap.read().live < smallHeap {
		c.heap.collect()
	}
	c.poll()
}

// Watch keeps Room up to date, and paces the collector, until ctx is done.
func (c *Ceiling) Watch(ctx context.Context) {
	tick := time.Tick(pollEvery)
	pace := pacer{defaultPercent}
	defer pace.follow(0)
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			c.gather(ctx)
			pace.follow(c.poll().live)
			c.conns.trim()
		}
	}
}

// take charges n bytes, or reports that they do not fit. Near the ceiling it
// may wait for a collection.
func (c *Ceiling) take(n int64) bool {
	if ok, resting := c.tryTake(n); ok || resting {
		return ok
	}
	c.collecting.Lock()
	defer c.collecting.Unlock()
	if ok, resting := c.tryTake(n); ok || resting { // the caller ahead of us has just collected
		return ok
	}
	start := c.now()
	c.mu.Lock()
	c.borrowed = [2]int64{c.borrowedNow()} // requests that have ended take no part in this collection
	c.mu.Unlock()
	c.heap.collect()

	c.mu.Lock()
	c.read()
	// Estimates miss a map that doubles, so trust them for 1% at a time.
	c.credit = min(max(c.free(), c.credit), c.size/100)
	if c.credit < n || c.fragmented() {
		c.restUntil = c.now().Add(max(time.Second, restFactor*c.now().Sub(start)))
	}
	c.mu.Unlock()
	ok, _ := c.tryTake(n)
	return ok
}

// tryTake charges n if it fits. If not, resting says that it is too soon to collect again.
func (c *Ceiling) tryTake(n int64) (ok, resting bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unread > c.size/1024 { // an import adds too fast to wait for Watch
		c.read()
	}
	if c.fragmented() || n > max(c.free(), c.credit) {
		return false, c.now().Before(c.restUntil)
	}
	c.charge(n)
	c.unread += n
	c.credit = max(c.credit-n, 0)
	return true, false
}

// fragmented catches what the budget cannot see: a heap so full of holes, left
// by deleted links of one size, that links of another size do not fit in it.
func (c *Ceiling) fragmented() bool { return c.last.held > c.limit }

// refund takes back the charge for n bytes. They can be taken again at once,
// without waiting for a collection to confirm it.
func (c *Ceiling) refund(n int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.charge(-n)
	c.credit = min(c.credit+n, c.size/100)
}

// Yield waits out a forced collection. A snapshot calls it, since its garbage
// would be counted as links, and have them refused with a fifteenth of the room left.
func (c *Ceiling) Yield() {
	c.collecting.Lock()
	defer c.collecting.Unlock()
}

// Loaded keeps a start that reads this many bytes from outrunning the collector.
// Data that is too large for the ceiling goes on unchecked, since no collection would help.
func (c *Ceiling) Loaded(bytes int) {
	if c.Room() > -c.overdraft {
		c.throttle(int64(bytes))
	}
}

// throttle is told of work that is about to allocate n bytes, and holds it back
// while the collector is behind. Go's limit is soft: rather than give the
// collector over half the processors, the runtime lets the heap grow past it.
func (c *Ceiling) throttle(n int64) {
	slack := c.size / 512
	if c.garbage.Add(n) < slack {
		return
	}
	if n < c.size/64 {
		n = 0 // the margin outside Go's limit covers it
	}
	// Look before locking, or visitors would wait out the collections that take forces.
	behind := func() bool { return c.heap.read().held+n > c.limit+slack }
	if behind() {
		c.collecting.Lock()
		defer c.collecting.Unlock()
		if c.garbage.Load()+n >= slack && behind() { // else the caller ahead of us has just collected
			c.heap.collect()
		}
	}
	c.garbage.Store(0)
}

func (c *Ceiling) poll() reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.read()
	return c.last
}

// read reads the heap, and takes in the latest collection if it is new.
func (c *Ceiling) read() {
	cycle := c.last.cycle
	c.last = c.heap.read()
	c.unread = 0
	c.borrowed[0] = max(c.borrowed[0], c.borrowedNow())
	if c.last.cycle == cycle {
		return
	}
	borrowed := max(c.borrowed[0], c.borrowed[1])
	c.borrowed = [2]int64{c.borrowedNow(), c.borrowed[0]}
	if borrowed <= c.size/256 || c.last.live < c.usedQuiet {
		c.usedQuiet = c.last.live
	}
	// An eighth more is for the borrowers' garbage, or an import would stop well short of its forecast.
	c.usedLatest = c.last.live - borrowed - min(borrowed/8, c.overdraft/2)
	c.charge(0)
}

// borrowedNow is what requests have reserved, and what connections hold if they are over their share.
func (c *Ceiling) borrowedNow() int64 {
	if conns := c.conns.used.Load(); conns > c.connShare() {
		return c.Reserved() + conns
	}
	return c.Reserved()
}

// charge adds n to what is in use, and updates Room.
func (c *Ceiling) charge(n int64) {
	c.usedQuiet += n
	c.usedLatest += n
	c.room.Store(c.budget - max(c.usedQuiet, c.usedLatest))
}
