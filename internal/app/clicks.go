package app

import (
	"context"
	"fmt"

	"example.com/urlshort/internal/agent"
	"example.com/urlshort/internal/clicks"
	"example.com/urlshort/internal/reports"
	"example.com/urlshort/shortener"
)

const droppedClicks = "urlshort_clicks_dropped_total"

type analytics struct {
	// clicks exists with -analytics=false too, to carry what the data directory has.
	clicks *clicks.Table
	geo    *clicks.Geo
}

func (b *Standalone) makeAnalytics(a *App) (err error) {
	if b.geo, err = a.OpenGeo(); err != nil {
		return err
	}
	b.clicks = clicks.NewTable(clicks.TableOptions{
		Find: func(code string) (shortener.Link, bool) {
			e, err := b.links.Get(context.Background(), code)
			return e.Link, err == nil
		},
		Room: a.Room,
		Now:  a.Now,
		Log:  a.Log,
	})
	a.OnChange(func(before, after shortener.Link) {
		if after.Code == "" {
			b.clicks.Forget(before)
		}
	})
	a.Metrics.NewGauge("urlshort_analytics_links", func() float64 {
		links, _ := b.clicks.Size()
		return float64(links)
	})
	a.Metrics.NewGauge("urlshort_analytics_bytes", func() float64 {
		_, bytes := b.clicks.Size()
		return float64(bytes)
	})
	return nil
}

func (b *Standalone) startAnalytics(a *App) {
	a.Go(b.clicks.Run)
	if a.Config.Analytics {
		a.Reporter = a.StartClicks(b.clicks.Add, b.clicks.Key(), b.geo).Fresh(b.clicks)
	}
}

// OpenGeo returns the database of -geoip, or nil if there is no use for one.
func (a *App) OpenGeo() (*clicks.Geo, error) {
	if a.Config.GeoIP == "" || !a.Config.Analytics {
		return nil, nil
	}
	geo, err := clicks.OpenGeo(a.Config.GeoIP)
	if err != nil {
		return nil, fmt.Errorf("-geoip: %w; name a country database in .mmdb format, or leave the flag out", err)
	}
	return geo, nil
}

// StartClicks sends the server's clicks to sink. It adds a step to the shutdown
// that gives sink the last of them.
func (a *App) StartClicks(sink clicks.Sink, key clicks.VisitorKey, geo *clicks.Geo) *clicks.Pipeline {
	const bufferShare = 32 // of the free memory, which matters under a small -max-memory
	pipeline := clicks.NewPipeline(clicks.PipelineOptions{
		Sink: sink, Key: key, Geo: geo, Now: a.Now, Log: a.Log,
		Buffer:  int(min(a.Room()/bufferShare, clicks.MaxBuffer)),
		Dropped: a.Metrics.GetOrCreateCounter(droppedClicks).Add,
	})
	a.Clicked = pipeline.Offer
	a.Go(pipeline.Run)
	return pipeline
}

func (a *App) wireAgents() error {
	a.links.Preview = agent.Preview
	return nil
}

func (a *App) wireReports() error {
	a.Metrics.GetOrCreateCounter(droppedClicks) // shown even when there are no clicks to drop
	a.Handle(reports.Routes(a.Reporter, a.Now)...)
	return nil
}
