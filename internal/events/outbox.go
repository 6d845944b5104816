// Package events tells other systems what happens: a webhook for each change to
// a link, and a stream of clicks. Each has an outbox:
//
//	add ─→ buffer ─ flush ─→ Queue ─ deliver ─→ receiver
//	       memory            a file or Valkey
//
// With no queue, or one that takes nothing, messages are delivered from the buffer.
// Adding never waits, so it may be done under a lock of the store.
package events

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"example.com/urlshort/internal/features/steady"
)

const (
	// tick is how often the buffer is flushed, and an idle queue looked at.
	tick = 100 * time.Millisecond
	// maxFlush is the most messages in one update of the queue.
	maxFlush = 1000
	// A bulk change runs this far ahead of the buffer, which a stop must be able to empty.
	memoryBacklog = 256 << 10
	// reportEvery is the least time between log lines about drops, which add up meanwhile.
	reportEvery = 10 * time.Second
)

// Options say where messages go. All but Secret and Transport are needed.
type Options struct {
	URL         string
	Secret      []byte // signs each message, as the Standard Webhooks specification says
	MaxBytes    int    // of the messages that wait in memory
	Dropped     func(events int)
	Now, Steady func() time.Time
	Log         *slog.Logger
	Transport   http.RoundTripper
}

// An Outbox delivers messages to one address. It is safe for concurrent use.
type Outbox struct {
	Options
	contentType string
	perRound    int    // messages that are read from the queue at once
	origin      string // begins each id, and tells this outbox from every other

	failures atomic.Int64 // tries in a row

	queueMu sync.Mutex // is taken before mu, and held while the queue is called
	queue   Queue      // may be nil
	bypass  bool       // there is no queue, or it refused the last flush

	mu      sync.Mutex
	limit   int // bytes that may wait
	added   int
	buffer  buffer
	queued  Size
	moved   time.Time      // when what waits was last seen to be nothing, or to shrink
	drops   map[string]int // events by reason, not yet logged
	trouble error          // of the queue, not yet logged
}

func newOutbox(opts Options, contentType string, perRound int) *Outbox {
	return &Outbox{
		Options: opts, contentType: contentType, perRound: perRound, origin: rand.Text()[:16],
		bypass: true, limit: opts.MaxBytes, drops: map[string]int{},
	}
}

// Keep has up to limit bytes wait in a queue that outlasts the process. It comes before Run.
func (o *Outbox) Keep(queue Queue, limit int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue, o.limit, o.bypass = queue, limit, false
}

// Waiting returns the number of events that are neither delivered nor dropped.
func (o *Outbox) Waiting() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Events + o.queued.Events
}

// add buffers a body, or drops it if there is no room.
func (o *Outbox) add(body []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.added++
	now := time.Now()
	m := newMessage(now, now, fmt.Sprintf("msg_%s%012d", o.origin, o.added), body)
	if o.buffer.Bytes >= o.MaxBytes || o.buffer.Bytes+o.queued.Bytes >= o.limit {
		o.dropLocked("the queue is full", m.Size())
		return
	}
	if o.buffer.Events+o.queued.Events == 0 {
		o.moved = now
	}
	o.buffer.add(m)
}

// Pace waits until a receiver that is working has caught up, and not for any other.
func (o *Outbox) Pace(ctx context.Context) {
	for ctx.Err() == nil {
		o.flush()
		o.mu.Lock()
		// The queue tells of a receiver that hangs, and of one that another node delivers to.
		working := o.failures.Load() < blip && time.Since(o.moved) < tryTimeout
		behind := o.buffer.Bytes > memoryBacklog || o.queued.Bytes > o.limit/2
		o.mu.Unlock()
		if !working || !behind {
			return
		}
		steady.Sleep(ctx, tick/10)
	}
}

// flush moves the buffer to the queue. What the queue cannot take just now stays in the buffer.
func (o *Outbox) flush() {
	o.queueMu.Lock()
	defer o.queueMu.Unlock()
	for more := o.queue != nil; more; {
		o.mu.Lock()
		batch := o.buffer.first(maxFlush)
		o.mu.Unlock()
		o.bypass = !o.update(nil, batch)
		if o.bypass {
			return
		}
		o.mu.Lock()
		for _, m := range batch {
			o.buffer.remove(m)
		}
		o.mu.Unlock()
		more = len(batch) == maxFlush
	}
}

// update changes the queue, and reports whether it could. The caller holds queueMu.
func (o *Outbox) update(remove, add []Message) bool {
	size, err := o.queue.Update(remove, add)
	o.mu.Lock()
	defer o.mu.Unlock()
	if err != nil {
		o.trouble = err
		return false
	}
	if o.queued.Events == 0 || size.Events < o.queued.Events {
		o.moved = time.Now()
	}
	o.queued = size
	return true
}

func (o *Outbox) dropLocked(reason string, size Size) {
	if size.Events > 0 {
		o.Dropped(size.Events)
		o.drops[reason] += size.Events
	}
}

// report logs what has gone wrong since it was last called, and returns whether anything has.
func (o *Outbox) report() bool {
	o.mu.Lock()
	drops, trouble := o.drops, o.trouble
	o.drops, o.trouble = map[string]int{}, nil
	o.mu.Unlock()
	if trouble != nil {
		o.Log.Warn("the queue of events cannot be used", "error", trouble)
	}
	for reason, events := range drops {
		o.Log.Warn("events were dropped", "events", events, "because", reason)
	}
	return trouble != nil || len(drops) > 0
}

// Run delivers until ctx is done, and a little longer. It then closes the queue.
func (o *Outbox) Run(ctx context.Context) {
	delivering, delivered := context.WithCancel(context.Background())
	go func() {
		defer delivered()
		newCourier(o).run(ctx)
	}()
	var reported time.Time
	for delivering.Err() == nil {
		o.flush()
		if time.Since(reported) >= reportEvery && o.report() {
			reported = time.Now()
		}
		steady.Sleep(delivering, tick)
	}

	o.flush()
	if o.queue != nil {
		if err := o.queue.Close(); err != nil {
			o.Log.Warn("the queue of events cannot be closed", "error", err)
		}
	}
	o.mu.Lock()
	o.dropLocked("the server stopped", o.buffer.Size)
	o.mu.Unlock()
	o.report()
}
