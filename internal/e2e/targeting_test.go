package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// elsewhere serves a page on another origin than the shortener's.
func elsewhere(t *testing.T, page string) string {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, `<!doctype html><link rel="icon" href="data:,"><h1>`+r.Method+` arrived</h1>`+page)
	}))
	t.Cleanup(site.Close)
	return site.URL
}

func TestAPasswordSetInThePageLetsAVisitorThroughWithoutJavaScript(t *testing.T) {
	server, target := startServer(t), elsewhere(t, "")
	b := startBrowser(t, server)
	b.open(200, server.URL)
	b.fill("#longUrl", target)
	b.click("#shorten > details > summary")
	b.fill("#customAlias", "x")
	b.fill("#maxHits", "5")
	assert.True(t, evaluate[bool](b, `document.querySelector("[name=confirm]").checked`), "a limit ticks it")
	b.click("#more-password > summary")
	b.fill("#password", "sesame")
	b.click("#more-rules > summary")
	b.fill("#iosUrl", "apps.example/a")
	b.follow("#shorten .primary")

	b.open(200, server.URL+"/-/links/x/edit") // an edit leaves alone what it does not touch
	b.fill("#title", "Prices")
	b.follow("#edit .primary")
	b.open(200, server.URL+"/-/links/x")
	b.see(".leads", "Visitors on iOS")
	b.see("main", "Needs a password")

	call(b, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	b.open(200, server.URL+"/x")
	b.load(403, keysAt("#password", "wrong\r"))
	b.load(200, keysAt("#password", "sesame\r"))
	b.see("h1", "GET arrived")
	assert.Contains(t, send(t, http.MethodGet, server.URL+"/stats/x", "").Body, `"hits":1,`)

	b.open(200, server.URL+"/-/links/x/edit")
	b.click("[name=removePassword]")
	b.follow("#edit .primary")
	b.open(200, server.URL+"/x")
	b.see("h1", "Open this link?")
}

func TestAPrefetchedOneTimeLinkReachesItsTargetAtTheClick(t *testing.T) {
	server := startServer(t)
	made := send(t, http.MethodPost, server.URL+"/api/v1/urls", fmt.Sprintf(`{"url":%q,"alias":"once","maxHits":1}`, elsewhere(t, "")))
	require.Equal(t, http.StatusCreated, made.Status)
	b := startBrowser(t, server)
	b.open(200, elsewhere(t, fmt.Sprintf(`<script type="speculationrules">{"prefetch":[{"source":"list","urls":[%q]}]}</script><a href=%[1]q>Once</a>`, server.URL+"/once")))
	require.Eventually(t, func() bool {
		return strings.Contains(send(t, http.MethodGet, server.URL+"/metrics", "").Body, `"503"`)
	}, patience, 50*time.Millisecond, "the prefetch")

	b.load(200, chromedp.Click(chromedp.CSS("a")))
	assert.Empty(t, evaluate[string](b, `document.querySelector("a")?.href ?? ""`))
	b.see("h1", "GET arrived")
	assert.Contains(t, send(t, http.MethodGet, server.URL+"/stats/once", "").Body, `"hits":1,`)
}
