package main

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/cluster/internal/valkeytest"
	"example.com/urlshort/internal/app"
	"example.com/urlshort/internal/testkit/release"
)

func TestRelease(t *testing.T) {
	released := release.Build(t, "cluster")

	t.Run("its flags are there", func(t *testing.T) {
		now := exec.Command(os.Args[0], "-h")
		now.Env = append(os.Environ(), beNode+"=1")
		assert.Subset(t, release.Flags(t, now), release.Flags(t, exec.Command(released, "-h")))
	})

	t.Run("its store opens", func(t *testing.T) {
		keyFile := filepath.Join(t.TempDir(), "keys")
		newKey := func(args ...string) string {
			return strings.TrimSpace(release.Run(t, ".", released, append([]string{"key", "-keys", keyFile}, args...)...))
		}
		keys := release.Keys{Admin: newKey("-admin", "root"), Alice: newKey("-rate", "100", "alice")}
		flags, url := slices.Concat([]string{"-keys", keyFile}, release.SampleFlags), valkeytest.Start(t).URL()
		old := startProgram(t, released, url, flags...)
		sample := release.Fill(t, old.url, keys)
		require.NoError(t, old.cmd.Process.Signal(syscall.SIGTERM))
		require.NoError(t, old.cmd.Wait())
		sample.Check(t, startProcess(t, url, flags...).url)
	})

	t.Run("the manual's upgrade keeps links working", func(t *testing.T) {
		valkeytest.OnBoth(t, func(t *testing.T, url string) { upgrade(t, released, url) })
	})
}

func upgrade(t *testing.T, released, url string) {
	old := startProgram(t, released, url)
	_, code := old.create("https://example.com/1", "")
	var stderr bytes.Buffer
	assert.Equal(t, 1, nodeOf(url, "us:")(t.Context(), []string{"-addr", "127.0.0.1:0"}, func(string) string { return "" }, app.Env{Stdout: io.Discard, Stderr: &stderr}))
	assert.Contains(t, stderr.String(), "earlier version still use this Valkey (1 connected)")

	bridge := startProcess(t, url, "-redirect-only", "-analytics=false")
	follows := func(target string) func() bool {
		return func() bool { _, location := bridge.get("/" + code); return location == target }
	}
	require.True(t, follows("https://example.com/1")())
	soon(t, "the old node sees the bridge's hit", func() bool { _, link := old.get("/stats/" + code); return strings.Contains(link, `"hits":1,`) })
	old.do(http.MethodPatch, "/api/v1/urls/"+code, `{"longUrl":"https://example.com/2"}`)
	soon(t, "the bridge hears the old node's edit", follows("https://example.com/2"))

	old.kill()
	upgraded := startProcess(t, url)
	upgraded.do(http.MethodPatch, "/api/v1/urls/"+code, `{"longUrl":"https://example.com/3"}`)
	soon(t, "the bridge hears the new node's edit", follows("https://example.com/3"))
	upgraded.do(http.MethodPatch, "/api/v1/urls/"+code, `{"password":"sesame"}`)
	soon(t, "the bridge asks for the password", func() bool {
		status, page := bridge.get("/" + code)
		return status == http.StatusOK && !strings.Contains(page, "example.com/3")
	})
	refusal, err := exec.CommandContext(t.Context(), released, "-addr", "127.0.0.1:0", "-valkey", url).CombinedOutput()
	assert.Error(t, err)
	assert.Contains(t, string(refusal), `in format "2"`)
}
