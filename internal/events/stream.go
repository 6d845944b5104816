package events

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"example.com/urlshort/internal/clicks"
	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/features/steady"
	"example.com/urlshort/store"
)

const (
	// A batch is sent at this interval, or sooner if it is full. Stores of columns
	// want few inserts, and a click is to arrive within 2 s.
	batchEvery = time.Second
	maxBatch   = 1 << 20
)

// A Stream posts clicks, as batches of JSON lines.
type Stream struct {
	*Outbox

	batching sync.Mutex
	batch    []byte
	lines    int // since the start, for their ids
}

// NewStream returns a stream, which someone must Run.
func NewStream(opts Options) *Stream {
	return &Stream{Outbox: newOutbox(opts, "application/x-ndjson", 4)}
}

// Add is a clicks.Sink.
func (s *Stream) Add(batch []clicks.Click) {
	s.batching.Lock()
	defer s.batching.Unlock()
	for i := range batch {
		s.lines++
		s.batch = s.appendLine(s.batch, &batch[i])
		if len(s.batch) >= min(maxBatch, s.MaxBytes/4) {
			s.send()
		}
	}
}

func (s *Stream) appendLine(b []byte, c *clicks.Click) []byte {
	b = strconv.AppendInt(append(append(append(b, `{"id":"`...), s.origin...), '-'), int64(s.lines), 10)
	b = strconv.AppendInt(append(b, `","at":`...), c.At, 10)
	b = strconv.AppendBool(append(b, `,"bot":`...), c.Agent.Bot)
	domain, code := store.Split(string(c.Code))
	referrer := c.ReferrerName()
	if c.Agent.Bot { // of a bot, nothing more is read
		referrer = "unknown"
	}
	for _, member := range [...][2]string{
		{`,"code":`, code}, {`,"domain":`, domain}, {`,"owner":`, string(c.Owner)}, {`,"country":`, c.Country.String()}, {`,"referrer":`, referrer},
		{`,"device":`, c.Agent.Device.String()}, {`,"browser":`, c.Agent.Browser.String()}, {`,"system":`, c.Agent.System.String()},
	} {
		b = field.AppendQuoted(append(b, member[0]...), member[1])
	}
	return append(b, "}\n"...)
}

func (s *Stream) send() {
	if len(s.batch) > 0 {
		s.add(slices.Clone(s.batch))
		s.batch = s.batch[:0]
	}
}

// Run is that of the outbox, which is given the last batch before it stops.
func (s *Stream) Run(ctx context.Context) {
	delivering, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		for live := true; live; {
			live = steady.Sleep(ctx, batchEvery)
			s.batching.Lock()
			s.send()
			s.batching.Unlock()
		}
	}()
	s.Outbox.Run(delivering)
}
