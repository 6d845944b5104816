// Package app builds the optional parts that flags ask for, for both binaries:
//
//	flags → Parts → Backend → Site (an http.Handler)
//
// Apart from that, it runs a Site as a process: it listens, speaks TLS, and keeps
// the runtime under its limits (serve.go). See main.go.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"example.com/urlshort/internal/app/config"
	"example.com/urlshort/internal/app/reload"
	"example.com/urlshort/internal/clicks"
	"example.com/urlshort/internal/events"
	"example.com/urlshort/internal/features/blocklist"
	"example.com/urlshort/internal/features/names"
	"example.com/urlshort/internal/features/steady"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/storage/memory"
	"example.com/urlshort/keygen"
	"example.com/urlshort/shortener"
	"example.com/urlshort/validate"
)

// Env is the world around a process. Only Stdout and Stderr are needed.
type Env struct {
	Stdout, Stderr io.Writer
	Now            func() time.Time
	Steady         func() time.Time // if nil, Now less its jumps; see package steady
	// Ready is called once requests can be made to addr.
	Ready func(addr net.Addr, routes []server.Route)
}

// Parts are what every backend may use, wherever links are kept. Their methods
// are for the start, and for one goroutine. None of them touches a port or a
// setting of the whole process.
type Parts struct {
	Config  config.Config
	Log     *slog.Logger
	Now     func() time.Time
	Steady  func() time.Time // for whatever destroys by age
	Metrics *metrics.Set
	Ceiling *memory.Ceiling

	stops    []func() error
	addr     netip.AddrPort // where the handler is reached
	self     *validate.Self
	pipeline atomic.Pointer[clicks.Pipeline] // nil until StartClicks
	geo      *clicks.Geo                     // nil without -geoip
	blocked  func(target string) bool        // nil without -blocklist
	webhook  *events.Webhook                 // nil without -webhook
	stream   *events.Stream                  // nil without -click-stream
	reloads  []chan os.Signal                // a signal on each has its file read again
}

func newParts(cfg config.Config, env Env) *Parts {
	p := &Parts{
		Config: cfg, Log: slog.New(slog.NewTextHandler(env.Stderr, nil)), Now: env.Now, Steady: env.Steady,
		Metrics: metrics.NewSet(), Ceiling: memory.New(cmp.Or(cfg.MaxMemory, memory.DefaultSize())),
	}
	if p.Now == nil {
		p.Now = time.Now
	}
	if p.Steady == nil {
		p.Steady = steady.Clock(p.Now)
	}
	for _, warning := range cfg.Warnings() {
		p.Log.Warn(warning)
	}
	p.newEvents()
	gauge(p, "urlshort_memory_ceiling_bytes", p.Ceiling.Size)
	gauge(p, "urlshort_memory_room_bytes", p.Ceiling.Room)
	gauge(p, "urlshort_memory_reserved_bytes", p.Ceiling.Reserved)
	gauge(p, "urlshort_connections_evicted_total", p.Ceiling.Evicted)
	return p
}

func gauge[N int | int64 | uint64](p *Parts, name string, value func() N) {
	p.Metrics.NewGauge(name, func() float64 { return float64(value()) })
}

// open reads the files that flags name, for a handler that is reached at addr.
// They come first: if one of them fails, no data has been touched.
func (p *Parts) open(addr netip.AddrPort) (err error) {
	cfg := p.Config
	p.addr = addr
	p.self, err = validate.NewSelf(validate.SelfOptions{
		BaseURL: cfg.BaseURL, Hosts: slices.Concat(cfg.OwnHosts, cfg.Domains), Port: addr.Port(), Addrs: addresses(addr.Addr()),
	})
	if err != nil {
		return err
	}
	if cfg.Blocklist != "" {
		list, err := watch(p, cfg.Blocklist, blocklist.Parse)
		if err != nil {
			return fmt.Errorf("-blocklist: %w; correct the file, or leave the flag out", err)
		}
		p.blocked = func(target string) bool { return list.Get().Match(target) }
	}
	if cfg.GeoIP != "" {
		if p.geo, err = clicks.OpenGeo(cfg.GeoIP); err != nil {
			return fmt.Errorf("-geoip: %w; name a country database in .mmdb format, or leave the flag out", err)
		}
	}
	if dir := cfg.WellKnown; dir != "" {
		if _, err := os.ReadDir(dir); err != nil {
			return fmt.Errorf("-well-known: %w; name a directory that the server can read", err)
		}
	}
	return nil
}

// watch reads a file now, and again whenever it changes or SIGHUP comes.
func watch[T any](p *Parts, path string, parse func(io.Reader) (*T, error)) (*reload.File[T], error) {
	file, err := reload.Open(path, parse, p.Log)
	if err != nil {
		return nil, err
	}
	again := make(chan os.Signal, 1)
	p.reloads = append(p.reloads, again)
	p.Go(func(ctx context.Context) { file.Watch(ctx, again) })
	return file, nil
}

// Options returns those of a shortener on links and keys, as the flags have them.
func (p *Parts) Options(links shortener.Store, keys *keygen.Generator) shortener.Options {
	return shortener.Options{
		Store: links, Keys: keys, Self: p.self, Now: p.Now,
		Target: names.Schemes(p.Config.Schemes).Target, MaxURLLength: p.Config.MaxURLLength,
	}
}

// OnStop adds a step to the shutdown. The steps run after the last request,
// last added first, and also when the start fails further on.
func (p *Parts) OnStop(f func() error) { p.stops = append(p.stops, f) }

// Go runs f in the background. As a step of the shutdown, f's context is
// cancelled and f is waited for.
func (p *Parts) Go(f func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		f(ctx)
	}()
	p.OnStop(func() error {
		cancel()
		<-done
		return nil
	})
}

func (p *Parts) stop() (err error) {
	for _, stop := range slices.Backward(p.stops) {
		err = errors.Join(err, stop())
	}
	return err
}
