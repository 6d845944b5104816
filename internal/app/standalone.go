package app

import (
	"context"

	"example.com/urlshort/keygen"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// Standalone is the Backend of a single process: everything is in memory, and
// a data directory, if there is one, brings it back after a restart.
type Standalone struct {
	Dir string

	links *store.Store
	data
	managed
	analytics
}

// Open implements Backend.
func (b *Standalone) Open(_ context.Context, a *App) (shortener.Store, *keygen.Generator, error) {
	var links store.Options
	var keys keygen.Options
	if err := b.openData(a, &links, &keys); err != nil {
		return nil, nil, err
	}
	b.links = store.New(links)
	a.Metrics.NewGauge("urlshort_links", func() float64 { return float64(b.links.Len()) })
	return b.links, keygen.New(keys), nil
}

// Attach implements Backend. What the data directory refills is made first, and
// what reads the links comes after they are back.
func (b *Standalone) Attach(_ context.Context, a *App) error {
	a.LostAtExit = b.Dir == ""
	b.makeManaged(a)
	if err := b.makeAnalytics(a); err != nil {
		return err
	}
	if err := b.loadData(a); err != nil {
		return err
	}
	b.startManaged(a)
	b.startAnalytics(a)
	a.chargeLinks()
	return nil
}

// Lifetime implements Backend.
func (b *Standalone) Lifetime() string {
	if b.Dir == "" {
		return "Links live in memory only, and are lost at exit, until -data DIR is given."
	}
	return "Links are kept in " + b.Dir + "."
}
