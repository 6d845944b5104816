package main

import (
	"bytes"
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/urlshort/internal/app"
	"example.com/urlshort/internal/testkit/apitest"
)

func TestLinksOutlastTheirDomain(t *testing.T) {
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
	assert.Equal(t, http.StatusNotFound, srv.Get("/tea").Status)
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

	start("-own-host").Stop()
	assert.NotContains(t, log.String(), "domain=b.example")
}
