package e2e

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestYOURLSClientFromNPM(t *testing.T) {
	npm, node := needProgram(t, "npm"), needProgram(t, "node")
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "yourls"))))
	run := func(program string, args ...string) []byte {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Stderr = dir, t.Output()
		out, err := cmd.Output()
		require.NoError(t, err)
		return out
	}
	run(npm, "install", "--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund")

	keys := filepath.Join(dir, "keys")
	key := addKey(t, keys, "alice")
	p := startServer(t, "-keys", keys, "-base-url", "https://sho.rt")
	_, port, err := net.SplitHostPort(p.Addr)
	require.NoError(t, err)

	var got map[string]struct {
		Status, Code, ErrorCode, ShortURL, LongURL string
		URL                                        struct{ Keyword string }
		Link                                       struct{ URL, Clicks string }
		Totals                                     map[string]string `json:"db-stats"`
	}
	require.NoError(t, json.Unmarshal(run(node, "drive.js", port, key), &got))

	const target = "https://example.com/a?b=1&c=2#d"
	code := got["shorten"].URL.Keyword
	assert.Equal(t, "success", got["shorten"].Status)
	assert.Equal(t, "https://sho.rt/"+code, got["shorten"].ShortURL)
	assert.Equal(t, target, send(t, http.MethodGet, p.URL+"/"+code, "").Header.Get("Location"))
	assert.Equal(t, got["shorten"].ShortURL, got["again"].ShortURL)
	assert.Equal(t, "https://sho.rt/menu", got["vanity"].ShortURL)
	assert.Equal(t, "error:keyword", got["taken"].Code)
	assert.Equal(t, target, got["expand"].LongURL)
	assert.Equal(t, "404", got["missing"].ErrorCode)
	assert.Equal(t, "https://example.com/menu", got["urlstats"].Link.URL)
	assert.Equal(t, "0", got["urlstats"].Link.Clicks)
	assert.Equal(t, "2", got["dbstats"].Totals["total_links"])
	assert.Equal(t, "403", got["stranger"].ErrorCode)
}
