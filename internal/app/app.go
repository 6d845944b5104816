// Package app joins the parts into a running server, for both binaries. Each
// optional part has one file here, which is all that knows of it.
package app

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/clicks"
	"example.com/urlshort/internal/config"
	"example.com/urlshort/internal/memory"
	"example.com/urlshort/internal/server"
	"example.com/urlshort/keygen"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
	"example.com/urlshort/validate"
)

// A Backend is what differs between one process and a cluster: where links and
// all that goes with them are kept.
type Backend interface {
	// Open returns what the service is built on.
	Open(ctx context.Context, a *App) (shortener.Store, *keygen.Generator, error)
	// Attach runs once a.Service exists, and fills the App's seams.
	Attach(ctx context.Context, a *App) error
	// Lifetime is a line for the start-up message on how long links last.
	Lifetime() string
}

// An App is a server being put together. Its fields and methods are for use
// during the start, by one goroutine.
type App struct {
	Config  config.Config
	Log     *slog.Logger
	Now     func() time.Time
	Metrics *metrics.Set
	Service *shortener.Service
	// Room returns how many more bytes may be held before links are refused.
	// It is cheap, lags by a moment, and may be negative.
	Room func() int64

	// The seams. A Backend sets those it has.
	Options  server.Options // Lister, Creator, RedirectOnly
	Reporter clicks.Reporter
	Limiter  access.Limiter
	Lookup   func(context.Context, string) (store.Entry, error) // set in Open
	Clicked  func(shortener.Link, shortener.Visit)
	// LostAtExit is set if links last no longer than the process.
	LostAtExit bool
	// KeepFirstKey saves the hash of a first admin key unless one is saved
	// already, and returns the one that is.
	KeepFirstKey func(ctx context.Context, hash string) (string, error)

	listener net.Listener
	ceiling  *memory.Ceiling
	http     *http.Server
	self     *validate.Self
	links    shortener.Options
	routes   []server.Route
	admits   []func(context.Context, shortener.Proposal) error
	changes  []func(before, after shortener.Link)
	stops    []func() error
	firstKey string
}

// Env is the world around an App. Only Stdout and Stderr are needed.
type Env struct {
	Stdout, Stderr io.Writer
	Now            func() time.Time
	// Ready is called once requests can be made to addr.
	Ready func(addr net.Addr, routes []server.Route)
}

// Handle adds routes.
func (a *App) Handle(routes ...server.Route) { a.routes = append(a.routes, routes...) }

// OnAdmit adds a check that each new or edited link must pass.
func (a *App) OnAdmit(f func(context.Context, shortener.Proposal) error) {
	a.admits = append(a.admits, f)
}

// OnChange adds a function that follows each write. See shortener.Options.Changed.
func (a *App) OnChange(f func(before, after shortener.Link)) { a.changes = append(a.changes, f) }

// OnStop adds a step to the shutdown. The steps run after the last request,
// last added first, and also when the start fails further on.
func (a *App) OnStop(f func() error) { a.stops = append(a.stops, f) }

// Go runs f in the background. As a step of the shutdown, f's context is
// cancelled and f is waited for.
func (a *App) Go(f func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		f(ctx)
	}()
	a.OnStop(func() error {
		cancel()
		<-done
		return nil
	})
}

// Run serves until ctx is done, and then shuts down in order.
func Run(ctx context.Context, cfg config.Config, backend Backend, env Env) (err error) {
	a := &App{
		Config:  cfg,
		Log:     slog.New(slog.NewTextHandler(env.Stderr, nil)),
		Now:     env.Now,
		Metrics: metrics.NewSet(),
	}
	if a.Now == nil {
		a.Now = time.Now
	}
	for _, warning := range cfg.Warnings() {
		a.Log.Warn(warning)
	}
	a.http = server.NewHTTPServer(nil, server.DefaultTimeouts(), a.Log)
	defer func() {
		for _, stop := range slices.Backward(a.stops) {
			err = errors.Join(err, stop())
		}
	}()

	// The port comes first: if it is busy, no data has been touched.
	for _, step := range []func() error{
		a.listen,
		a.wireMemory,
		a.wireBlocklist,
		a.wireHops,
		a.wireAgents,
		func() error { return a.wireService(ctx, backend) },
		func() error { return backend.Attach(ctx, a) },
		func() error { return a.wireAccess(ctx) },
		a.wireReports,
		a.wireTransfer,
		a.wireOpenAPI,
		a.wireMetrics,
		a.wireWeb,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	a.Options.Service, a.Options.Log = a.Service, a.Log
	srv := server.New(a.Options)
	srv.Handle(a.routes...)
	a.http.Handler = srv

	_, _ = io.WriteString(env.Stdout, a.greeting(backend)) // a closed stdout is no reason to stop
	if env.Ready != nil {
		env.Ready(a.listener.Addr(), srv.Routes())
	}
	return a.serve(ctx)
}

func (a *App) wireService(ctx context.Context, backend Backend) (err error) {
	opts := a.links
	if opts.Store, opts.Keys, err = backend.Open(ctx, a); err != nil {
		return err
	}
	opts.Self, opts.MaxURLLength, opts.Now, opts.Lookup = a.self, a.Config.MaxURLLength, a.Now, a.Lookup
	opts.Admit = func(ctx context.Context, p shortener.Proposal) error {
		for _, admit := range a.admits {
			if err := admit(ctx, p); err != nil {
				return err
			}
		}
		return nil
	}
	opts.Changed = func(before, after shortener.Link) {
		for _, changed := range a.changes {
			changed(before, after)
		}
	}
	opts.Clicked = func(link shortener.Link, v shortener.Visit) {
		if a.Clicked != nil {
			a.Clicked(link, v)
		}
	}
	a.Service = shortener.New(opts)
	return nil
}
