package app_test

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/app"
	"example.com/urlshort/internal/testkit/apitest"
)

var run = apitest.Standalone

// The whole HTTP API, against a running server.
// TestAPI gives each test a Suite of its own, since suite.Run cannot run them side by side.
func TestAPI(t *testing.T) {
	t.Parallel()
	for method := range reflect.TypeFor[*apitest.Suite]().Methods() {
		if !strings.HasPrefix(method.Name, "Test") {
			continue
		}
		t.Run(method.Name, func(t *testing.T) {
			t.Parallel()
			s := &apitest.Suite{Main: run}
			s.SetT(t)
			method.Func.Call([]reflect.Value{reflect.ValueOf(s)})
		})
	}
}

func TestTheREADMEsCurlLinesWorkAsPasted(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile("../../README.md")
	require.NoError(t, err)
	lines := regexp.MustCompile(`(?m)^.*curl .*localhost:8080.*$`).FindAllString(string(readme), -1)
	require.Len(t, lines, 3)
	srv := apitest.Start(t, run)

	out := shell(t, strings.ReplaceAll(strings.Join(lines, "\n"), ":8080", ":"+srv.Port))
	assert.Contains(t, out, "302 Found")
	assert.Contains(t, out, "Location: https://go.dev/doc")
	assert.Contains(t, out, `"hits":1,`)
}

func TestTheStartUpMessageHasALineToPaste(t *testing.T) {
	t.Parallel()
	srv := apitest.Start(t, run)
	assert.Contains(t, srv.Stdout, srv.URL)
	assert.Contains(t, srv.Stdout, "in memory only")

	assert.Contains(t, shell(t, regexp.MustCompile(`curl .*`).FindString(srv.Stdout)), `"status":"active"`)
}

func TestAFailureToStartIsOneLineWithARemedy(t *testing.T) {
	t.Parallel()
	busy := apitest.Start(t, run)
	for _, c := range []struct {
		args []string
		code int
		says string
	}{
		{[]string{"-addr", "127.0.0.1:" + busy.Port}, 1, "another address with -addr"},
		{[]string{"-addr", "127.0.0.1:0", "-keys", "no-such-file"}, 1, "urlshort key"},
		{[]string{"-max-url-length", "many"}, 2, "-max-url-length"},
		{[]string{"-colour"}, 2, "-colour"},
	} {
		var stderr bytes.Buffer
		assert.Equal(t, c.code, run(t.Context(), c.args, noEnv, app.Env{Stdout: io.Discard, Stderr: &stderr}))
		assert.Contains(t, stderr.String(), c.says)
		assert.Equal(t, 1, strings.Count(stderr.String(), "\n"), stderr.String())
	}
	assert.Equal(t, http.StatusOK, busy.Get("/healthz").Status)
}

func TestShutdownFinishesARequestInFlight(t *testing.T) {
	t.Parallel()
	srv := apitest.Start(t, run)
	dial := func(request string) (net.Conn, *bufio.Reader) {
		conn, err := net.Dial("tcp", "127.0.0.1:"+srv.Port)
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, _ = io.WriteString(conn, request)
		answer := bufio.NewReader(conn)
		_, err = answer.Peek(1)
		require.NoError(t, err)
		return conn, answer
	}
	busy, answer := dial("POST /api/v1/urls HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 19\r\n\r\n")
	_, idle := dial("GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")

	go srv.Stop()
	_, _ = io.ReadAll(idle) // ends once the shutdown has begun
	_, _ = io.WriteString(busy, "https://example.com")
	rest, _ := io.ReadAll(answer)
	assert.Contains(t, string(rest), "201 Created")
}

func TestVersion(t *testing.T) {
	t.Parallel()
	for _, arg := range []string{"version", "-version", "--version"} {
		var stdout bytes.Buffer
		assert.Zero(t, run(t.Context(), []string{arg}, noEnv, app.Env{Stdout: &stdout}))
		assert.Regexp(t, `^urlshort \S+\n$`, stdout.String())
	}
}

func noEnv(string) string { return "" }

func shell(t *testing.T, script string) string {
	for _, program := range []string{"sh", "curl"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
			t.Skip(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-e", "-c", script)
	cmd.Env = append(os.Environ(), "no_proxy=localhost")
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
	return string(out)
}
