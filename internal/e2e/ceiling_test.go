package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// staysUnder checks the most memory that the process has ever had resident.
func staysUnder(t *testing.T, p *process, ceilingMiB int) {
	t.Helper()
	if runtime.GOOS != "linux" {
		return
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	require.NoError(t, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	_, err = fmt.Sscan(peak, &kib)
	require.NoError(t, err)
	t.Logf("peak: %.1f of %d MiB", float64(kib)/1024, ceilingMiB)
	assert.Less(t, kib, ceilingMiB<<10, "peak resident KiB")
}

func TestAFullServerRefusesLinksAndGoesOn(t *testing.T) {
	const ceilingMiB = 64
	flags := []string{"-max-memory", fmt.Sprint(ceilingMiB, "MiB"), "-data", filepath.Join(t.TempDir(), "data")}
	p, target := startServer(t, flags...), "https://example.com/"+strings.Repeat("x", 8000)
	create := func() reply { return send(t, http.MethodPost, p.URL+"/api/v1/urls", target, "Accept", "text/plain") }

	var codes []string
	r := create()
	for ; r.Status == http.StatusCreated && len(codes) < 10_000; r = create() {
		codes = append(codes, strings.TrimSpace(r.Body[strings.LastIndex(r.Body, "/")+1:]))
	}
	require.Equal(t, http.StatusInsufficientStorage, r.Status)
	require.Greater(t, len(codes), 1500, "links of 8 KB that fit")
	last := "/" + codes[len(codes)-1]
	assert.Equal(t, http.StatusFound, send(t, http.MethodGet, p.URL+last, "").Status)

	for _, code := range codes[:10] {
		require.Equal(t, http.StatusNoContent, send(t, http.MethodDelete, p.URL+"/api/v1/urls/"+code, "").Status)
	}
	assert.Equal(t, http.StatusCreated, create().Status)
	staysUnder(t, p, ceilingMiB)

	require.Zero(t, p.Stop())
	p = startServer(t, flags...)
	assert.Equal(t, http.StatusFound, send(t, http.MethodGet, p.URL+last, "").Status)
	staysUnder(t, p, ceilingMiB)
}

func TestEvenTheSmallestFullServerCanBeReadAndEmptied(t *testing.T) {
	for _, ceilingMiB := range []int{32, 64} {
		p := startServer(t, "-max-memory", fmt.Sprint(ceilingMiB, "MiB"))
		batches := 0
		for ; batches < 1000 && upload(t, p, "", longLinks(fmt.Sprint(batches), 25*ceilingMiB, 400)).Imported > 0; batches++ {
			continue
		}
		for send(t, http.MethodPost, p.URL+"/api/v1/urls", "https://example.com/"+strings.Repeat("x", 8000)).Status == http.StatusCreated {
			continue
		}
		require.Positive(t, batches)
		for _, path := range []string{"/", "/api/v1/urls", "/api/v1/urls?sort=hits", "/api/v1/tags", "/api/v1/stats", "/api/v1/export", "/api/v1/backup"} {
			r := send(t, http.MethodGet, p.URL+path, "")
			assert.Equal(t, http.StatusOK, r.Status, "%s at %d MiB: %.200s", path, ceilingMiB, r.Body)
		}
		emptied := send(t, http.MethodPost, p.URL+"/api/v1/bulk", `{"filter":{"status":"active"},"delete":true}`, "Content-Type", "application/json")
		assert.Regexp(t, `"changed":\d{4,},"failed":0`, emptied.Body)
		assert.EventuallyWithT(t, func(c *assert.CollectT) { // a full server rests for a moment after a refusal
			assert.Equal(c, http.StatusCreated, send(t, http.MethodPost, p.URL+"/api/v1/urls", "https://example.com/").Status)
		}, patience, 100*time.Millisecond)
		staysUnder(t, p, ceilingMiB)
	}
}
