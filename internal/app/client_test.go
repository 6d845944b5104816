package app_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/app/client"
)

// These tests have servers that misbehave. Those with the real one are in internal/e2e.
func runClient(handle http.HandlerFunc, args ...string) (code int, stdout, stderr string) {
	server := httptest.NewServer(handle)
	defer server.Close()
	var out, errs strings.Builder
	env := map[string]string{"URLSHORT_SERVER": server.URL, "URLSHORT_ADDR": server.Listener.Addr().String()}
	code = client.Commands()[args[0]](args[1:], func(name string) string { return env[name] }, &out, &errs)
	return code, out.String(), errs.String()
}

func answer(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestNoCommandTakesAnotherServersAnswerForSuccess(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	require.NoError(t, os.WriteFile(file, []byte("earlier"), 0o600))
	for name, handle := range map[string]http.HandlerFunc{
		"a sign-in page": answer(200, "<html>"),
		"other JSON":     answer(200, "{}"),
		"a proxy's 502":  answer(502, "<html>"),
		"a redirect":     answer(302, "", "Location", "/elsewhere"),
		"cut short":      answer(200, `{"items":[`, "Content-Length", "1000", "Content-Type", "application/octet-stream"),
	} {
		for _, args := range [][]string{{"shorten", "https://example.com/"}, {"list"}, {"import", file}, {"backup", file}} {
			code, stdout, stderr := runClient(handle, args...)
			assert.Equal(t, 1, code, name, args)
			assert.Empty(t, stdout, name, args)
			assert.Contains(t, stderr, "urlshort "+args[0]+": ", name)
		}
	}
	kept, _ := os.ReadFile(file)
	assert.Equal(t, "earlier", string(kept))
	entries, _ := os.ReadDir(dir)
	assert.Len(t, entries, 1, "no draft is left")
}

func TestAnImportShowsWhatWasReadAndTakesFlagsAfterTheFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, []byte("rows"), 0o600))
	code, stdout, stderr := runClient(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "dateOrder=dmy&dryRun=true&keepFolder=true", r.URL.RawQuery)
		answer(200, `{"imported":1,"failed":2,"errors":[{"line":3,"detail":"Bad\u001b[2J."}],"warnings":[{"detail":"Mind it."}],
			"read":{"format":"csv","charset":"utf-8","columns":{"longUrl":"Dest"},"ignored":["Opens"],"sample":[{"code":"a","longUrl":"https://example.com/"}]}}`)(w, r)
	}, "import", "-keep-folder", file, "-dry-run", "-date-order", "dmy")
	assert.Equal(t, 1, code)
	assert.Equal(t, `Read as csv, in utf-8.
  longUrl comes from the column "Dest"
  the column "Opens" is ignored
The first links:
  a → https://example.com/
Warning: Mind it.
Line 3 failed: Bad [2J.
Not shown: 1 more that failed.
Dry run: 1 would be imported, 0 skipped, 2 failed. Nothing was changed.
`, stdout)
	assert.Equal(t, "Sent 4 bytes; waiting for the server.\nurlshort import: 2 of the rows failed\n", stderr)
}

func TestATableKeepsItsColumnsFromPageToPage(t *testing.T) {
	_, stdout, _ := runClient(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("cursor") {
			fmt.Fprint(w, `{"items":[{"shortUrl":"s/a-longer-one","hits":7,"status":"expired","longUrl":"b"}]}`)
		} else {
			fmt.Fprint(w, `{"items":[{"shortUrl":"s/a","status":"active","longUrl":"a"}],"next":"2"}`)
		}
	}, "list")
	assert.Equal(t, `SHORT URL       HITS  STATUS   TARGET
s/a             0     active   a
s/a-longer-one  7     expired  b
`, stdout)
}

func TestAListDropsNoFilterInSilence(t *testing.T) {
	code, _, stderr := runClient(answer(200, `{"items":[]}`), "list", "-tag", "a", "-tag", "b")
	assert.Equal(t, 1, code)
	assert.Contains(t, stderr, "give -tag only once")
}

func TestBadArgumentsSendNothing(t *testing.T) {
	for _, args := range [][]string{{"shorten"}, {"shorten", "a", "b"}, {"list", "-x"}, {"list", "-server", "s.example.com"}, {"health", "x"}} {
		code, _, _ := runClient(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }, args...)
		assert.Equal(t, 2, code, args)
	}
}

func TestHealthFollowsTheStatus(t *testing.T) {
	for status, want := range map[int]int{200: 0, 503: 1} {
		code, _, _ := runClient(answer(status, ""), "health")
		assert.Equal(t, want, code)
	}
}
