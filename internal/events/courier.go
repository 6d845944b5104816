package events

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"example.com/urlshort/internal/features/steady"
)

const (
	// keepFor is how long a message is tried.
	keepFor = 3 * 24 * time.Hour
	// Fewer failures in a row than blip say nothing yet about a message or the receiver.
	blip = 3
	// The whole queue pauses for a receiver that is away, each time for longer.
	longestPause = 20 * time.Second
	// A refused message is put off for as long as it has waited, within these bounds.
	leastDelay, longestDelay = 5 * time.Second, time.Hour
	// A server that is stopping goes on delivering: briefly, unless that would lose
	// what a working receiver could still take.
	briefChance, lastChance = 2 * time.Second, 20 * time.Second
	// A round ends after this time, so that a kill has little sent twice.
	roundTime = time.Second
	// idle is the pause when there is nothing to try. Every pause after a failure is longer.
	idle = tick
)

// A courier is the one goroutine that takes an outbox's messages to the receiver.
type courier struct {
	*Outbox
	pauses       *backoff.ExponentialBackOff
	done, putOff []Message // what the queue has yet to be told
}

func newCourier(o *Outbox) *courier {
	pauses := backoff.NewExponentialBackOff()
	pauses.MaxInterval = longestPause
	return &courier{Outbox: o, pauses: pauses}
}

func (c *courier) run(ctx context.Context) {
	// A try that is under way at the stop may finish, so that it is not sent twice.
	grace, cancel := context.WithCancel(context.Background())
	defer cancel()
	context.AfterFunc(ctx, func() {
		chance := lastChance
		if c.queue != nil || c.failures.Load() >= blip {
			chance = briefChance
		}
		time.AfterFunc(chance, cancel)
	})
	for ctx.Err() == nil {
		steady.Sleep(ctx, c.round(grace))
	}
	c.flush()
	for grace.Err() == nil {
		pause := c.round(grace)
		if pause == idle || c.failures.Load() >= blip {
			return
		}
		steady.Sleep(grace, pause)
	}
}

// round tries the first messages that are due, and returns how long to wait before the next round.
func (c *courier) round(ctx context.Context) time.Duration {
	defer c.settle()
	due := c.due()
	if len(due) == 0 {
		return idle
	}
	began := time.Now()
	for _, m := range due {
		if pause := c.deliver(ctx, m); pause > 0 || time.Since(began) > roundTime {
			return pause
		}
	}
	return 0
}

// due returns the queue's first messages or, if it gives none and takes none, the buffer's.
func (c *courier) due() (due []Message) {
	usable := c.queue != nil && c.settle() // or the same messages would be sent over and over
	c.queueMu.Lock()
	defer c.queueMu.Unlock()
	var err error
	if usable {
		due, err = c.queue.Due(time.Now(), c.perRound)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trouble = cmp.Or(err, c.trouble)
	if len(due) > 0 || !c.bypass {
		return due
	}
	n, _ := c.buffer.search(KeyAfter(time.Now()))
	return c.buffer.first(min(n, c.perRound))
}

// finish takes m from where it waits, which a flush may have changed during its try, and has later wait in its place.
func (c *courier) finish(m Message, later ...Message) {
	c.queueMu.Lock()
	defer c.queueMu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.buffer.remove(m) {
		c.buffer.add(later...)
		c.moved = time.Now()
		return
	}
	c.done = append(c.done, m)
	c.putOff = append(c.putOff, later...)
}

// settle tells the queue what has become of its messages, and reports whether it could.
func (c *courier) settle() bool {
	c.queueMu.Lock()
	defer c.queueMu.Unlock()
	if len(c.done) > 0 && !c.update(c.done, c.putOff) {
		return false
	}
	c.done, c.putOff = nil, nil
	return true
}

// deliver tries a message once. If it returns a pause, the message keeps its place.
func (c *courier) deliver(ctx context.Context, m Message) (pause time.Duration) {
	created, id := m.parse()
	age := c.Steady().Sub(created)
	if age > keepFor && c.failures.Load() >= blip { // a receiver that works gets even older ones
		c.drop(m, "the receiver did not take them in 3 days")
		return 0
	}
	err := c.post(ctx, id, m.Body)
	answer, answered := errors.AsType[answerError](err)
	switch {
	case err == nil:
		c.finish(m)
		c.pauses.Reset()
		if c.failures.Swap(0) > 0 {
			c.Log.Info("the receiver takes events again")
		}
		return 0
	case answer.status == http.StatusGone:
		c.drop(m, answer.Error())
		return 0
	case ctx.Err() != nil:
		return idle
	}

	failures := c.failures.Add(1)
	if failures == 1 {
		c.Log.Warn("an event was not delivered, and will be tried again", "error", err)
	}
	if !answered || answer.busy() || failures < blip || age > keepFor {
		return max(c.pauses.NextBackOff(), min(answer.retryAfter, longestDelay))
	}
	due := time.Now().Add(min(max(age, leastDelay), longestDelay))
	c.finish(m, newMessage(due, created, id, m.Body))
	return 0
}

func (c *courier) drop(m Message, reason string) {
	c.finish(m)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dropLocked(reason, m.Size())
}
