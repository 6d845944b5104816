package main

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/urlshort/internal/testkit/apitest"
)

type importReport struct {
	Imported int
	Created  []struct{ Code string }
}

func TestAnImportCanBeSentAgainAfterARestart(t *testing.T) {
	dir := t.TempDir()
	send := func() importReport {
		srv := apitest.Start(t, run, "-data", dir).With("Idempotency-Key", "move-1")
		defer srv.Stop()
		return apitest.Decode[importReport](srv.Do(http.MethodPost, "/api/v1/import", "https://example.com/a\nhttps://example.com/b\n"), http.StatusOK)
	}
	first := send()
	assert.Len(t, first.Created, 2)
	assert.Equal(t, importReport{0, first.Created}, send())
}

func TestARetriedImportIsNotToldApartByItsPasswords(t *testing.T) {
	srv := apitest.Start(t, run).With("Idempotency-Key", "move-1")
	send := func(password string) apitest.Response {
		return srv.Do(http.MethodPost, "/api/v1/import", "url,password\nhttps://example.com/a,"+password)
	}
	first := apitest.Decode[importReport](send("hunter2"), http.StatusOK)
	assert.Equal(t, importReport{0, first.Created}, apitest.Decode[importReport](send("swordfish"), http.StatusOK))
	send("").Refused(http.StatusUnprocessableEntity, "idempotency_mismatch")
}

func TestAViewerIsOfferedExportAlone(t *testing.T) {
	keys := apitest.NewKeys(t)
	srv := apitest.Start(t, run, "-keys", keys.File)
	viewer := srv.As(keys.Admin).AddKey(`{"owner":"alice","role":"viewer"}`).Secret
	assert.Contains(t, srv.As(keys.Alice).Get("/-/transfer").Body, `id="import"`)
	page := srv.As(viewer).Get("/-/transfer").Body
	assert.NotContains(t, page, `id="import"`)
	assert.Contains(t, page, "/-/export?format=csv")
}
