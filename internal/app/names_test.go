package app_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/app"
	"example.com/urlshort/internal/storage/journal"
	"example.com/urlshort/internal/storage/journal/disk"
	"example.com/urlshort/internal/testkit/apitest"
	"example.com/urlshort/internal/testkit/storetest"
	"example.com/urlshort/store"
)

func TestLinksOutlastTheirDomain(t *testing.T) {
	t.Parallel()
	dir, keys := t.TempDir(), apitest.NewKeys(t)
	var log bytes.Buffer
	start := func(flag string) *apitest.Server {
		log.Reset()
		return apitest.Start(t, func(ctx context.Context, args []string, getenv func(string) string, env app.Env) int {
			env.Stderr = &log
			return run(ctx, args, getenv, env)
		}, "-data", dir, "-keys", keys.File, "-base-url", "https://a.example", flag, "b.example").As(keys.Alice).With("Host", "b.example")
	}
	srv := start("-domain")
	srv.Create(`{"url":"https://example.com/","alias":"shop/tea"}`)
	srv.Create(`{"sameAs":"shop/tea","alias":"tea"}`)
	srv.Stop()

	srv = start("-own-host")
	assert.Contains(t, srv.Get("/api/v1/urls").Refused(http.StatusNotFound, "not_found").Detail, "-domain b.example")
	srv = srv.With("Host", "a.example")
	assert.Contains(t, srv.Get("/api/v1/urls").Body, "https://b.example/shop/tea")
	assert.Equal(t, http.StatusOK, srv.Get("/api/v1/urls/tea?domain=b.example").Status)
	srv.Post(`{"url":"https://example.com/","domain":"b.example"}`).Refused(http.StatusBadRequest, "invalid_field")
	srv.Stop()
	assert.Contains(t, log.String(), "domain=b.example")

	srv = start("-domain")
	assert.Equal(t, "https://example.com/", srv.Get("/tea").Header.Get("Location"))
	srv.Do(http.MethodDelete, "/api/v1/urls/shop%2Ftea", "")
	assert.NotContains(t, srv.Get("/api/v1/urls").Body, "tea")
	srv.Stop()

	srv = start("-own-host")
	assert.Equal(t, http.StatusOK, srv.Get("/api/v1/urls").Status)
	srv.Stop()
	assert.NotContains(t, log.String(), "domain=b.example")
}

// A kill during a hand-over or a delete leaves a link written, and its names not.
func TestNamesThatWereLeftBehindAreMendedAtTheStart(t *testing.T) {
	t.Parallel()
	dir, keys := t.TempDir(), apitest.NewKeys(t)
	srv := apitest.Start(t, run, "-data", dir, "-keys", keys.File).As(keys.Alice)
	for _, alias := range []string{"handed", "deleted"} {
		srv.Create(`{"url":"https://example.com/","alias":"` + alias + `"}`)
		srv.Create(`{"sameAs":"` + alias + `","alias":"name-of-` + alias + `"}`)
	}
	srv.Stop()

	data, err := journal.Open(disk.Path(dir), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	all := store.New(store.Options{Journal: data})
	require.NoError(t, data.Load(journal.State{Links: all}))
	_, err = storetest.Edit(all, "handed", func(l *store.Link) { l.Owner = "bob" })
	require.NoError(t, err)
	_, err = storetest.Delete(all, "deleted")
	require.NoError(t, errors.Join(err, data.Close()))

	srv = apitest.Start(t, run, "-data", dir, "-keys", keys.File)
	assert.Contains(t, srv.As(keys.Bob).Get("/api/v1/urls").Body, "name-of-handed")
	assert.JSONEq(t, `{"items":[]}`, srv.As(keys.Alice).Get("/api/v1/urls").Body)
	assert.Contains(t, srv.As(keys.Admin).Get("/metrics").Body, "\nurlshort_links 2\n")
}

func TestANameCostsTheDiskTheSameHoweverManyItsLinkHas(t *testing.T) {
	t.Parallel()
	srv := apitest.Start(t, run, "-data", t.TempDir())
	srv.Create(`{"url":"https://example.com/","alias":"docs"}`)
	metric := func(name string) int {
		n, err := strconv.Atoi(regexp.MustCompile(`\n` + name + ` (\d+)`).FindStringSubmatch(srv.Get("/metrics").Body)[1])
		require.NoError(t, err)
		return n
	}
	file := "code,longUrl,sameAs\n"
	for i := range 1000 {
		file += fmt.Sprintf("%060d/%060d,,docs\n", i, i)
	}
	syncs := metric("urlshort_journal_syncs_total")
	assert.Contains(t, srv.Do(http.MethodPost, "/api/v1/import", file).Body, `"imported":1000,`)
	assert.Less(t, metric("urlshort_data_bytes"), 1<<20)
	assert.Less(t, metric("urlshort_journal_syncs_total")-syncs, 10)
}

func TestTheHandlerLeavesTheRequestAsItWas(t *testing.T) {
	t.Parallel()
	handler, stop, err := apitest.Program().Handler(t.Context(), app.Env{Stderr: t.Output()}, "-base-url", "https://example.com/go", "-public")
	require.NoError(t, err)
	defer func() { assert.NoError(t, stop()) }()
	for path, status := range map[string]int{"/go/healthz": http.StatusOK, "/go": http.StatusOK, "/go/a%2Fb": http.StatusNotFound} {
		request, answer := httptest.NewRequest(http.MethodGet, "https://example.com"+path, nil), httptest.NewRecorder()
		before := *request.URL
		handler.ServeHTTP(answer, request)
		assert.Equal(t, status, answer.Code, path)
		assert.Equal(t, before, *request.URL)
	}
}
