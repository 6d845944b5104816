package app

import (
	"cmp"
	"context"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/memory"
	"example.com/urlshort/shortener"
)

func (a *App) wireMemory() error {
	ceiling := memory.New(cmp.Or(a.Config.MaxMemory, memory.DefaultSize()))
	undo := ceiling.Enforce()
	a.OnStop(func() error {
		undo()
		return nil
	})
	a.Go(ceiling.Watch)
	a.ceiling, a.Room = ceiling, ceiling.Room

	listener := ceiling.Listen(a.listener)
	a.listener = listener
	a.Metrics.NewGauge("urlshort_memory_ceiling_bytes", func() float64 { return float64(ceiling.Size()) })
	a.Metrics.NewGauge("urlshort_memory_room_bytes", func() float64 { return float64(ceiling.Room()) })
	a.Metrics.NewGauge("urlshort_connections_evicted_total", func() float64 { return float64(listener.Evicted()) })
	return nil
}

// chargeLinks counts links against the ceiling, for a backend that holds them in this process.
func (a *App) chargeLinks() {
	a.OnAdmit(func(_ context.Context, p shortener.Proposal) error {
		return a.ceiling.Admit(p, p.Caller.Owner == access.PublicOwner)
	})
	a.OnChange(a.ceiling.Changed)
}
