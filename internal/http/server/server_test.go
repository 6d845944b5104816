package server_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/http/api"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/testkit/linktest"
	"example.com/urlshort/shortener"
)

func newServer(log io.Writer, routes ...server.Route) *server.Server {
	service := linktest.New()
	service.Log = slog.New(slog.NewTextHandler(log, nil))
	return serverOf(service, routes...)
}

func serverOf(service linktest.Service, routes ...server.Route) *server.Server {
	return server.New(server.Options{Links: service.Service, LocalURL: "http://localhost", Routes: append(api.Routes(), routes...)})
}

// pipes is a listener in memory, so that a synctest bubble's clock drives its deadlines.
type pipes struct {
	conns chan net.Conn
	close func()
}

func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }
func (p pipes) Close() error   { p.close(); return nil }
func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// serve returns a function that opens a connection to s and begins to send text.
func serve(t *testing.T, s *server.Server) func(text string) net.Conn {
	conns := make(chan net.Conn)
	h := server.NewHTTPServer(s, server.DefaultTimeouts(), slog.New(slog.DiscardHandler))
	go func() { _ = h.Serve(pipes{conns, sync.OnceFunc(func() { close(conns) })}) }()
	t.Cleanup(func() {
		assert.NoError(t, h.Close())
		time.Sleep(time.Second) // on the bubble's clock: net/http lingers before it closes
	})
	return func(text string) net.Conn {
		client, conn := net.Pipe()
		conns <- conn
		go func() { _, _ = io.WriteString(client, text) }()
		return client
	}
}

// untilClosed returns all that the server sends before it hangs up, and how long that took.
func untilClosed(conn net.Conn) (string, time.Duration) {
	start := time.Now()
	all, _ := io.ReadAll(conn)
	return string(all), time.Since(start)
}

const (
	post    = "POST /api/v1/urls HTTP/1.1\r\nHost: localhost\r\n"
	healthz = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
)

func TestAClientThatStallsIsCutOffAndTheServerGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		send, limits := serve(t, newServer(io.Discard)), server.DefaultTimeouts()

		_, took := untilClosed(send(post))
		assert.Equal(t, limits.Header, took)

		answer, took := untilClosed(send(post + "Content-Length: 50\r\n\r\nhttps://example.com/"))
		assert.Contains(t, answer, `"reason":"invalid_body"`)
		assert.InDelta(t, limits.Read, took, float64(time.Second))

		answer, took = untilClosed(send(healthz))
		assert.Contains(t, answer, "200 OK")
		assert.Equal(t, limits.Idle, took)
	})
}

func TestWhatIsTooLargeIsRefusedUnread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		send, huge := serve(t, newServer(io.Discard)), strings.Repeat("x", 10<<20)
		for request, want := range map[string]int{
			post + fmt.Sprintf("Content-Length: %d\r\n\r\n", len(huge)):                       413,
			post + fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s", len(huge), huge): 413,
			post + "Cookie: " + huge: 431,
		} {
			conn, start := send(request), time.Now()
			resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
			require.NoError(t, err)
			assert.Equal(t, want, resp.StatusCode)
			assert.Zero(t, time.Since(start))
			assert.NoError(t, conn.Close())
			_ = resp.Body.Close()
		}
	})
}

func TestAStreamOutlastsTheTimeoutsWhileItMoves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(io.Discard, server.Route{Method: http.MethodPost, Path: "/-/slow", Need: server.NeedNothing, Handle: func(w http.ResponseWriter, r *server.Request) error {
			stream := server.NewStream(w, r)
			body, err := io.ReadAll(stream)
			time.Sleep(time.Hour)
			_, _ = fmt.Fprintf(stream, "%s %v %v", body, err, r.Context().Err())
			return nil
		}})
		conn := serve(t, s)("POST /-/slow HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: 9\r\n\r\n")
		for range 9 {
			time.Sleep(server.StallLimit / 2)
			_, _ = io.WriteString(conn, "x")
		}
		answer, _ := untilClosed(conn)
		assert.Contains(t, answer, "xxxxxxxxx <nil> <nil>")
	})
}

func TestAStreamThatStallsIsWaitedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(io.Discard, server.Route{Method: http.MethodPost, Path: "/-/slow", Need: server.NeedNothing, Handle: func(w http.ResponseWriter, r *server.Request) error {
			stream := server.NewStream(w, r)
			_, _ = io.ReadAll(stream)
			_, err := io.ReadAll(stream) // as a refusal does, to let the client finish
			return err
		}})
		start := time.Now()
		answer, _ := untilClosed(serve(t, s)("POST /-/slow HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nx"))
		assert.Contains(t, answer, "did not arrive in time")
		assert.Less(t, time.Since(start), server.StallLimit+time.Second)
	})
}

func TestAFaultIsLoggedAndNotShown(t *testing.T) {
	for name, handle := range map[string]server.Handler{
		"panic": func(http.ResponseWriter, *server.Request) error { panic("the secret cause") },
		"error": func(http.ResponseWriter, *server.Request) error { return errors.New("the secret cause") },
	} {
		var log bytes.Buffer
		w := httptest.NewRecorder()
		s := newServer(&log, server.Route{Method: http.MethodGet, Path: "/-/fault", Need: server.NeedNothing, Handle: handle})
		s.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/-/fault", nil))

		assert.Equal(t, http.StatusInternalServerError, w.Code, name)
		assert.Contains(t, w.Body.String(), `"reason":"internal"`)
		assert.NotContains(t, w.Body.String(), "secret")
		assert.Contains(t, log.String(), "the secret cause")
	}
}

func TestAFaultMidwayCutsTheAnswerOff(t *testing.T) {
	for _, fault := range []func() error{func() error { return errors.New("midway") }, func() error { panic("midway") }} {
		s := newServer(io.Discard, server.Route{Method: http.MethodGet, Path: "/-/fault", Need: server.NeedNothing, Handle: func(w http.ResponseWriter, _ *server.Request) error {
			_, _ = io.WriteString(w, "the first half")
			return fault()
		}})
		assert.PanicsWithValue(t, http.ErrAbortHandler, func() {
			s.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/-/fault", nil))
		})
	}
}

// sink is a ResponseWriter that allocates nothing of its own.
type sink struct{ header http.Header }

func (s sink) Header() http.Header       { return s.header }
func (sink) Write(b []byte) (int, error) { return len(b), nil }
func (sink) WriteHeader(int)             {}

func redirector(t testing.TB) (func(), http.Header) {
	service := linktest.New()
	s := serverOf(service)
	link, err := service.Shorten(linktest.Alice, "", shortener.Settings{URL: "https://example.com/a"})
	require.NoError(t, err)
	w, r := sink{http.Header{}}, httptest.NewRequest(http.MethodGet, "http://localhost/"+link.Code, nil)
	return func() { s.ServeHTTP(w, r) }, w.header
}

func TestARedirectAllocatesTwice(t *testing.T) {
	redirect, header := redirector(t)
	assert.LessOrEqual(t, testing.AllocsPerRun(1000, redirect), 2.0)
	assert.Equal(t, "https://example.com/a", header.Get("Location"))
}

func TestARedirectHasTheDateOfItsOwnSecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		redirect, header := redirector(t)
		for _, want := range []string{"00:00:00", "00:00:00", "00:00:01", "00:00:02"} {
			redirect()
			assert.Equal(t, "Sat, 01 Jan 2000 "+want+" GMT", header.Get("Date"))
			time.Sleep(700 * time.Millisecond) // of the bubble's clock
		}
	})
}

func BenchmarkRedirect(b *testing.B) {
	redirect, _ := redirector(b)
	b.ReportAllocs()
	for b.Loop() {
		redirect()
	}
}
