package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALinkGetsADomainAndANameInThePage(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "Our site") }))
	defer site.Close()
	file := filepath.Join(t.TempDir(), "keys")
	key := addKey(t, file, "sales")
	p := startServer(t, "-keys", file, "-base-url", "http://"+plainHost, "-domain", "brand.test", "-root-url", site.URL)
	b := startBrowser(t, p)

	b.open(200, "http://"+plainHost+"/")
	b.see("body", "Our site")
	b.open(200, "http://"+plainHost+"/-/")
	b.fill("#key", key)
	b.follow("main form button")

	b.fill("#longUrl", "https://example.com/tea")
	evaluate[string](b, `document.getElementById("domain").value = "brand.test"`)
	b.follow("main form button.primary")
	b.follow("#made a.button")
	b.fill("#customAlias", "shop/tea")
	b.follow("#add-name button")
	b.see("#names", "brand.test/shop/tea")
	b.follow("#names a")
	b.see("#about .target", "https://example.com/tea")
	assert.Equal(t, http.StatusNotFound, send(t, http.MethodGet, p.URL+"/shop/tea", "").Status, "on the default domain")

	b.follow(".who button")
	b.see("main h1", "Sign in")
}
