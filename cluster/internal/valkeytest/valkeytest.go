// Package valkeytest runs real Valkey servers for tests, on loopback. Without
// valkey-server on the PATH a test is skipped, or fails if CI is "true".
package valkeytest

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/rueidis"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/cluster/internal/valkey"
)

// A Server is a valkey-server that lasts until its test ends. It keeps an
// append-only file and syncs each write, unless its settings say otherwise.
type Server struct {
	Addr string
	Dir  string // of its files, at its first start

	t        testing.TB
	settings []string
	process  *exec.Cmd
	busPort  string
}

// Start starts a server. The settings are its flags, such as "--appendonly", "no".
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	if _, err := exec.LookPath("valkey-server"); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal("valkey-server must be on the PATH in CI")
		}
		t.Skip("valkey-server is not on the PATH")
	}
	s := &Server{t: t, Dir: t.TempDir()}
	ports := FreePorts(t, 2)
	s.Addr, s.busPort = "127.0.0.1:"+ports[0], ports[1]
	s.settings = append([]string{
		"--bind", "127.0.0.1", "--port", ports[0], "--cluster-port", s.busPort, "--dir", s.Dir, "--logfile", "log",
		"--save", "", "--appendonly", "yes", "--appendfsync", "always", "--repl-diskless-sync-delay", "0",
	}, settings...)
	t.Cleanup(s.Kill)
	s.Restart()
	return s
}

// FreePorts returns ports of 127.0.0.1 that nothing listens on.
func FreePorts(t testing.TB, n int) (ports []string) {
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer l.Close()
		ports = append(ports, strconv.Itoa(l.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

// URL returns the value for -valkey.
func (s *Server) URL() string { return "redis://" + s.Addr }

// Restart starts a server that was killed, on its port and with its files.
func (s *Server) Restart(settings ...string) {
	s.t.Helper()
	s.settings = append(s.settings, settings...)
	s.process = exec.Command("valkey-server", s.settings...)
	require.NoError(s.t, s.process.Start())
	s.Await("PONG", "PING")
}

// Kill ends the server as a crash would.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
		s.process = nil
	}
}

// Signal sends the server a signal.
func (s *Server) Signal(signal os.Signal) { require.NoError(s.t, s.process.Process.Signal(signal)) }

// Do runs a command, and returns the answer as text.
func (s *Server) Do(command ...string) string {
	s.t.Helper()
	answer, err := s.try(command)
	require.NoError(s.t, err, command)
	return answer
}

// Stat returns a number from INFO. Of a line such as "cmdstat_get:calls=2,…" it is the first.
func (s *Server) Stat(name string) (n float64) {
	_, value, _ := strings.Cut(s.Do("INFO", "everything"), "\n"+name+":")
	_, _ = fmt.Sscanf(strings.TrimPrefix(value, "calls="), "%f", &n) // a command that was never run has no line
	return n
}

// CPU returns the processor time that the server has used.
func (s *Server) CPU() time.Duration {
	return time.Duration((s.Stat("used_cpu_sys") + s.Stat("used_cpu_user")) * float64(time.Second))
}

// Await runs a command until its answer has want in it.
func (s *Server) Await(want string, command ...string) {
	s.t.Helper()
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		answer, err := s.try(command)
		if err == nil && strings.Contains(answer, want) {
			return
		}
		if time.Since(start) > time.Minute {
			log, _ := os.ReadFile(filepath.Join(s.Dir, "log"))
			s.t.Fatalf("%v never gave %q, but %q, %v\n%s", command, want, answer, err, log)
		}
	}
}

func (s *Server) try(command []string) (string, error) {
	client, err := rueidis.NewClient(rueidis.ClientOption{
		InitAddress: []string{s.Addr}, ForceSingleClient: true, DisableCache: true, DisableRetry: true, PipelineMultiplex: -1,
	})
	if client != nil {
		defer client.Close()
	}
	if err != nil {
		return "", err
	}
	answer, err := client.Do(s.t.Context(), client.B().Arbitrary(command...).Build()).ToAny()
	if rueidis.IsRedisNil(err) {
		return "", nil
	}
	return fmt.Sprint(answer), err
}

// Prefix returns a key prefix that no other test has.
func Prefix() string { return rand.Text()[:8] + ":" }

// Open returns a connection as a node has one, until the test ends.
func Open(t testing.TB, url, prefix string) *valkey.DB {
	t.Helper()
	address, err := valkey.ParseAddress(url)
	require.NoError(t, err)
	db, err := valkey.Open(t.Context(), valkey.Options{Address: address, Prefix: prefix, Log: slog.New(slog.NewTextHandler(t.Output(), nil))})
	require.NoError(t, err)
	t.Cleanup(db.Close)
	return db
}
