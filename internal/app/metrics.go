package app

import "example.com/urlshort/internal/metrics"

func (a *App) wireMetrics() error {
	requests := metrics.NewRequests()
	a.Options.Observe = requests.Observe
	a.Handle(metrics.Route(requests, a.Metrics))
	return nil
}
