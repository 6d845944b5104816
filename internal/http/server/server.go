// Package server puts the shortener behind one httprouter. It follows short links
// itself. The packages beside it bring every other route, as values of Route.
package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/julienschmidt/httprouter"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/features/gate"
	"example.com/urlshort/internal/links"
)

// Options configure a Server. The first group is needed.
type Options struct {
	Links *links.Service
	// Reserve takes bytes of memory for a caller, until release is called.
	Reserve func(ctx context.Context, who string, bytes int64) (release func(), err error)

	BaseURL       string // begins every short URL; if empty, LocalURL or else the request's origin does
	LocalURL      string // set when the server listens on loopback
	Proxies       access.Proxies
	CountryHeader string   // in canonical form
	CORS          []string // the origins whose pages may call the API
	RedirectOnly  bool     // serve short links and /healthz alone

	Routes    []Route
	ErrorPage ErrorPage
	// Ask shows the form of a link with a password or confirm, and returns its status.
	Ask func(http.ResponseWriter, *http.Request, *gate.Form) (status int, err error)
	// Observe is told of each answer, and must not wait. Route is the Path of a
	// Route, KeyRoute or NoRoute: never a caller's text.
	Observe func(route string, status int, took time.Duration)
}

// The names that Options.Observe is given for requests that match no Route.
const (
	KeyRoute = "/:code"
	NoRoute  = "none"
)

// A Route is a handler and who may call it. A GET route answers HEAD too.
type Route struct {
	Method string
	Path   string   // in httprouter's syntax; it must begin with a reserved name
	Params []string // of the query. A route that has some, or is under /api/v1/, refuses any other
	Need   Need
	Page   bool // part of the web page: the sign-in cookie counts as a key
	Rest   bool // the parameter at the end of Path may hold slashes
	Handle Handler
}

// A Handler answers a request, or returns an error for the server to answer.
// An error after the answer has begun cuts the connection, so that the client
// cannot take a part for the whole.
type Handler func(http.ResponseWriter, *Request) error

// Need is who may call a route.
type Need uint8

// From the most to the least, so that a route that does not say is closed.
const (
	NeedAdmin   Need = iota
	NeedMonitor      // an admin, or a key of the role monitor
	NeedKey          // an owner or an admin or, for a GET, a viewer
	NeedCreator      // the same or, on a public server, anyone
	NeedCaller       // anyone, but Request.Caller is looked up
	NeedNothing      // anyone, and Request.Caller is zero
)

// A Server is the http.Handler for everything.
type Server struct {
	opts            Options
	handler         http.Handler
	router          *httprouter.Router
	routes          []Route
	reserved        []string // the first segments of routes, whether or not they are served
	strangersFields field.Schema
	date            dateHeader
}

// New returns a server for short links and the routes of the options.
func New(opts Options) *Server {
	s := &Server{opts: opts, strangersFields: forStrangers(opts.Links.Fields)}
	// httprouter cannot hold "/:code" beside "/stats/:code", so short links are
	// whatever matches no route. Its own redirects and 405s stay off.
	s.router = &httprouter.Router{NotFound: http.HandlerFunc(s.unrouted), PanicHandler: s.recovered}
	s.handler = s.allowOrigins(http.HandlerFunc(s.route))
	s.handle(opts.Routes)
	return s
}

func (s *Server) handle(routes []Route) {
	for _, route := range routes {
		if name := firstSegment(route.Path); !slices.Contains(s.reserved, name) {
			s.reserved = append(s.reserved, name)
		}
		if s.opts.RedirectOnly && route.Path != "/healthz" {
			continue
		}
		handle := func(w http.ResponseWriter, r *http.Request, params httprouter.Params) { s.serve(route, w, r, params) }
		path := route.Path
		if route.Rest {
			path = strings.Replace(path, ":", "*", 1)
		}
		s.router.Handle(route.Method, path, handle)
		if route.Method == http.MethodGet {
			s.router.Handle(http.MethodHead, path, handle)
		}
		s.routes = append(s.routes, route)
	}
}

// Routes returns the route table.
func (s *Server) Routes() []Route { return slices.Clone(s.routes) }

// ServeHTTP leaves r as it is, but for reading its body.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.handler.ServeHTTP(w, s.withoutBasePath(r))
}

func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	if len(s.opts.Links.Hosts.Unserved()) > 0 && s.refuseHost(w, r) {
		return
	}
	if handle, params := s.routeAsEscaped(r.Method, r.URL); handle != nil {
		handle(w, r, params)
		return
	}
	s.router.ServeHTTP(w, r)
}

// unrouted gets every request that matches no route. Nearly all are for short links.
func (s *Server) unrouted(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	if !s.mayBeLink(r) {
		s.observe(NoRoute, s.notALink(w, r), start)
		return
	}
	w.Header()["Date"] = s.date.at(start)
	status := s.redirect(w, r)
	if status != rerouted {
		s.observe(KeyRoute, status, start)
	}
}

func (s *Server) serve(route Route, w http.ResponseWriter, r *http.Request, params httprouter.Params) {
	start := time.Now()
	answer := &answer{ResponseWriter: w}
	req := s.request(r)
	req.params = params
	w.Header()["Cache-Control"] = noStore
	w.Header()["X-Content-Type-Options"] = noSniff

	err := s.authorize(route, req)
	if err == nil && (route.Params != nil || strings.HasPrefix(route.Path, "/api/v1/")) {
		err = req.checkQuery(route.Params)
	}
	if err == nil && (route.Path != "/" || req.Caller.Known || !s.sendToRoot(answer, r)) {
		err = call(route.Handle, answer, req)
	}
	switch {
	case err == nil:
	case answer.status == 0:
		s.fail(answer, req, ProblemOf(err), route.Page)
	default:
		if r.Context().Err() == nil {
			s.opts.Links.Log.Warn("answer cut short", "route", route.Path, "error", err)
		}
		panic(http.ErrAbortHandler)
	}
	s.observe(route.Path, cmp.Or(answer.status, http.StatusOK), start)
}

// call turns a handler's panic into an error, so that one which comes after the
// answer has begun is handled like any other.
func call(handle Handler, w http.ResponseWriter, r *Request) (err error) {
	defer func() {
		for _, release := range r.releases {
			release()
		}
		if value := recover(); value != nil {
			err = panicked(value)
		}
	}()
	return handle(w, r)
}

func panicked(value any) error {
	if value == http.ErrAbortHandler { //nolint:errorlint // net/http compares it so too
		panic(value)
	}
	return fmt.Errorf("panic: %v\n%s", value, debug.Stack())
}

func (s *Server) authorize(route Route, r *Request) (err error) {
	if route.Need == NeedNothing {
		return nil
	}
	if r.Caller, err = s.opts.Links.Guard.Identify(r.Request, route.Page); err != nil {
		return err
	}
	switch {
	case r.Caller.Known:
		return r.Caller.Role.Permit(route.right())
	case route.Need == NeedCaller, route.Need == NeedCreator && s.opts.Links.Guard.Public():
		return nil
	}
	return s.opts.Links.Guard.NeedKey()
}

// right returns what the route asks of a known caller's role.
func (route Route) right() access.Right {
	switch {
	case route.Need == NeedAdmin:
		return access.Administer
	case route.Need == NeedMonitor:
		return access.ReadMetrics
	case route.Method == http.MethodGet || route.Need == NeedCaller:
		return access.Read
	}
	return access.Write
}

func (s *Server) recovered(w http.ResponseWriter, r *http.Request, value any) {
	s.fail(w, s.request(r), ProblemOf(panicked(value)), false)
}

func (s *Server) observe(route string, status int, start time.Time) {
	if s.opts.Observe != nil {
		s.opts.Observe(route, status, time.Since(start))
	}
}

// An answer remembers its status.
type answer struct {
	http.ResponseWriter
	status int
}

func (a *answer) WriteHeader(status int) {
	a.status = status
	a.ResponseWriter.WriteHeader(status)
}

func (a *answer) Write(b []byte) (int, error) {
	a.status = cmp.Or(a.status, http.StatusOK)
	return a.ResponseWriter.Write(b)
}

// Unwrap is for http.ResponseController.
func (a *answer) Unwrap() http.ResponseWriter { return a.ResponseWriter }
