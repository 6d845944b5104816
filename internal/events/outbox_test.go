package events

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/urlshort/internal/clicks"
)

// A receiver is a transport in memory, so that a synctest bubble's clock drives the pauses.
type receiver struct {
	status  atomic.Int64 // 0 never answers
	dropped atomic.Int64

	mu       sync.Mutex
	ids      map[string]string // by body
	accepted []string
	tries    int
}

func (r *receiver) RoundTrip(req *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(req.Body)
	status := int(r.status.Load())
	if status == 0 {
		<-req.Context().Done()
		return nil, req.Context().Err()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if id := req.Header.Get("Webhook-Id"); r.ids[string(body)] == "" {
		r.ids[string(body)] = id
	} else if r.ids[string(body)] != id {
		body = []byte("under another id")
	}
	if r.tries++; status == http.StatusOK {
		r.accepted = append(r.accepted, string(body))
	}
	return &http.Response{StatusCode: status, Body: http.NoBody, Header: http.Header{"Location": {"/moved"}}}, nil
}

func (r *receiver) seen() (accepted []string, tries int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.accepted, r.tries
}

func newReceiver(status int64, maxBytes int) (*receiver, Options) {
	r := &receiver{ids: map[string]string{}}
	r.status.Store(status)
	return r, Options{
		URL: "http://localhost/", MaxBytes: maxBytes, Now: time.Now, Log: slog.New(slog.DiscardHandler), Transport: r,
		Dropped: func(n int) { r.dropped.Add(int64(n)) },
	}
}

func start(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

func TestAReceiverThatComesBackGetsWhatWasKeptUnderTheSameIDs(t *testing.T) {
	for _, status := range []int64{0, http.StatusInternalServerError, http.StatusTemporaryRedirect} {
		synctest.Test(t, func(t *testing.T) {
			r, opts := newReceiver(status, 3*(messageOverhead+1))
			o := newOutbox(opts, "")
			defer start(o.Run)()
			for _, body := range []byte("abcde") {
				o.add([]byte{body}, 1)
			}
			time.Sleep(time.Minute)
			_, tries := r.seen()
			assert.Less(t, tries, 10, "the pauses grow, and no redirect is followed")

			r.status.Store(http.StatusOK)
			time.Sleep(tryTimeout + longestPause)
			accepted, _ := r.seen()
			assert.Equal(t, []string{"a", "b", "c"}, accepted)
			assert.EqualValues(t, 2, r.dropped.Load())
		})
	}
}

func TestAMessageThatNeverGetsThroughIsGivenUp(t *testing.T) {
	for status, within := range map[int64]time.Duration{http.StatusBadRequest: 2 * time.Second, http.StatusInternalServerError: 11 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			r, opts := newReceiver(status, 1<<20)
			o := newOutbox(opts, "")
			defer start(o.Run)()
			o.add([]byte("a"), 7)
			time.Sleep(within)
			assert.EqualValues(t, 7, r.dropped.Load())
		})
	}
}

func TestShutdownTriesOnceMoreAndBriefly(t *testing.T) {
	for status, dropped := range map[int64]int64{http.StatusOK: 0, 0: 3} {
		synctest.Test(t, func(t *testing.T) {
			r, opts := newReceiver(http.StatusBadGateway, 1<<20)
			s := NewStream(opts)
			stop := start(s.Run)
			s.Add(make([]clicks.Click, 2))
			time.Sleep(30 * time.Second)
			s.Add(make([]clicks.Click, 1))

			r.status.Store(status)
			began := time.Now()
			stop()
			assert.LessOrEqual(t, time.Since(began), lastChance)
			assert.Equal(t, dropped, r.dropped.Load())
			accepted, _ := r.seen()
			assert.EqualValues(t, 3-dropped, strings.Count(strings.Join(accepted, ""), "\n"))
		})
	}
}
