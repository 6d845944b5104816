package app_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/app"
	"example.com/urlshort/internal/testkit/apitest"
)

type importReport struct {
	Imported int
	Created  []struct{ Code string }
}

func TestAnImportCanBeSentAgainAfterARestart(t *testing.T) {
	t.Parallel()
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
	t.Parallel()
	srv := apitest.Start(t, run).With("Idempotency-Key", "move-1")
	send := func(password string) apitest.Response {
		return srv.Do(http.MethodPost, "/api/v1/import", "url,password\nhttps://example.com/a,"+password)
	}
	first := apitest.Decode[importReport](send("hunter2"), http.StatusOK)
	assert.Equal(t, importReport{0, first.Created}, apitest.Decode[importReport](send("swordfish"), http.StatusOK))
	send("").Refused(http.StatusUnprocessableEntity, "idempotency_mismatch")
}

func TestAViewerIsOfferedExportAlone(t *testing.T) {
	t.Parallel()
	keys := apitest.NewKeys(t)
	srv := apitest.Start(t, run, "-keys", keys.File)
	viewer := srv.As(keys.Admin).AddKey(`{"owner":"alice","role":"viewer"}`).Secret
	assert.Contains(t, srv.As(keys.Alice).Get("/-/transfer").Body, `id="import"`)
	page := srv.As(viewer).Get("/-/transfer").Body
	assert.NotContains(t, page, `id="import"`)
	assert.Contains(t, page, "/-/export?format=csv")
}

func TestAnImportWhoseClientLeavesStillSendsItsEvent(t *testing.T) {
	t.Parallel()
	events := make(chan string, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		events <- string(body)
	}))
	defer receiver.Close()
	handler, stop, err := apitest.Program().Handler(t.Context(), app.Env{Stderr: t.Output()}, "-webhook", receiver.URL, "-webhook-secret", "whsec_"+strings.Repeat("MDEy", 8))
	require.NoError(t, err)
	defer func() { assert.NoError(t, stop()) }()
	stored := func() bool {
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://localhost:8080/stats/first", nil))
		return answer.Code == http.StatusOK
	}

	file := "code,longUrl\nfirst,https://example.com/\n" + strings.Repeat(",https://example.com/\n", 2500)
	client := leavesWhen{t.Context(), stored}
	handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(client, http.MethodPost, "http://localhost:8080/api/v1/import", strings.NewReader(file)))
	assert.Regexp(t, `"import.finished".*"imported":1000,`, <-events)
}

// leavesWhen is the context of a client that is gone once a condition holds.
type leavesWhen struct {
	context.Context
	gone func() bool
}

func (c leavesWhen) Err() error {
	if c.gone() {
		return context.Canceled
	}
	return nil
}

// The keys are those that release 2ed6cbf gave. With others, an import that it began would not go on.
func TestAnImportThatAReleaseBeganGetsTheSameKeys(t *testing.T) {
	t.Parallel()
	srv := apitest.Start(t, run)
	for i, c := range [][2]string{
		{"v0er8BON", "https://example.com/a\nhttps://example.com/b\n"},
		{"J2TP3wo7", "Links\nurl,title,Opens,password\n#https://example.com/x\nhttps://example.com/a,A,5,x1\nhttps://example.com/b,B,1,,9\n"},
		{"oi56Xp1o", `[{"url":"https://example.com/a","title":"A"}]`},
	} {
		answer := srv.With("Idempotency-Key", fmt.Sprint("k", i+1)).Do(http.MethodPost, "/api/v1/import", c[1])
		assert.Equal(t, c[0], apitest.Decode[importReport](answer, http.StatusOK).Created[0].Code)
	}
}
