package clicks

import (
	"context"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/features/steady"
)

const (
	// MaxBuffer holds some 40,000 clicks: over a second at 35,000 a second, for
	// a reader that shares its cores with the redirects.
	MaxBuffer = 8 << 20
	// minBuffer gives each lane room for the longest visit.
	minBuffer = 256 << 10
	// flushEvery makes batches worth waking for, yet short enough that no
	// request waits long for the core that reads them.
	flushEvery = 50 * time.Millisecond
	// batchSize keeps a batch in the processor's cache, and a sink's lock brief.
	batchSize = 256
)

// PipelineOptions configure a Pipeline. All but Geo and Buffer are needed.
type PipelineOptions struct {
	Sink    Sink
	Key     VisitorKey
	Geo     *Geo // for visits that bring no country
	Buffer  int  // bytes, up to MaxBuffer
	Now     func() time.Time
	Log     *slog.Logger
	Dropped func(n int) // told of clicks that no Sink took; it must not wait
}

// A Pipeline carries clicks from redirects to a Sink. It is safe for concurrent
// use, and a panic within it costs clicks and nothing else.
type Pipeline struct {
	opts    PipelineOptions
	buffer  buffer
	faults  faultLog
	offered chan struct{} // lets Run sleep while nobody clicks

	mu     sync.Mutex // held while flushing
	reader *reader
	batch  [batchSize]Click
}

// NewPipeline returns a pipeline, which someone must Run.
func NewPipeline(opts PipelineOptions) *Pipeline {
	p := &Pipeline{opts: opts, reader: newReader(opts.Key, opts.Geo), faults: faultLog{log: opts.Log}, offered: make(chan struct{}, 1)}
	p.buffer.init(min(max(opts.Buffer, minBuffer), MaxBuffer))
	return p
}

// Offer takes a click, or drops it if the buffer is full. It neither waits nor allocates.
func (p *Pipeline) Offer(v *field.Visit) {
	defer p.survive(1)
	if !p.buffer.put(&v.Link, v, p.opts.Now().Unix()) {
		p.opts.Dropped(1)
	}
	select {
	case p.offered <- struct{}{}:
	default:
	}
}

// Run feeds the Sink until ctx is done, and then gives it what is left.
func (p *Pipeline) Run(ctx context.Context) {
	defer p.Flush()
	for steady.Sleep(ctx, flushEvery) {
		p.Flush()
		select {
		case <-p.offered:
		case <-ctx.Done():
		}
	}
}

// Flush returns once the Sink has had every click that was taken before the call.
func (p *Pipeline) Flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var visits [batchSize]visit
	for lane := range laneCount {
		for rest := p.buffer.take(lane); len(rest) > 0; {
			n := 0
			for ; n < batchSize && len(rest) > 0; n++ {
				rest = visits[n].next(rest)
			}
			p.deliver(visits[:n])
		}
	}
}

func (p *Pipeline) deliver(visits []visit) {
	defer p.survive(len(visits))
	for i := range visits {
		p.reader.read(&visits[i], &p.batch[i])
	}
	p.opts.Sink(p.batch[:len(visits)])
}

// survive, when deferred, turns a panic into n dropped clicks.
func (p *Pipeline) survive(n int) {
	if p.faults.note(recover()) {
		p.opts.Dropped(n)
	}
}

// A faultLog logs only the first panic, since the fault may come back with every click.
type faultLog struct {
	log  *slog.Logger
	once sync.Once
}

// note takes what recover returned, and reports whether there was a panic.
func (f *faultLog) note(fault any) bool {
	if fault != nil {
		f.once.Do(func() {
			f.log.Error("analytics failed, and may lack clicks; hits are still counted", "panic", fault, "stack", string(debug.Stack()))
		})
	}
	return fault != nil
}
