package web

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"time"

	"example.com/urlshort/internal/server"
)

var (
	//go:embed templates
	templateFiles embed.FS
	//go:embed assets/base.css
	baseCSS string // all that an error page needs
	//go:embed assets/pages.css
	pagesCSS string
	//go:embed assets/report.css
	reportCSS string
	//go:embed assets/pages.js
	pagesJS string
	//go:embed assets/import.js
	importJS string
	//go:embed assets/targeting.css
	targetingCSS string
	//go:embed assets/targeting.js
	targetingJS string
	//go:embed assets/icon.svg
	iconSVG string
	//go:embed assets/favicon.ico
	faviconICO string
)

const (
	stylePath  = "/-/style.css"
	scriptPath = "/-/script.js"
)

type assets struct{ style, script, favicon asset }

func loadAssets() assets {
	return assets{
		style:   newAsset("text/css; charset=utf-8", baseCSS+pagesCSS+reportCSS+targetingCSS),
		script:  newAsset("text/javascript; charset=utf-8", pagesJS+importJS+targetingJS),
		favicon: newAsset("image/x-icon", faviconICO),
	}
}

// An asset is a file that changes only with the binary.
type asset struct{ kind, content, version string }

func newAsset(kind, content string) asset {
	sum := sha256.Sum256([]byte(content))
	return asset{kind, content, fmt.Sprintf("%x", sum[:6])}
}

// serve lets a cache keep the file for good only if the request names this
// version: during an upgrade, an old node may be asked for the new file.
func (a asset) serve(w http.ResponseWriter, r *server.Request) error {
	cache := "no-cache"
	if r.URL.Query().Get("v") == a.version {
		cache = "public, max-age=31536000, immutable"
	}
	w.Header().Set("Cache-Control", cache)
	w.Header().Set("Content-Type", a.kind)
	w.Header().Set("ETag", `"`+a.version+`"`)
	http.ServeContent(w, r.Request, "", time.Time{}, strings.NewReader(a.content))
	return nil
}

// robots leaves short links open, since chat apps that obey it would otherwise draw no preview.
func (s *Site) robots(w http.ResponseWriter, _ *server.Request) error {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, err := fmt.Fprintf(w, "User-agent: *\nDisallow: %[1]s/-/\nDisallow: %[1]s/api/\nDisallow: %[1]s/stats/\n", s.base)
	return err
}

func dataURL(kind string, content []byte) string {
	return "data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(content)
}
