package main

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/urlshort/internal/testkit/apitest"
)

func TestAnImportCanBeSentAgainAfterARestart(t *testing.T) {
	type report struct {
		Imported int
		Created  []struct{ Code string }
	}
	dir := t.TempDir()
	send := func() report {
		srv := apitest.Start(t, run, "-data", dir).With("Idempotency-Key", "move-1")
		defer srv.Stop()
		return apitest.Decode[report](srv.Do(http.MethodPost, "/api/v1/import", "https://example.com/a\nhttps://example.com/b\n"), http.StatusOK)
	}
	first := send()
	assert.Len(t, first.Created, 2)
	assert.Equal(t, report{0, first.Created}, send())
}
