package app

import (
	"context"
	"path/filepath"

	"example.com/urlshort/internal/events"
)

const (
	// In memory, each address's events may take this share of the room for links, within these bounds.
	eventsShare, leastEvents, mostEvents = 32, 2 << 20, 32 << 20
	eventsOnDisk                         = 1 << 30
)

// newEvents makes the outboxes that flags ask for. They only buffer until StartEvents.
func (p *Parts) newEvents() {
	cfg := p.Config.Events
	dropped := p.Metrics.NewCounter("urlshort_events_dropped_total")
	options := func(flag, url string) events.Options {
		return events.Options{
			URL: url, Secret: cfg.Secret, MaxBytes: int(min(max(p.Ceiling.Room()/eventsShare, leastEvents), mostEvents)),
			Dropped: dropped.Add, Now: p.Now, Steady: p.Steady, Log: p.Log.With("to", flag),
		}
	}
	if cfg.Webhook != "" {
		p.webhook = events.NewWebhook(options("-webhook", cfg.Webhook))
	}
	if cfg.ClickStream != "" {
		p.stream = events.NewStream(options("-click-stream", cfg.ClickStream))
	}
}

// StartEvents has events delivered. Up to limit bytes for each address wait in a queue
// from open or, if that returns nil, in memory. It comes before whatever sends events, so as to stop after it.
func (p *Parts) StartEvents(open func(name string) events.Queue, limit int) {
	var outboxes []*events.Outbox
	start := func(name string, o *events.Outbox, run func(context.Context)) {
		if queue := open(name); queue != nil {
			o.Keep(queue, limit)
		}
		outboxes = append(outboxes, o)
		p.Go(run)
	}
	if p.webhook != nil {
		start("webhook", p.webhook.Outbox, p.webhook.Run)
	}
	if p.stream != nil {
		start("click-stream", p.stream.Outbox, p.stream.Run)
	}
	gauge(p, "urlshort_events_waiting", func() (n int) {
		for _, o := range outboxes {
			n += o.Waiting()
		}
		return n
	})
}

// eventFiles opens queues in a folder of the data directory, which the journal does not look into.
// No fault of theirs stops the start, since links matter more than events.
func (p *Parts) eventFiles(dataDir string) func(name string) events.Queue {
	return func(name string) events.Queue {
		if dataDir == "" {
			return nil
		}
		path := filepath.Join(dataDir, "events", name+".db")
		queue, err := events.OpenFile(path, p.Log)
		if err != nil {
			p.Log.Error("cannot open a queue, so until the next start new events wait in memory", "file", path, "error", err)
			return nil
		}
		return queue
	}
}

// Notify sends an event with data as its JSON to -webhook, if that is given.
// Any goroutine may call it, also before the site is built.
func (p *Parts) Notify(kind string, data any) {
	if p.webhook != nil {
		p.webhook.Notify(kind, data)
	}
}
