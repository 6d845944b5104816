// Package events tells other systems what happens: a webhook for each change to
// a link, and a stream of clicks. Neither ever holds up a request.
package events

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"
)

const (
	// The pause between tries doubles from the first to the longest.
	firstPause, longestPause = time.Second / 2, 15 * time.Second
	// Messages go in order, so one that cannot be delivered must not wait for good.
	// These tries take ten minutes. A message that is refused as such gets fewer.
	maxTries, maxRefusals = 45, 3
	tryTimeout            = 10 * time.Second
	// lastChance is how long a server that is stopping goes on delivering.
	lastChance = 2 * time.Second
	// messageOverhead is a message's id and its place in the queue.
	messageOverhead = 128
)

// Options say where messages go. All but Secret and Transport are needed.
type Options struct {
	URL       string
	Secret    []byte // signs each message, as the Standard Webhooks specification says
	MaxBytes  int    // of the messages that wait
	Dropped   func(events int)
	Now       func() time.Time
	Log       *slog.Logger
	Transport http.RoundTripper
}

type message struct {
	id     string // the same on every try
	body   []byte
	events int
}

// An outbox delivers messages to one address, in order. It is safe for concurrent use.
type outbox struct {
	Options
	contentType string
	wake        chan struct{}
	failing     bool // so that an outage is logged once

	mu    sync.Mutex
	queue []message // the first is the one being delivered
	bytes int
}

func newOutbox(opts Options, contentType string) *outbox {
	return &outbox{Options: opts, contentType: contentType, wake: make(chan struct{}, 1)}
}

// add queues a body that holds some events, or drops them if there is no room.
func (o *outbox) add(body []byte, events int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.bytes+cap(body)+messageOverhead > o.MaxBytes {
		o.Dropped(events)
		return
	}
	o.queue, o.bytes = append(o.queue, message{"msg_" + rand.Text(), body, events}), o.bytes+cap(body)+messageOverhead
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

func (o *outbox) first() (m message, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queue) == 0 {
		return m, false
	}
	return o.queue[0], true
}

// finish takes the first message off the queue, and returns the events that are lost with it.
func (o *outbox) finish(delivered bool) (lost int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	m := o.queue[0]
	o.queue[0] = message{}
	o.queue, o.bytes = o.queue[1:], o.bytes-cap(m.body)-messageOverhead
	if delivered {
		return 0
	}
	o.Dropped(m.events)
	return m.events
}

// Run delivers until ctx is done, and then tries briefly with what is left.
func (o *outbox) Run(ctx context.Context) {
	// A try that is under way at the shutdown may finish, so that it is not sent twice.
	grace, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastChance, cancel) })()

	for tries := 0; ctx.Err() == nil; {
		var pause <-chan time.Time
		wake := o.wake
		if m, ok := o.first(); ok {
			tries++
			err := o.try(grace, m)
			if _, refused := errors.AsType[refusal](err); err == nil || tries >= maxTries || refused && tries >= maxRefusals {
				o.finish(err == nil)
				tries = 0
				continue
			}
			pause, wake = time.After(min(firstPause<<min(tries-1, 10), longestPause)), nil
		}
		select {
		case <-ctx.Done():
		case <-pause:
		case <-wake:
		}
	}

	lost := 0
	for m, ok := o.first(); ok; m, ok = o.first() {
		lost += o.finish(lost == 0 && o.try(grace, m) == nil)
	}
	if lost > 0 {
		o.Log.Warn("stopping with events that were not delivered", "events", lost)
	}
}

// try sends a message once, and logs when deliveries begin to fail or to work again.
func (o *outbox) try(ctx context.Context, m message) error {
	err := o.post(ctx, m)
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // the address may hold a secret
	}
	if err != nil && !o.failing {
		o.Log.Warn("events cannot be delivered; they are tried again, and counted in urlshort_events_dropped_total if lost", "error", err)
	} else if err == nil && o.failing {
		o.Log.Info("events are delivered again")
	}
	o.failing = err != nil
	return err
}

// A refusal is an answer which says that sending the same again is of no use.
type refusal struct{ error }

func (o *outbox) post(ctx context.Context, m message) error {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, o.URL, bytes.NewReader(m.body))
	if err != nil {
		return err
	}
	now := strconv.FormatInt(o.Now().Unix(), 10)
	req.Header = http.Header{"Content-Type": {o.contentType}, "User-Agent": {"urlshort"}, "Webhook-Id": {m.id}, "Webhook-Timestamp": {now}}
	if o.Secret != nil {
		mac := hmac.New(sha256.New, o.Secret)
		mac.Write([]byte(m.id + "." + now + "."))
		mac.Write(m.body)
		req.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}

	client := http.Client{Transport: o.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 4<<10) // so that the connection can be used again
	switch err := fmt.Errorf("the receiver answered %d", resp.StatusCode); resp.StatusCode {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return refusal{err}
	default:
		if resp.StatusCode/100 == 2 {
			return nil
		}
		return err
	}
}
