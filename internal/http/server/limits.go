package server

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"time"

	"example.com/urlshort/shortener"
)

const (
	// MaxBody is the limit on a request's body, on every route but import.
	MaxBody = 64 << 10
	// maxHeader leaves room for a long query and a browser's cookies.
	maxHeader = 32 << 10
)

// Timeouts bound what a client that stalls can hold.
type Timeouts struct {
	Header time.Duration // for a request's headers
	Read   time.Duration // for the whole request
	Write  time.Duration // from the headers to the end of the answer
	Idle   time.Duration // between requests
}

// DefaultTimeouts suit a slow phone. Idle outlasts nginx's 60 s and Caddy's 2 minutes,
// so that it is they who close, and never in the middle of sending a request.
func DefaultTimeouts() Timeouts {
	return Timeouts{Header: 5 * time.Second, Read: 15 * time.Second, Write: 60 * time.Second, Idle: 150 * time.Second}
}

// NewHTTPServer returns a server for h with these timeouts and our size limit.
func NewHTTPServer(h http.Handler, t Timeouts, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler:           h,
		ReadHeaderTimeout: t.Header,
		ReadTimeout:       t.Read,
		WriteTimeout:      t.Write,
		IdleTimeout:       t.Idle,
		MaxHeaderBytes:    maxHeader,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}

// ReadBody reads a body of at most MaxBody bytes.
func ReadBody(w http.ResponseWriter, r *Request) ([]byte, error) {
	if r.ContentLength > MaxBody {
		return nil, &http.MaxBytesError{Limit: MaxBody}
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxBody))
	return body, bodyError(err)
}

// bodyError explains to the caller an error in reading a body.
func bodyError(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || err == nil {
		return err
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return shortener.Errorf(shortener.InvalidBody, "", "The body did not arrive in time. Send it again.")
	}
	return shortener.Errorf(shortener.InvalidBody, "", "The body broke off before its end. Send it again.")
}

// stallLimit is how long a transfer of any size may make no progress.
const stallLimit = 30 * time.Second

// A Stream carries a body or an answer that is too long for the Timeouts. It
// may take any time, as long as each Read or Write ends within stallLimit.
//
// An HTTP/2 deadline is a timer that ends the stream for good, even between
// calls. So there a deadline is set only while a call runs.
type Stream struct {
	w       http.ResponseWriter
	body    io.Reader
	control *http.ResponseController
	http2   bool
	begun   bool
	failure error // of a Read, so that no later one waits again
}

// NewStream returns a stream that reads r's body and writes to w.
func NewStream(w http.ResponseWriter, r *Request) *Stream {
	s := &Stream{w: w, body: r.Body, control: http.NewResponseController(w), http2: r.ProtoMajor == 2}
	_ = s.control.SetWriteDeadline(time.Time{}) // Write sets its own
	if s.http2 {
		_ = s.control.SetReadDeadline(time.Time{})
	}
	return s
}

// Begun reports whether any of the body has been asked for.
func (s *Stream) Begun() bool { return s.begun }

// Read returns errors that can be shown to the caller.
func (s *Stream) Read(b []byte) (int, error) {
	if s.failure != nil {
		return 0, s.failure
	}
	s.begun = true
	_ = s.control.SetReadDeadline(time.Now().Add(stallLimit)) // fails only without a connection, in tests
	n, err := s.body.Read(b)
	ended := errors.Is(err, io.EOF)
	if ended || s.http2 {
		// After the end net/http reads on, to see if the client leaves. A deadline
		// would look like that, and cancel the work that the body asked for.
		_ = s.control.SetReadDeadline(time.Time{})
	}
	if ended {
		return n, err
	}
	s.failure = bodyError(err)
	return n, s.failure
}

func (s *Stream) Write(b []byte) (int, error) {
	_ = s.control.SetWriteDeadline(time.Now().Add(stallLimit))
	n, err := s.w.Write(b)
	if s.http2 && err == nil {
		err = s.control.Flush() // so that nothing is left to send without a deadline
		_ = s.control.SetWriteDeadline(time.Time{})
	}
	return n, err
}
