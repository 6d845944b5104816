package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A witness is one client. It keeps what it was answered, across crashes.
type witness struct {
	t       *testing.T
	name    string
	client  *http.Client
	answers *atomic.Int64

	targets map[string]string // by code; empty once deleted
	limited map[string]int    // redirects that each maxHits link has given
	asked   int
	// cutOff is the body of the create, if any, that the crash left unanswered.
	cutOff string
}

const crashMaxHits = 3

// do returns a zero status if the server has gone.
func (w *witness) do(method, url, body, idempotencyKey string) (status int, answer string) {
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	if !assert.NoError(w.t, err) {
		return 0, ""
	}
	if idempotencyKey != "" {
		req.Header.Set("Idempotency-Key", idempotencyKey)
	}
	resp, err := w.client.Do(req)
	if err != nil {
		return 0, ""
	}
	defer resp.Body.Close()
	b, err := io.ReadAll(resp.Body)
	if err != nil {
		return 0, ""
	}
	w.answers.Add(1)
	return resp.StatusCode, string(b)
}

type crashLink struct {
	Code, LongURL string
	Hits          int
}

// create makes a link or, after a crash, asks again for the one that was cut off.
func (w *witness) create(base string) (code string, ok bool) {
	if w.cutOff == "" {
		w.asked++
		// Long targets fill the journal, so that kills meet compactions too.
		w.cutOff = fmt.Sprintf(`{"longUrl":"https://example.com/%s/%d/%s","maxHits":%d}`, w.name, w.asked, strings.Repeat("x", 8000), crashMaxHits)
	}
	status, answer := w.do(http.MethodPost, base+"/api/v1/urls", w.cutOff, fmt.Sprint(w.name, "-", w.asked))
	var link crashLink
	if status == 0 || !assert.Equal(w.t, http.StatusCreated, status, answer) || !assert.NoError(w.t, json.Unmarshal([]byte(answer), &link)) {
		return "", false
	}
	assert.NotContains(w.t, w.targets, link.Code, "a key was issued twice")
	w.targets[link.Code], w.cutOff = link.LongURL, ""
	return link.Code, true
}

// work makes, follows, edits and deletes links until the server has gone.
func (w *witness) work(base string) {
	for {
		code, ok := w.create(base)
		if !ok || !w.exhaust(base, code) {
			return
		}
		method, body, target, want := http.MethodDelete, "", "", http.StatusNoContent
		switch w.asked % 3 {
		case 0:
			continue
		case 1:
			target = "https://example.com/edited/" + code
			method, body, want = http.MethodPatch, `{"longUrl":"`+target+`"}`, http.StatusOK
		}
		status, answer := w.do(method, base+"/api/v1/urls/"+code, body, "")
		if status == 0 {
			w.targets[code] = eitherWay
			return
		}
		assert.Equal(w.t, want, status, answer)
		w.targets[code] = target
	}
}

// eitherWay stands for the target of a link whose edit or deletion was cut off.
const eitherWay = "?"

// exhaust follows a link until it is gone, and reports whether the server still runs.
func (w *witness) exhaust(base, code string) bool {
	for {
		status, _ := w.do(http.MethodGet, base+"/"+code, "", "")
		if status != http.StatusFound {
			return status != 0 && assert.Equal(w.t, http.StatusGone, status)
		}
		w.limited[code]++
		if !assert.LessOrEqual(w.t, w.limited[code], crashMaxHits, "redirects of %s", code) {
			return false
		}
	}
}

func TestNoAnsweredWriteIsLostToSIGKILL(t *testing.T) {
	dir := t.TempDir()
	client := &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 64},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       patience,
	}
	defer client.CloseIdleConnections()
	var answers atomic.Int64
	witnesses := make([]*witness, 16)
	for i := range witnesses {
		witnesses[i] = &witness{t: t, name: fmt.Sprint("w", i), client: client, answers: &answers, targets: map[string]string{}, limited: map[string]int{}}
	}

	for range 20 {
		p := startServer(t, "-data", dir)
		enough := answers.Load() + 200 + rand.Int64N(1200)
		var wg sync.WaitGroup
		for _, w := range witnesses {
			wg.Go(func() { w.work(p.URL) })
		}
		assert.Eventually(t, func() bool { return answers.Load() >= enough }, patience, time.Millisecond)
		p.Kill()
		wg.Wait()
		require.False(t, t.Failed())
	}

	p := startServer(t, "-data", dir)
	stored := map[string]crashLink{}
	for line := range strings.Lines(send(t, http.MethodGet, p.URL+"/api/v1/export?format=jsonl", "").Body) {
		var link crashLink
		require.NoError(t, json.Unmarshal([]byte(line), &link))
		stored[link.Code] = link
	}
	links, cutOff := 0, 0
	for _, w := range witnesses {
		for code, target := range w.targets {
			if target != eitherWay {
				require.Equal(t, target, stored[code].LongURL, code)
			}
			if target != eitherWay && target != "" {
				require.GreaterOrEqual(t, stored[code].Hits, w.limited[code], "hits of %s", code)
			}
			require.True(t, w.exhaust(p.URL, code))
			delete(stored, code)
		}
		if links += len(w.targets); w.cutOff != "" {
			cutOff++
		}
	}
	assert.LessOrEqual(t, len(stored), cutOff, "a create that was retried made a second link")

	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.NotEqual(t, "snapshot-00000002", files[len(files)-1].Name(), "no compaction took place")
	t.Logf("%d answers about %d links", answers.Load(), links)
}

func TestACrashLosesAtMostASecondOfHits(t *testing.T) {
	dir := t.TempDir()
	p := startServer(t, "-data", dir)
	afterACrash := func(path string) string {
		p.Kill()
		p = startServer(t, "-data", dir)
		return send(t, http.MethodGet, p.URL+"/stats"+path, "").Body
	}
	for _, path := range []string{"/first", "/second"} { // a busy machine may stall once for longer
		require.Equal(t, http.StatusCreated, send(t, http.MethodPost, p.URL+"/api/v1/urls", `{"longUrl":"https://example.com/","alias":"`+path[1:]+`"}`).Status)
		for range 10 {
			require.Equal(t, http.StatusFound, send(t, http.MethodGet, p.URL+path, "").Status)
		}
		time.Sleep(time.Second) // the promise is about the clock on the wall
		if strings.Contains(afterACrash(path), `"hits":10,`) {
			assert.Contains(t, afterACrash(path), `"hits":10,`, "none counts twice")
			return
		}
	}
	t.Error("hits that were a second old were lost, twice")
}
