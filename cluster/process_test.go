package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The test binary is a node when this variable is set, so that a test can kill one.
const beNode = "TEST_BE_NODE"

func TestMain(m *testing.M) {
	if os.Getenv(beNode) != "" {
		main()
	}
	os.Exit(m.Run())
}

// A process is a node of its own, which lasts until its test ends.
type process struct {
	url    string
	cmd    *exec.Cmd
	client *http.Client
}

func startProcess(t testing.TB, valkeyURL string, flags ...string) *process {
	return startProgram(t, os.Args[0], valkeyURL, flags...)
}

func startProgram(t testing.TB, program, valkeyURL string, flags ...string) *process {
	p := &process{cmd: exec.Command(program, append([]string{"-addr", "127.0.0.1:0", "-valkey", valkeyURL}, flags...)...), client: &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 64},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       time.Minute,
	}}
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), beNode+"=1"), t.Output()
	stdout, err := p.cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, p.cmd.Start())
	t.Cleanup(p.kill)
	greeting, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	p.url = strings.TrimSpace(greeting[strings.Index(greeting, "http://"):])
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails if it was killed before
	_ = p.cmd.Wait()
}

// do returns an answer's status, which is 0 if there was none, and its Location or
// else its body. The header is names and values in turn.
func (p *process) do(method, path, body string, header ...string) (status int, text string) {
	req, _ := http.NewRequest(method, p.url+path, strings.NewReader(body))
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := p.client.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil {
		return 0, err.Error()
	} else if resp.StatusCode == http.StatusFound {
		return resp.StatusCode, resp.Header.Get("Location")
	}
	return resp.StatusCode, string(answer)
}

func (p *process) get(path string) (int, string) { return p.do(http.MethodGet, path, "") }

// create returns the status and the code. The idempotency key may be empty.
func (p *process) create(body, key string) (status int, code string) {
	status, shortURL := p.do(http.MethodPost, "/api/v1/urls", body, "Accept", "text/plain", "Idempotency-Key", key)
	return status, strings.TrimSpace(shortURL[strings.LastIndexByte(shortURL, '/')+1:])
}
