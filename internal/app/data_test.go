package app_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/app"
	"example.com/urlshort/internal/testkit/apitest"
)

// command runs urlshort to its end; a server stops as soon as it has started.
func command(args ...string) (exit int, output string) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	var out bytes.Buffer
	return run(ctx, args, func(string) string { return "" }, app.Env{Stdout: &out, Stderr: &out}), out.String()
}

// useEverything leaves something of each kind on a new server, and returns a
// check that another server has it all.
func useEverything(t *testing.T, s *apitest.Server) (admin *apitest.Server, check func(*apitest.Server)) {
	key := regexp.MustCompile(`this once: (\S+)`).FindStringSubmatch(s.Stdout)[1]
	s = s.As(key)
	const retried = `{"longUrl":"https://example.com/retried"}`
	answer := s.With("Idempotency-Key", "k").Post(retried)
	s.Create(`{"longUrl":"https://example.com/all","alias":"Every-field","title":"Tïtle","tags":["a","b"],"maxHits":5,"reuse":true,
		"notBefore":"2001-01-01T00:00:00Z","expiresAt":"9999-01-01T00:00:00Z","redirectStatus":308,"cacheSeconds":60,"forwardQuery":true}`)
	s.Create(`{"longUrl":"https://example.com/","alias":"deleted"}`)
	clicked, deleted := s.Create("https://example.com/clicked").Code, s.Create("https://example.com/deleted").Code
	for _, code := range []string{clicked, clicked, "Every-field"} {
		s.With("Referer", "https://news.example/").With("User-Agent", "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0").Get("/" + code)
	}
	s.Do(http.MethodPatch, "/api/v1/urls/Every-field", `{"disabled":true}`)
	s.Do(http.MethodDelete, "/api/v1/urls/deleted", "")
	s.Do(http.MethodDelete, "/api/v1/urls/"+deleted, "")
	report := "/api/v1/urls/" + clicked + "/stats?from=" + s.Now().Format("2006-01-02") + "&to=" + s.Now().Format("2006-01-02")
	links, clicks := s.Get("/api/v1/urls").Body, s.Get(report).Body
	require.Contains(t, links, `"disabled":true`)
	require.Contains(t, clicks, `{"name":"news.example","clicks":2}`)

	return s, func(s *apitest.Server) {
		assert.NotContains(t, s.Stdout, "admin key")
		s = s.As(key)
		assert.Equal(t, links, s.Get("/api/v1/urls").Body)
		assert.Equal(t, clicks, s.Get(report).Body)
		s.Get("/deleted").Refused(http.StatusGone, "gone")
		s.Get("/"+deleted).Refused(http.StatusGone, "gone")
		again := s.With("Idempotency-Key", "k").Post(retried)
		assert.Equal(t, answer.Body, again.Body)
		assert.Equal(t, "true", again.Header.Get("Idempotent-Replayed"))
		assert.NotContains(t, links+deleted, s.Create("https://example.com/new").Code)
	}
}

const baseURL = "-base-url=https://sho.rt"

func TestEverythingOutlastsARestart(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	s, check := useEverything(t, apitest.Start(t, run, baseURL, "-data", dir))
	assert.Contains(t, s.Get("/metrics").Body, "urlshort_journal_failing 0")

	exit, output := command("-addr=127.0.0.1:0", "-data", dir)
	assert.Equal(t, 1, exit)
	assert.Contains(t, output, "another urlshort process is using it")

	s.Stop()
	check(apitest.Start(t, run, baseURL, "-data", dir))
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	for name, data := range map[string]string{"of memory": "", "of a directory": t.TempDir()} {
		t.Run(name, func(t *testing.T) {
			s, check := useEverything(t, apitest.Start(t, run, baseURL, "-data", data))
			backup, dir := s.Get("/api/v1/backup").Body, t.TempDir()

			exit, output := command("restore", "-data", dir, apitest.WriteFile(t, backup[:len(backup)-1]))
			assert.Equal(t, 1, exit)
			assert.Contains(t, output, "ends too soon")

			exit, output = command("restore", "-data", dir, apitest.WriteFile(t, backup))
			require.Zero(t, exit, output)
			check(apitest.Start(t, run, baseURL, "-data", dir))
		})
	}
}

func TestDamageStopsTheStartUntilRepair(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := apitest.Start(t, run, "-data", dir)
	lost, kept := s.Create("https://example.com/lost").Code, s.Create("https://example.com/kept").Code
	s.Stop()
	file := filepath.Join(dir, "journal-00000002")
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file, bytes.Replace(content, []byte("/lost"), []byte("/evil"), 1), 0o600))

	exit, output := command("-addr=127.0.0.1:0", "-data", dir)
	assert.Equal(t, 1, exit)
	assert.Regexp(t, `^urlshort: .*journal-00000002 is damaged at offset \d+.*urlshort repair -data .*\n$`, output)

	exit, output = command("repair", "-data", dir)
	require.Zero(t, exit, output)
	assert.Contains(t, output, lost)
	s = apitest.Start(t, run, "-data", dir)
	assert.Equal(t, http.StatusGone, s.Get("/"+lost).Status)
	assert.Equal(t, http.StatusFound, s.Get("/"+kept).Status)

	exit, _ = command("repair")
	assert.Equal(t, 2, exit)
}

// The fixture was written by format version 1, and is never to be written anew.
func TestFirstFormatStillOpens(t *testing.T) {
	t.Parallel()
	const (
		fixture        = "../storage/journal/testdata/v1"
		fixtureKey     = "usk_kst2vuqwo4ytahy5ouvtr64o7i" // its first admin key
		fixtureDeleted = "D72TXywN"                       // a generated key, which only its secret and counter know of
	)
	copied, restored := t.TempDir(), t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(fixture+"/data")))
	exit, output := command("restore", "-data", restored, fixture+"/backup")
	require.Zero(t, exit, output)
	links, err := os.ReadFile(fixture + "/links.json")
	require.NoError(t, err)

	for _, dir := range []string{copied, restored} {
		s := apitest.Start(t, run, baseURL, "-data", dir).As(fixtureKey)
		var want struct{ Items []apitest.Link }
		require.NoError(t, json.Unmarshal(links, &want))
		assert.Equal(t, want, apitest.Decode[struct{ Items []apitest.Link }](s.Get("/api/v1/urls"), http.StatusOK))
		assert.Contains(t, s.Get("/api/v1/urls/clicked/stats?from=2026-01-01&to=2027-12-31").Body, `{"name":"news.example","clicks":3}`)
		s.Get("/deleted").Refused(http.StatusGone, "gone")
		s.Get("/"+fixtureDeleted).Refused(http.StatusGone, "gone")
	}
}

func TestEveryFieldSurvivesARestartAndABackup(t *testing.T) {
	t.Parallel()
	dir, restored := t.TempDir(), t.TempDir()
	srv := apitest.Start(t, run, "-data", dir)
	check := srv.SetEveryField()
	exit, output := command("restore", "-data", restored, apitest.WriteFile(t, srv.Get("/api/v1/backup").Body))
	require.Zero(t, exit, output)
	srv.Stop()

	check(apitest.Start(t, run, "-data", dir))
	check(apitest.Start(t, run, "-data", restored))
}

func TestHistoryAndTheTrashOutlastARestartAndABackup(t *testing.T) {
	t.Parallel()
	dir, restored := t.TempDir(), t.TempDir()
	srv := apitest.Start(t, run, "-data", dir)
	imported := srv.Do(http.MethodPost, "/api/v1/import", strings.Repeat("https://example.com/\n", 50)).Header.Get("Change-Id")
	code := srv.Create("https://example.com/").Code
	srv.With("User-Agent", "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0").Get("/" + code)
	srv.Patch(code, `{"title":"Edited"}`)
	srv.Get("/api/v1/urls/" + code + "/stats")
	srv.Do(http.MethodDelete, "/api/v1/urls/"+code, "")
	history, changes := srv.Get("/api/v1/urls/"+code+"/history").Body, srv.Get("/api/v1/changes").Body
	exit, output := command("restore", "-data", restored, apitest.WriteFile(t, srv.Get("/api/v1/backup").Body))
	require.Zero(t, exit, output)
	srv.Stop()

	for _, dir := range []string{dir, restored} {
		srv := apitest.Start(t, run, "-data", dir)
		assert.Equal(t, history, srv.Get("/api/v1/urls/"+code+"/history").Body)
		assert.Equal(t, changes, srv.Get("/api/v1/changes").Body)
		assert.Contains(t, srv.Do(http.MethodPost, "/api/v1/urls/"+code+"/restore", "").Body, `"hits":1,`)
		assert.Contains(t, srv.Get("/api/v1/urls/"+code+"/stats").Body, `"clicks":1,`)
		assert.Contains(t, srv.Do(http.MethodPost, "/api/v1/changes/"+imported+"/undo", "").Body, `"changed":50,`)
	}
}

func TestWhatIsDeletedForGoodLeavesTheFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	srv := apitest.Start(t, run, "-data", dir)
	srv.Do(http.MethodDelete, "/api/v1/urls/"+srv.Create("https://example.com/a-secret").Code+"?forGood=true", "")
	srv.Stop()

	apitest.Start(t, run, "-data", dir)
	assert.Eventually(t, func() bool {
		files, _ := filepath.Glob(filepath.Join(dir, "*-0*"))
		return !slices.ContainsFunc(files, func(file string) bool {
			content, err := os.ReadFile(file)
			return err != nil || bytes.Contains(content, []byte("a-secret"))
		})
	}, time.Minute, 10*time.Millisecond)
}
