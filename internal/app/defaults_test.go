package app_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/app"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/storage/journal"
	"example.com/urlshort/internal/storage/journal/disk"
	"example.com/urlshort/internal/testkit/apitest"
	"example.com/urlshort/internal/testkit/storetest"
	"example.com/urlshort/store"
)

// startAndStop returns how a server ends that is stopped once it is ready, and all that it said.
func startAndStop(t *testing.T, args ...string) (exit int, output string) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var stdout, stderr bytes.Buffer
	exit = run(ctx, append(args, "-addr", "127.0.0.1:0"), noEnv, app.Env{Stdout: &stdout, Stderr: &stderr, Ready: func(net.Addr, []server.Route) { stop() }})
	return exit, stdout.String() + stderr.String()
}

func TestAFurtherDomainBecomesTheDefaultOnlyByTheWayOut(t *testing.T) {
	dir := t.TempDir()
	from, local := apitest.Start(t, run, "-domain", "b.example").AsFirst(), apitest.Start(t, run, "-data", dir)
	from.Do(http.MethodPost, "/api/v1/import", "code,longUrl,domain,hits\nsale,https://example.com/b,b.example,7\nours,https://example.com/a,,0\n")
	local.Do(http.MethodPost, "/api/v1/import", from.Get("/api/v1/export").Body)
	local.Stop()
	for _, base := range []string{"https://B.example/go", "https://b.example:8443"} {
		exit, output := startAndStop(t, "-data", dir, "-base-url", base, "-domain", "a.example")
		assert.Equal(t, 1, exit)
		assert.Contains(t, output, "-domain b.example")
	}

	former := apitest.Start(t, run, "-data", dir, "-base-url", "https://a.example", "-domain", "b.example")
	admin := former.AsFirst() // which the refused starts have not used up
	file := admin.Get("/api/v1/export?domain=b.example").Body
	assert.Equal(t, http.StatusOK, admin.Do(http.MethodPost, "/api/v1/bulk", `{"filter":{"domain":"b.example"},"delete":true}`).Status)
	key := admin.AddKey(`{"owner":"ops","role":"admin"}`).Secret
	former.Stop()

	moved := apitest.Start(t, run, "-data", dir, "-base-url", "https://b.example").As(key).With("Host", "b.example")
	assert.Contains(t, moved.Do(http.MethodPost, "/api/v1/import", file).Body, `"imported":1`)
	assert.Contains(t, moved.Do(http.MethodPost, "/api/v1/bulk", `{"filter":{"status":"deleted"},"restore":true}`).Body, `"failed":1`)
	assert.EqualValues(t, 7, moved.Hits("sale"))
	assert.Equal(t, "https://example.com/b", moved.Get("/sale").Header.Get("Location"))
	assert.Equal(t, "https://example.com/a", moved.Get("/ours").Header.Get("Location"))
}

func TestStoredKeysEndLocalMode(t *testing.T) {
	dir := t.TempDir()
	srv := apitest.Start(t, run, baseURL, "-data", dir)
	key := srv.AsFirst().AddKey(`{"owner":"ops","role":"admin"}`).Secret
	srv.Stop()

	srv = apitest.Start(t, run, "-data", dir)
	srv.Get("/api/v1/backup").Refused(http.StatusUnauthorized, "unauthorized")
	assert.Equal(t, http.StatusOK, srv.As(key).Get("/api/v1/backup").Status)
}

// ownedBy returns a data directory as a release left it that only ever ran with -keys: links, and no key.
func ownedBy(t *testing.T, owners ...string) string {
	dir := t.TempDir()
	data, err := journal.Open(disk.Path(dir), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	links := store.New(store.Options{Journal: data})
	require.NoError(t, data.Load(journal.State{Links: links}))
	for i, owner := range owners {
		_, err := storetest.Add(links, store.Link{Code: fmt.Sprint("link", i), Kind: store.Alias, Owner: owner, Settings: store.Settings{URL: "https://example.com/"}}, store.Claim{})
		require.NoError(t, err)
	}
	require.NoError(t, data.Close())
	return dir
}

func TestTheOwnersThatAKeyFileLeftEndLocalMode(t *testing.T) {
	dir := ownedBy(t, "admin", "alice", "admin")
	srv := apitest.Start(t, run, "-data", dir)
	srv.Get("/api/v1/backup").Refused(http.StatusUnauthorized, "unauthorized")
	assert.Equal(t, http.StatusNoContent, srv.AsFirst().Do(http.MethodDelete, "/api/v1/urls/link1", "").Status)
	srv.Stop()
	apitest.Start(t, run, "-data", dir).Get("/api/v1/backup").Refused(http.StatusUnauthorized, "unauthorized")
}

func TestOwnersThatLocalModeBringsDoNotEndIt(t *testing.T) {
	dir := ownedBy(t, "admin")
	srv := apitest.Start(t, run, "-data", dir)
	assert.Contains(t, srv.Do(http.MethodPost, "/api/v1/bulk", `{"codes":["link0"],"owner":"bob"}`).Body, `"changed":1`)
	srv.Stop()
	assert.Equal(t, http.StatusOK, apitest.Start(t, run, "-data", dir).Get("/api/v1/backup").Status)
}

func TestAKeyFileEndsTheFirstKeyForGood(t *testing.T) {
	keys, made, neverMade := apitest.NewKeys(t), t.TempDir(), t.TempDir()
	first := apitest.Start(t, run, baseURL, "-data", made)
	first.Stop()
	withFirstKey := func(dir string) int {
		srv := apitest.Start(t, run, "-data", dir)
		defer srv.Stop()
		srv.Stdout = first.Stdout
		return srv.AsFirst().Get("/api/v1/urls").Status
	}
	exit, _ := startAndStop(t, "-data", made, "-keys", keys.File+".mistyped")
	assert.Equal(t, 1, exit)
	assert.Equal(t, http.StatusOK, withFirstKey(made))

	for _, dir := range []string{made, neverMade} {
		_, output := startAndStop(t, "-data", dir, "-keys", keys.File)
		assert.NotContains(t, output, "no admin key")
		_, output = startAndStop(t, baseURL, "-data", dir)
		assert.Contains(t, output, "urlshort key -keys FILE -admin")
		assert.NotContains(t, output, "usk_")
		assert.Equal(t, http.StatusUnauthorized, withFirstKey(dir))
	}
}
