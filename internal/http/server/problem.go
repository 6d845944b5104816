package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/shortener"
)

// The reasons that only HTTP has; the rest are the shortener's.
const (
	MethodNotAllowed shortener.Reason = "method_not_allowed"
	ChangedMeanwhile shortener.Reason = "changed_meanwhile"
	RateLimited      shortener.Reason = "rate_limited"
	Internal         shortener.Reason = "internal"
)

// statuses is the one place where an error becomes a status.
var statuses = map[shortener.Reason]int{
	shortener.InvalidBody:     http.StatusBadRequest,
	shortener.InvalidField:    http.StatusBadRequest,
	shortener.InvalidURL:      http.StatusBadRequest,
	shortener.URLTooLong:      http.StatusBadRequest,
	shortener.OwnHost:         http.StatusBadRequest,
	shortener.TooManyHops:     http.StatusBadRequest,
	shortener.InvalidAlias:    http.StatusBadRequest,
	shortener.Unauthorized:    http.StatusUnauthorized,
	shortener.Forbidden:       http.StatusForbidden,
	shortener.Flagged:         http.StatusForbidden,
	shortener.NotFound:        http.StatusNotFound,
	MethodNotAllowed:          http.StatusMethodNotAllowed,
	shortener.AliasTaken:      http.StatusConflict,
	access.Conflict:           http.StatusConflict,
	shortener.Gone:            http.StatusGone,
	shortener.TooLarge:        http.StatusRequestEntityTooLarge,
	links.IdempotencyMismatch: http.StatusUnprocessableEntity,
	ChangedMeanwhile:          http.StatusPreconditionFailed,
	RateLimited:               http.StatusTooManyRequests,
	Internal:                  http.StatusInternalServerError,
	shortener.Unavailable:     http.StatusServiceUnavailable,
	shortener.OutOfMemory:     http.StatusInsufficientStorage,
	shortener.Loop:            http.StatusLoopDetected,
}

// A Problem is an error as the caller sees it (RFC 9457).
type Problem struct {
	Status int              `json:"status"`
	Title  string           `json:"title"`
	Reason shortener.Reason `json:"reason"`
	Field  string           `json:"field,omitempty"`
	Detail string           `json:"detail"`

	RetryAfter time.Duration `json:"-"`
	Target     string        `json:"-"` // of a flagged link, if it may be shown
	cause      error         // for the log alone
}

// An ErrorPage answers a browser with a problem, status and all.
type ErrorPage func(http.ResponseWriter, *Request, Problem)

// ProblemOf says what a caller is told of err. An error of no known kind is a
// fault of ours, whose text stays in the log.
func ProblemOf(err error) Problem {
	p := Problem{Reason: Internal, Detail: "Something went wrong on the server. Its log has the cause.", cause: err}
	if e, ok := errors.AsType[*shortener.Error](err); ok {
		p.Reason, p.Field, p.Detail, p.cause = e.Reason, e.Field, e.Detail, e.Err
	} else if e, ok := errors.AsType[*access.RateError](err); ok {
		p.Reason, p.Detail, p.RetryAfter = RateLimited, err.Error(), e.RetryAfter
	} else if e, ok := errors.AsType[*http.MaxBytesError](err); ok {
		p.Reason, p.Detail = shortener.TooLarge, fmt.Sprintf("The body is over this route's limit of %d KiB.", e.Limit>>10)
	} else if errors.Is(err, context.Canceled) {
		p.Reason, p.Detail = shortener.Unavailable, "The request was given up before it was done."
	}
	p.Status = cmp.Or(statuses[p.Reason], http.StatusInternalServerError)
	p.Title = http.StatusText(p.Status)
	return p
}

// SetHeaders sets the headers that go with a problem, whatever form its body takes.
func (p Problem) SetHeaders(h http.Header) {
	h["Cache-Control"] = noStore
	h["X-Content-Type-Options"] = noSniff
	h.Del("Content-Disposition")
	if p.Reason == shortener.Unauthorized {
		h.Set("WWW-Authenticate", "Bearer")
	}
	if p.RetryAfter > 0 {
		h.Set("Retry-After", strconv.Itoa(int(p.RetryAfter/time.Second)))
	}
}

// howToShorten is for programs that guess at the route.
const howToShorten = " To shorten a URL, send it to POST /api/v1/urls."

// fail answers with a problem: as a page, if the route is one that people open
// and a browser asks; else as JSON.
func (s *Server) fail(w http.ResponseWriter, r *Request, p Problem, forPeople bool) {
	// A store that is away logs that itself, once, and not for each request.
	if p.Reason == Internal {
		s.opts.Links.Log.Error("request failed", "method", r.Method, "path", r.URL.Path, "error", p.cause)
	}
	p.SetHeaders(w.Header())
	if forPeople && s.opts.ErrorPage != nil && strings.Contains(r.Header.Get("Accept"), "text/html") {
		s.opts.ErrorPage(w, r, p)
		return
	}
	if r.Method == http.MethodPost && r.URL.Path == "/" {
		p.Detail += howToShorten
	}
	if p.Target != "" { // a page sets it apart; JSON has no field for it
		p.Detail += " Its destination is " + p.Target
	}
	w.Header().Set("Content-Type", "application/problem+json")
	_ = Encode(w, p.Status, p) // a Problem always encodes
}

// WriteJSON answers with v.
func WriteJSON[T any](w http.ResponseWriter, status int, v T) error {
	w.Header().Set("Content-Type", "application/json")
	return Encode(w, status, v)
}

// Encode answers with v, under the Content-Type that is set.
func Encode[T any](w http.ResponseWriter, status int, v T) error {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // a URL's "&" should survive being pasted from a terminal
	if err := encoder.Encode(v); err != nil {
		return err
	}
	w.WriteHeader(status)
	_, _ = w.Write(body.Bytes()) // fails only if the client has left
	return nil
}
