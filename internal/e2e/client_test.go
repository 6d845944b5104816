package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheClientCommandsDoADaysWork(t *testing.T) {
	dir := t.TempDir()
	p := startServer(t, "-base-url", "https://s.example.com/go")
	key := firstKey(t, p)
	client := func(want int, args ...string) (stdout, stderr string) {
		t.Helper()
		var out, errs strings.Builder
		cmd := command(args...)
		cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, "URLSHORT_SERVER="+p.URL+"/go/", "URLSHORT_API_KEY="+key), &out, &errs
		_ = cmd.Run()
		require.Equal(t, want, cmd.ProcessState.ExitCode(), "%s%s", &out, &errs)
		return out.String(), errs.String()
	}

	out, _ := client(0, "shorten", "https://example.com/a+b?c=%2F&d", "-alias", "first", "-tag", "mine")
	assert.Equal(t, "https://s.example.com/go/first\n", out)
	_, refusal := client(1, "shorten", "-alias", "first", "https://example.com/")
	assert.Contains(t, refusal, "taken")

	rows := "code,longUrl\nbad,nonsense\n"
	for i := range 450 {
		rows += fmt.Sprintf("row%d,https://example.com/%d\n", i, i)
	}
	file := filepath.Join(dir, "links.csv")
	require.NoError(t, os.WriteFile(file, []byte(rows), 0o600))
	out, _ = client(1, "import", file, "-dry-run")
	assert.Contains(t, out, "450 would be imported")
	out, _ = client(1, "import", "-owner", "sales", file)
	assert.Contains(t, out, "Line 2 failed: ")
	assert.Contains(t, out, "450 imported, 0 skipped, 1 failed.")

	out, _ = client(0, "list", "-tag", "mine")
	assert.Equal(t, "SHORT URL                       HITS  STATUS  TARGET\nhttps://s.example.com/go/first  0     active  https://example.com/a+b?c=%2F&d\n", out)
	out, _ = client(0, "list", "-limit", "201")
	assert.Equal(t, 202, strings.Count(out, "\n"))
	out, _ = client(0, "list", "-json")
	codes := map[string]bool{}
	for line := range strings.Lines(out) {
		var l struct{ Code string }
		require.NoError(t, json.Unmarshal([]byte(line), &l))
		codes[l.Code] = true
	}
	assert.Len(t, codes, 451)

	client(0, "backup", filepath.Join(dir, "backup"))
	client(0, "restore", "-data", filepath.Join(dir, "data"), filepath.Join(dir, "backup"))
	assert.Equal(t, http.StatusFound, send(t, http.MethodGet, startServer(t, "-data", filepath.Join(dir, "data")).URL+"/row449", "").Status)

	key = ""
	_, refusal = client(1, "import", file)
	assert.Contains(t, refusal, "URLSHORT_API_KEY")
}

func TestAnInterruptEndsACommandAndLeavesNoDraft(t *testing.T) {
	arrived := make(chan struct{})
	stalled := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = r.Body.Read(make([]byte, 1))
		arrived <- struct{}{}
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer stalled.Close()
	dir := t.TempDir()
	for _, args := range [][]string{{"import", "-"}, {"backup", filepath.Join(dir, "backup")}} {
		cmd := command(append(args, "-server", stalled.URL)...)
		typing, err := cmd.StdinPipe() // it stays open, as a terminal does
		require.NoError(t, err)
		_, _ = io.WriteString(typing, "https://example.com/\n")
		require.NoError(t, cmd.Start())
		<-arrived
		require.NoError(t, cmd.Process.Signal(syscall.SIGTERM)) // a background job may pass SIGINT on as ignored
		kill := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
		assert.Error(t, cmd.Wait())
		assert.True(t, kill.Stop(), "%s went on after the interrupt", args[0])
	}
	left, _ := os.ReadDir(dir)
	assert.Empty(t, left)
}

func TestAPageOfAnotherOriginMayCallTheAPIWithAKeyAlone(t *testing.T) {
	site := func() string {
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html><title>App</title>") }))
		t.Cleanup(s.Close)
		return s.URL
	}
	allowed, other := site(), site()
	keys := filepath.Join(t.TempDir(), "keys")
	key := addKey(t, keys, "app")
	p := startServer(t, "-cors", allowed, "-keys", keys)
	b := startBrowser(t, p)
	fetch := func(path, options string) string {
		result := evaluate[string](b, fmt.Sprintf(`{
			const headers = {Authorization: "Bearer %s", "Content-Type": "application/json"};
			fetch(%q, {%s}).then(r => r.status + " " + (r.headers.get("Idempotent-Replayed") ?? ""), () => "blocked")}`, key, p.URL+path, options))
		if result == "blocked" {
			b.expected = append(b.expected, "CORS policy", "ERR_FAILED")
		} else if result >= "400" {
			b.expected = append(b.expected, "responded with a status of 4")
		}
		return strings.TrimSpace(result)
	}

	b.load(http.StatusOK, chromedp.Navigate(allowed))
	const create = `method: "POST", headers: {...headers, "Idempotency-Key": "a"}, body: '{"longUrl":"https://example.com/","customAlias":"app"}'`
	assert.Equal(t, "201", fetch("/api/v1/urls", create))
	assert.Regexp(t, "^20. true$", fetch("/api/v1/urls", create), "our own headers can be read")
	assert.Equal(t, "200", fetch("/api/v1/urls/app", `method: "PATCH", headers, body: '{"title":"App"}'`))
	assert.Equal(t, "200", fetch("/stats/app", "headers"))
	assert.Equal(t, "200", fetch("/yourls-api.php", fmt.Sprintf(`method: "POST", body: new URLSearchParams({signature: %q, action: "db-stats", format: "json"})`, key)))
	assert.Equal(t, "401", fetch("/api/v1/urls", ""), "a refusal can be read")
	assert.Equal(t, "blocked", fetch("/api/v1/urls", `headers, credentials: "include"`))
	assert.Equal(t, "blocked", fetch("/", ""), "the web page is not shared")

	b.load(http.StatusOK, chromedp.Navigate(other))
	assert.Equal(t, "blocked", fetch("/api/v1/urls/app", `method: "DELETE", headers`))
	assert.Equal(t, http.StatusFound, send(t, http.MethodGet, p.URL+"/app", "").Status)
}
