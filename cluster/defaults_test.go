package main

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/urlshort/cluster/internal/valkeytest"
	"example.com/urlshort/internal/testkit/apitest"
)

func TestANodeThatLacksADomainNeverServesAnothersLinksThere(t *testing.T) {
	main, keys := nodeOf(valkeytest.Start(t).URL(), "us:"), apitest.NewKeys(t)
	start := func(args ...string) *apitest.Server {
		return apitest.Start(t, main, append(args, "-keys", keys.File, "-base-url", "https://a.example")...).As(keys.Alice).With("Host", "b.example")
	}
	knowing, running := start("-domain", "b.example"), []*apitest.Server{start(), start("-redirect-only")}
	knowing.Create(`{"url":"https://example.com/a","alias":"sale","domain":"a.example"}`)
	knowing.Create(`{"url":"https://example.com/b","alias":"sale"}`)
	start("-redirect-only").Get("/sale").Refused(http.StatusNotFound, "not_found")
	for _, node := range running {
		soon(t, "the node learns of the domain", func() bool { return node.Get("/sale").Status == http.StatusNotFound })
		assert.Equal(t, "https://example.com/a", node.With("Host", "a.example").Get("/sale").Header.Get("Location"))
	}
}

func TestTheOwnersThatAKeyFileLeftEndLocalMode(t *testing.T) {
	valkey := valkeytest.Start(t)
	main, keys := nodeOf(valkey.URL(), "us:"), apitest.NewKeys(t)
	node := apitest.Start(t, main, "-keys", keys.File)
	node.As(keys.Alice).Create("https://example.com/")
	node.Stop()
	db := valkeytest.Open(t, valkey.URL(), "us:")
	for _, kind := range []string{"named:keys", "named:first-key"} { // which the releases did not write
		assert.Equal(t, "1", valkey.Do("DEL", db.Spread(kind)))
	}
	apitest.Start(t, main).Get("/api/v1/backup").Refused(http.StatusUnauthorized, "unauthorized")
}

func TestOneNodesKeysHoldForAll(t *testing.T) {
	main := nodeOf(valkeytest.Start(t).URL(), "us:")
	first := apitest.Start(t, main, "-public").AsFirst()
	apitest.Start(t, main).Get("/api/v1/backup").Refused(http.StatusUnauthorized, "unauthorized")
	assert.Equal(t, http.StatusOK, first.Get("/api/v1/urls").Status)
	apitest.Start(t, main, "-keys", apitest.NewKeys(t).File)
	first.Advance(time.Second)
	first.Get("/api/v1/urls").Refused(http.StatusUnauthorized, "unauthorized")
}
