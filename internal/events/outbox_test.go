package events

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/clicks"
	"example.com/urlshort/internal/features/steady"
)

// Two statuses that are no answer.
const hangs, unreachable = 0, -1

// A receiver is a transport in memory, so that a synctest bubble's clock drives the pauses.
type receiver struct {
	dropped atomic.Int64

	mu         sync.Mutex
	status     func(body string) int
	takes      time.Duration
	retryAfter string
	ids        map[string]string // by body
	accepted   []string
	tries      int
	log        bytes.Buffer
}

func newReceiver(status int) *receiver {
	r := &receiver{ids: map[string]string{}}
	r.answer(status)
	return r
}

func (r *receiver) answer(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = func(string) int { return status }
}

func (r *receiver) RoundTrip(req *http.Request) (*http.Response, error) {
	raw, _ := io.ReadAll(req.Body)
	body := string(raw)
	r.mu.Lock()
	r.tries++
	status, takes := r.status(body), r.takes
	r.mu.Unlock()
	if status == hangs {
		takes = time.Hour
	}
	steady.Sleep(req.Context(), takes)
	if err := req.Context().Err(); err != nil {
		return nil, err
	} else if status == unreachable {
		return nil, errors.New("connection refused")
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if id := req.Header.Get("Webhook-Id"); r.ids[body] == "" {
		r.ids[body] = id
	} else if r.ids[body] != id {
		body = "under another id"
	}
	if status == http.StatusOK {
		r.accepted = append(r.accepted, body)
	}
	return &http.Response{StatusCode: status, Body: http.NoBody, Header: http.Header{"Location": {"/moved"}, "Retry-After": {r.retryAfter}}}, nil
}

func (r *receiver) seen() (accepted []string, tries int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.accepted), r.tries
}

func (r *receiver) options() Options {
	return Options{
		URL: "http://localhost/secret", MaxBytes: 1 << 20, Now: time.Now, Steady: time.Now, Log: slog.New(slog.NewTextHandler(&r.log, nil)), Transport: r,
		Dropped: func(n int) { r.dropped.Add(int64(n)) },
	}
}

// outbox returns one that holds these bodies, and is not running yet.
func (r *receiver) outbox(bodies ...string) *Outbox {
	o := newOutbox(r.options(), "", 256)
	for _, body := range bodies {
		o.add([]byte(body))
	}
	return o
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

// ages makes an outbox's messages as old as d, which is quicker than to tick through it.
func ages(o *Outbox, d time.Duration) { o.Steady = func() time.Time { return time.Now().Add(d) } }

func TestAReceiverThatWasAwayGetsAllInOrderUnderTheSameIDs(t *testing.T) {
	for _, status := range []int{hangs, unreachable, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout} {
		synctest.Test(t, func(t *testing.T) {
			r := newReceiver(status)
			o := r.outbox("a", "b", "c")
			ages(o, keepFor-time.Hour)
			stop := start(o.Run)
			time.Sleep(5 * time.Minute)
			_, tries := r.seen()
			assert.Less(t, tries, 50, "the pauses grow")
			assert.Equal(t, 3, o.Waiting())

			r.answer(http.StatusOK)
			time.Sleep(2 * time.Minute)
			accepted, _ := r.seen()
			assert.Equal(t, []string{"a", "b", "c"}, accepted)
			assert.Zero(t, o.Waiting())
			stop()
			assert.Zero(t, r.dropped.Load())
			assert.Regexp(t, `^.*tried again.*\n.*takes events again"\n$`, r.log.String())
			assert.NotContains(t, r.log.String(), "secret")
		})
	}
}

func TestASlowReceiverGetsAnEventOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReceiver(http.StatusOK)
		r.takes = 29 * time.Second
		defer start(r.outbox("a").Run)()
		time.Sleep(2 * time.Minute)
		accepted, tries := r.seen()
		assert.Equal(t, []string{"a"}, accepted)
		assert.Equal(t, 1, tries)
	})
}

func TestRetryAfterIsHeeded(t *testing.T) {
	for _, header := range []string{"120", "Sat, 01 Jan 2000 00:02:00 GMT"} { // when a bubble's clock starts
		synctest.Test(t, func(t *testing.T) {
			r := newReceiver(http.StatusInternalServerError)
			r.retryAfter = header
			defer start(r.outbox("a", "b").Run)()
			time.Sleep(119 * time.Second)
			_, tries := r.seen()
			assert.Equal(t, 1, tries)
			r.answer(http.StatusOK)
			time.Sleep(2 * time.Second)
			accepted, _ := r.seen()
			assert.Equal(t, []string{"a", "b"}, accepted)
		})
	}
}

func TestRefusedMessagesStepAsideAndAreTriedLater(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusNotFound, http.StatusInternalServerError, http.StatusTemporaryRedirect} {
		synctest.Test(t, func(t *testing.T) {
			r := newReceiver(http.StatusOK)
			r.status = func(body string) int {
				if strings.HasPrefix(body, "bad") {
					return status
				}
				return http.StatusOK
			}
			defer start(r.outbox("bad1", "bad2", "bad3", "a", "b").Run)()
			time.Sleep(3 * time.Second)
			accepted, _ := r.seen()
			assert.Equal(t, []string{"a", "b"}, accepted)
			time.Sleep(5 * time.Minute)
			_, tries := r.seen()
			assert.Less(t, tries, 40, "the delays grow")

			r.answer(http.StatusOK)
			time.Sleep(6 * time.Minute)
			accepted, _ = r.seen()
			assert.ElementsMatch(t, []string{"a", "b", "bad1", "bad2", "bad3"}, accepted)
			assert.Zero(t, r.dropped.Load())
		})
	}
}

func TestOneRefusalAfterAnOutageDropsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReceiver(http.StatusOK)
		r.status = func(string) int { return []int{503, 503, 400, 200}[min(r.tries, 4)-1] }
		defer start(r.outbox("a").Run)()
		time.Sleep(time.Minute)
		accepted, _ := r.seen()
		assert.Equal(t, []string{"a"}, accepted)
	})
}

func TestEveryDropIsCountedAndLogged(t *testing.T) {
	const twoClicks = "1\n2\n"
	for name, c := range map[string]struct {
		status, limit int
		age           time.Duration
		want          string
	}{
		"gone":            {http.StatusGone, 1 << 20, 0, "answered 410"},
		"away for long":   {unreachable, 1 << 20, keepFor, "in 3 days"},
		"always refused":  {http.StatusBadRequest, 1 << 20, keepFor, "in 3 days"},
		"full":            {http.StatusOK, 0, 0, "queue is full"},
		"away until stop": {unreachable, 1 << 20, 0, "server stopped"},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newReceiver(c.status)
			o := r.outbox()
			o.limit = c.limit
			ages(o, c.age)
			o.add([]byte("a"))
			o.add([]byte(twoClicks))
			stop := start(o.Run)
			time.Sleep(time.Minute)
			stop()
			assert.EqualValues(t, 3, r.dropped.Load(), name)
			assert.Regexp(t, `were dropped" events=3 because=.*`+c.want, r.log.String(), name)
			assert.NotContains(t, r.log.String(), "takes events again", name)
		})
	}
}

func TestAWorkingReceiverGetsEvenOldEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReceiver(http.StatusOK)
		o := r.outbox("a")
		ages(o, 2*keepFor)
		start(o.Run)()
		assert.Equal(t, []string{"a"}, r.accepted)
	})
}

// bulk adds ten times what memory may hold, as a bulk change does.
func bulk(t *testing.T, o *Outbox) (bodies []string) {
	for i := range 5000 {
		if i%100 == 0 {
			o.Pace(t.Context())
		}
		bodies = append(bodies, fmt.Sprintf("%2000d", i))
		o.add([]byte(bodies[i]))
	}
	return bodies
}

func TestABulkChangeKeepsPaceWithAWorkingReceiver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReceiver(http.StatusOK)
		r.takes = 10 * time.Millisecond
		r.status = func(string) int {
			if r.tries%1000 == 0 {
				return http.StatusServiceUnavailable
			}
			return http.StatusOK
		}
		o := r.outbox()
		stop := start(o.Run)
		sent := bulk(t, o)
		stop()
		assert.Zero(t, r.dropped.Load())
		assert.True(t, slices.Equal(sent, r.accepted), "all, once and in order")
	})
}

func TestABulkChangeDoesNotWaitForAReceiverThatIsDown(t *testing.T) {
	for status, noticed := range map[int]time.Duration{unreachable: 3 * time.Second, http.StatusInternalServerError: 3 * time.Second, hangs: tryTimeout + time.Second} {
		synctest.Test(t, func(t *testing.T) {
			o := newReceiver(status).outbox()
			defer start(o.Run)()
			for _, most := range []time.Duration{noticed, 0} {
				began := time.Now()
				bulk(t, o)
				assert.LessOrEqual(t, time.Since(began), most)
			}
		})
	}
}

func TestAStopSendsTheLastClicks(t *testing.T) {
	for status, dropped := range map[int]int64{http.StatusOK: 0, hangs: 3} {
		synctest.Test(t, func(t *testing.T) {
			r := newReceiver(http.StatusBadGateway)
			s := NewStream(r.options())
			stop := start(s.Run)
			s.Add(make([]clicks.Click, 2))
			time.Sleep(30 * time.Second)
			s.Add(make([]clicks.Click, 1))

			r.answer(status)
			began := time.Now()
			stop()
			assert.LessOrEqual(t, time.Since(began), briefChance)
			assert.Equal(t, dropped, r.dropped.Load())
			assert.EqualValues(t, 3-dropped, strings.Count(strings.Join(r.accepted, ""), "\n"))
			if dropped == 0 {
				assert.Contains(t, r.accepted[1], s.origin+`-3"`, "ids go on from batch to batch")
			}
		})
	}
}

func TestEventsInAFileOutlastTheProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "events", "queue")
		r := newReceiver(http.StatusServiceUnavailable)
		run := func(path string, bodies ...string) (o *Outbox, stop func()) {
			queue, err := OpenFile(path, slog.Default())
			require.NoError(t, err)
			o = r.outbox(bodies...)
			o.Keep(queue, 1<<20)
			stop = start(o.Run)
			time.Sleep(time.Second)
			return o, stop
		}
		o, stop := run(path, "a", "b")
		atAKill, err := os.ReadFile(path)
		require.NoError(t, err)
		o.add([]byte("c"))
		stop()
		o, stop = run(path)
		assert.Equal(t, 3, o.Waiting())
		stop()

		r.answer(http.StatusOK)
		_, stop = run(path, "d")
		stop()
		_, stop = run(path)
		stop()
		assert.Equal(t, []string{"a", "b", "c", "d"}, r.accepted)

		require.NoError(t, os.WriteFile(path, append(atAKill, "a torn tail"...), 0o600))
		_, stop = run(path)
		stop()
		assert.Equal(t, []string{"a", "b"}, r.accepted[4:])
		assert.Zero(t, r.dropped.Load())
	})
}

func TestADamagedFileIsSetAside(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a file that is mapped cannot be renamed")
	}
	dir := t.TempDir()
	queue, err := OpenFile(filepath.Join(dir, "sound"), slog.Default())
	require.NoError(t, err)
	_, err = queue.Update(nil, []Message{{"k", make([]byte, 1<<20)}})
	require.NoError(t, errors.Join(err, queue.Close()))
	sound, err := os.ReadFile(filepath.Join(dir, "sound"))
	require.NoError(t, err)
	heads := sound[:2*os.Getpagesize()]
	for name, data := range map[string][]byte{"text": []byte("text"), "cut": heads, "zeroed": slices.Concat(heads, make([]byte, len(sound)))} {
		var log bytes.Buffer
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, data, 0o600))
		queue, err := OpenFile(path, slog.New(slog.NewTextHandler(&log, nil)))
		require.NoError(t, err, name)
		size, err := queue.Update(nil, []Message{{"k", []byte("a")}})
		require.NoError(t, errors.Join(err, queue.Close()), name)
		assert.Equal(t, 1, size.Events, name)
		assert.FileExists(t, path+".damaged")
		assert.Contains(t, log.String(), path+".damaged")
	}
}

func TestAFileThatIsCutWhileInUseIsAnError(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a file that is mapped cannot be cut")
	}
	path := filepath.Join(t.TempDir(), "queue")
	queue, err := OpenFile(path, slog.Default())
	require.NoError(t, err)
	require.NoError(t, os.Truncate(path, 0))
	_, dueErr := queue.Due(time.Now(), 1)
	_, updateErr := queue.Update(nil, []Message{{"k", []byte("a")}})
	for _, err := range []error{dueErr, updateErr, queue.Close()} {
		assert.ErrorContains(t, err, "damaged")
	}
}

// A brokenQueue fails every update while it is told to, as on a full disk.
type brokenQueue struct {
	Queue
	broken atomic.Bool
}

func (q *brokenQueue) Update(remove, add []Message) (Size, error) {
	if q.broken.Load() && len(remove)+len(add) > 0 {
		return Size{}, errors.New("no space left")
	}
	return q.Queue.Update(remove, add)
}

func keepInBrokenQueue(t *testing.T, o *Outbox) *atomic.Bool {
	file, err := OpenFile(filepath.Join(t.TempDir(), "queue"), slog.Default())
	require.NoError(t, err)
	queue := &brokenQueue{Queue: file}
	o.Keep(queue, 1<<30)
	return &queue.broken
}

func TestAQueueThatFailsForAWhileHoldsUpLosesAndRepeatsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReceiver(http.StatusOK)
		r.takes = time.Second
		o := r.outbox("a")
		broken := keepInBrokenQueue(t, o)
		stop := start(o.Run)
		time.Sleep(time.Second / 2) // the queue cannot be told that this one has arrived
		broken.Store(true)
		o.add([]byte("b"))
		time.Sleep(time.Minute)
		accepted, _ := r.seen()
		assert.Equal(t, []string{"a", "b"}, accepted)

		o.add([]byte("c"))
		time.Sleep(time.Second / 2) // this one goes into the queue during its try
		broken.Store(false)
		o.add([]byte("d"))
		time.Sleep(time.Minute)
		assert.Zero(t, o.Waiting())
		stop()
		assert.Equal(t, []string{"a", "b", "c", "d"}, r.accepted)
		assert.Contains(t, r.log.String(), "no space left")
	})
}

func TestABulkChangeLosesNothingToAQueueThatFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReceiver(http.StatusOK)
		r.takes = 10 * time.Millisecond
		o := r.outbox()
		keepInBrokenQueue(t, o).Store(true)
		stop := start(o.Run)
		sent := bulk(t, o)
		time.Sleep(time.Minute)
		stop()
		assert.True(t, slices.Equal(sent, r.accepted), "all, once and in order")
	})
}

func FuzzKeysAndRetryAfter(f *testing.F) {
	f.Add("120", int64(1))
	f.Add("Sat, 01 Jan 2000 00:02:00 GMT", int64(0))
	f.Fuzz(func(t *testing.T, text string, nanos int64) {
		retryAfter(text)
		Message{Key: text}.parse()
		created, id := newMessage(time.Now(), time.Unix(0, nanos), "msg_1", nil).parse()
		assert.Equal(t, nanos, created.UnixNano())
		assert.Equal(t, "msg_1", id)
	})
}
