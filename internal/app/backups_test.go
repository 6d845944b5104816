package app_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/testkit/apitest"
)

func TestBackupFlagsAreChecked(t *testing.T) {
	t.Parallel()
	for args, says := range map[string]string{"-backup-dir b": "needs -data", "-backup-every 0": "a second or more", "-backup-keep 0": "from 1"} {
		exit, output := command(strings.Fields("-addr 127.0.0.1:0 " + args)...)
		assert.Equal(t, 2, exit)
		assert.Contains(t, output, says)
	}
}

func TestAFirstKeyFileEndsLocalModeAndGetsTheKey(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "key")
	s := apitest.Start(t, run, "-first-key-file", file)
	key, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Contains(t, s.Stdout, file)
	assert.NotContains(t, s.Stdout, "usk_")
	assert.Equal(t, http.StatusUnauthorized, s.As("").Get("/api/v1/urls").Status)
	assert.Equal(t, http.StatusOK, s.As(strings.TrimSpace(string(key))).Get("/api/v1/urls").Status)

	s = apitest.Start(t, run, "-first-key-file", filepath.Join(file, "below-a-file"))
	assert.Contains(t, s.Stdout, "this once: usk_", "a key that cannot be saved is not lost")
}
