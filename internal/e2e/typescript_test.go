package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/testkit/release"
)

func TestTypeScriptClientFromOpenAPI(t *testing.T) {
	npm, node, dir, p := needProgram(t, "npm"), needProgram(t, "node"), t.TempDir(), startServer(t)
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "typescript"))))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "openapi.json"), []byte(send(t, http.MethodGet, p.URL+"/api/v1/openapi.json", "").Body), 0o600))

	release.Run(t, dir, npm, "install", "--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund")
	release.Run(t, dir, "node_modules/.bin/openapi-typescript", "openapi.json", "-o", "api.d.ts")
	release.Run(t, dir, "node_modules/.bin/tsc", "--strict", "--module", "nodenext", "--target", "es2022", "client.ts")
	assert.Equal(t, "https://example.com/a\n", release.Run(t, dir, node, "client.js", p.URL))
}
