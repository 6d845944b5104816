package app

import (
	"cmp"
	"context"
	"fmt"

	"example.com/urlshort/internal/events"
	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/features/gate"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/shortener"
)

// newLinks returns the service around the core, with all that listens to its writes. It has no Guard yet.
func (p *Parts) newLinks(ctx context.Context, core *shortener.Service, b Backend) (*links.Service, error) {
	cfg := p.Config
	var country func(*field.Visit) string
	if p.geo != nil || cfg.CountryHeader != "" && len(cfg.TrustedProxies) > 0 {
		country = p.geo.Locate
	}
	forms := gate.New(b.Limiter)
	service := links.New(links.Options{
		Core: core, Store: b.Store, Index: b.Index, Records: b.Records, Steady: p.Steady, Log: p.Log,
		Fields: Fields(forms, country, p.Now), Gate: forms, Hosts: cfg.ServedHosts(), KeepExpired: cfg.KeepExpired, KeepDeleted: cfg.KeepDeleted,
		Blocked: p.blocked, Fits: b.Fits, Clicked: b.Clicks.Offer,
	})
	if b.RedirectOnly {
		return service, p.watchDomains(ctx, service)
	}

	base := cmp.Or(cfg.BaseURL, p.localURL(), p.scheme()+"://"+p.addr.String())
	view := func(l links.Link) field.View {
		v := service.View(context.Background(), l)
		v.ShortURL = field.ShortURL(base, l.Code)
		return v
	}
	service.Listen(events.Log(p.Log, view))
	if b.changed != nil {
		service.Listen(b.changed)
	}
	if p.webhook != nil {
		p.webhook.Watch(service, view)
	}

	if err := service.SurveyDomains(ctx); err != nil {
		return nil, fmt.Errorf("cannot tell which domains have links: %w", err)
	}
	if err := p.watchDomains(ctx, service); err != nil {
		return nil, err
	}
	p.startChecks(service)
	p.Go(service.Run)
	return service, nil
}

// watchDomains keeps each link with its host, or refuses the start.
func (p *Parts) watchDomains(ctx context.Context, service *links.Service) error {
	if err := service.ReadDomains(ctx); err != nil {
		return fmt.Errorf("cannot read which domains have links: %w", err)
	}
	if domain := service.Hosts.UnservedAt(service.Hosts.Default); domain != "" {
		return fmt.Errorf("-base-url: %[1]s has links as a further domain, and the default domain's would take their place; "+
			"start with the former -base-url and -domain %[1]s. To make it the default after all, export its links there and delete them, "+
			"then start with this -base-url and import them", domain)
	}
	for _, domain := range service.Hosts.Unserved() {
		p.Log.Warn("a domain has links but is not served; it answers 404 until it is given to -domain", "domain", domain)
	}
	p.Go(service.WatchDomains)
	return nil
}
