package app

import (
	"context"
	"io"
	"net/http"
	"slices"
	"time"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/features/broken"
	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/features/gate"
	"example.com/urlshort/internal/features/history"
	"example.com/urlshort/internal/features/names"
	"example.com/urlshort/internal/features/targeting"
	"example.com/urlshort/internal/http/api"
	"example.com/urlshort/internal/http/metrics"
	"example.com/urlshort/internal/http/reports"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/http/team"
	"example.com/urlshort/internal/http/web"
	"example.com/urlshort/internal/http/yourls"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/internal/links/transfer"
	"example.com/urlshort/shortener"
)

// A Backend is what differs between one process and a cluster.
type Backend struct {
	Store   links.Store
	Index   links.Index
	Records access.Records
	Limiter access.Limiter
	Clicks  Clicks

	Fits     func(before, after links.Link, stranger bool) error // as in links.Options
	Forecast func() func(links.Link, int64) error                // as in transfer.NewImporter
	Backup   server.Handler

	Lifetime     string // a line for the start-up message on how long links last
	LostAtExit   bool
	RedirectOnly bool // serve short links and /healthz alone

	changed func(links.Event) // may be nil
}

// A Site is the handler of everything, and what to tell whoever started it.
type Site struct {
	*server.Server
	greeting func(stdout io.Writer) string
}

// Fields returns the fields of a link. The optional ones route in this order,
// and it is that of an export's columns too. Country may be nil.
func Fields(g *gate.Gate, country func(*field.Visit) string, now func() time.Time) field.Schema {
	return field.NewSchema(slices.Concat(
		g.Fields(),
		[]field.Field{targeting.Rules(country, now), targeting.Split(), targeting.Fallback()},
		names.Fields(),
		[]field.Field{field.Locked(), broken.Field()},
		history.Fields(),
	)...)
}

// Router puts a shortener, and all that is optional, behind one router.
func (p *Parts) Router(ctx context.Context, core *shortener.Service, b Backend) (*Site, error) {
	cfg := p.Config
	service, err := p.newLinks(ctx, core, b)
	if err != nil {
		return nil, err
	}
	// This comes last of what may refuse the start, or a first key would be made and never shown.
	guard, firstKey, err := p.newGuard(ctx, b)
	if err != nil {
		return nil, err
	}
	service.Guard = guard
	importer := transfer.NewImporter(service, b.Forecast)
	pages := web.New(web.Options{
		Links: service, Reporter: b.Clicks.Reporter, Importer: importer, BaseURL: cfg.BaseURL,
		RedirectOnly: b.RedirectOnly, LostAtExit: b.LostAtExit, HasCountries: cfg.GeoIP != "" || cfg.CountryHeader != "",
	})
	requests := metrics.NewRequests()
	router := server.New(server.Options{
		Links: service, Reserve: p.Ceiling.Reserve, BaseURL: cfg.BaseURL, LocalURL: p.localURL(), CORS: cfg.CORS,
		Proxies: cfg.TrustedProxies, CountryHeader: cfg.CountryHeader, RedirectOnly: b.RedirectOnly,
		ErrorPage: pages.ErrorPage, Ask: pages.Ask, Observe: requests.Observe,
		Routes: slices.Concat(
			api.Routes(),
			api.TransferRoutes(importer),
			reports.Reports{Reporter: b.Clicks.Reporter}.Routes(),
			team.Routes(),
			yourls.Routes(),
			pages.Routes(),
			[]server.Route{
				metrics.Route(requests, p.Metrics),
				{Method: http.MethodGet, Path: "/api/v1/backup", Need: server.NeedAdmin, Handle: b.Backup},
			},
		),
	})
	return &Site{router, func(stdout io.Writer) string { return p.greeting(stdout, b, guard.Local(), firstKey) }}, nil
}
