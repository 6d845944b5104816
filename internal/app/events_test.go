package app_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/testkit/apitest"
)

func TestEventsWaitInTheDataDirectory(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	bodies := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
	}))
	defer receiver.Close()
	dir := t.TempDir()
	args := []string{"-data", dir, "-webhook", receiver.URL, "-click-stream", receiver.URL, "-webhook-secret", "whsec_" + strings.Repeat("MDEy", 8)}

	s := apitest.Start(t, run, args...)
	s.Create(`{"url":"https://example.com/","alias":"x"}`)
	assert.Contains(t, s.Get("/metrics").Body, "urlshort_events_waiting 1\n")
	s.Get("/x")
	s.Stop()
	file := filepath.Join(dir, "events", "webhook.db")
	info, err := os.Stat(file)
	require.NoError(t, err)
	if runtime.GOOS != "windows" {
		assert.EqualValues(t, 0o600, info.Mode())
	}
	exit, output := command("repair", "-data", dir)
	assert.Zero(t, exit, output)

	up.Store(true)
	apitest.Start(t, run, args...).Stop()
	require.Len(t, bodies, 2)
	both := <-bodies + <-bodies
	assert.Contains(t, both, `"type":"link.created"`)
	assert.Contains(t, both, `"bot":`)

	// One queue is damaged, and the other cannot be opened.
	stream := filepath.Join(dir, "events", "click-stream.db")
	require.NoError(t, errors.Join(os.WriteFile(file, []byte("damaged"), 0o600), os.Remove(stream), os.Mkdir(stream, 0o700)))
	s = apitest.Start(t, run, args...)
	s.Create(`{"url":"https://example.com/"}`)
	assert.Equal(t, http.StatusFound, s.Get("/x").Status)
	s.Stop()
	assert.Len(t, bodies, 2)
	assert.FileExists(t, file+".damaged")
	assert.DirExists(t, stream, "only damage is set aside")
}

// The events of each change here are more than this server has memory for.
// It runs alone, since a server counts the whole process's heap as its own.
func TestAChangeOfManyLinksAndAStopLoseNoEvent(t *testing.T) {
	const links = 600
	var updated, deleted atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); {
		case strings.Contains(string(body), "link.updated"):
			updated.Add(1)
		case strings.Contains(string(body), "link.deleted"):
			deleted.Add(1)
		}
	}))
	defer receiver.Close()
	s := apitest.Start(t, run, "-max-memory", "96MiB", "-webhook", receiver.URL, "-webhook-secret", "whsec_"+strings.Repeat("MDEy", 8))
	for _, letter := range []string{"a", "b"} {
		var file []byte
		for i := range links {
			file = fmt.Appendf(file, `{"code":"link%d","longUrl":"https://example.com/%s"}`+"\n", i, strings.Repeat(letter, 4000))
		}
		s.Do(http.MethodPost, "/api/v1/import?update=true", string(file))
	}
	s.Do(http.MethodPost, "/api/v1/bulk", `{"filter":{"status":"active"},"delete":true}`)
	s.Stop()
	assert.EqualValues(t, links, updated.Load())
	assert.EqualValues(t, links, deleted.Load())
}
