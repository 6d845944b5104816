package app_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/urlshort/internal/testkit/apitest"
)

// This is no part of apitest, because a cluster would take minutes to fill.
func TestABulkChangeOfTooManyLinksChangesNone(t *testing.T) {
	t.Parallel()
	srv := apitest.Start(t, run)
	srv.Do(http.MethodPost, "/api/v1/import", strings.Repeat("https://example.com/\n", 100_001))
	srv.Do(http.MethodPost, "/api/v1/bulk", `{"filter":{"status":"active"},"delete":true}`).Refused(http.StatusRequestEntityTooLarge, "too_large")
	assert.Contains(t, srv.Get("/metrics").Body, "\nurlshort_links 100001\n")
}
