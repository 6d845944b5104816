package clicks

import (
	"cmp"
	"context"
	"hash/maphash"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/urlshort/shortener"
)

// TableOptions configure a Table. All are needed.
type TableOptions struct {
	// Find returns the live link with this code. It may be called with the table
	// locked, and must not wait.
	Find func(code string) (shortener.Link, bool)
	// Room returns how many more bytes the process may hold before it refuses
	// links. What requests hold for a moment must not lower it.
	Room   func() int64
	Now    func() time.Time
	Steady func() time.Time // the clock on whose word detail is dropped
	Log    *slog.Logger
}

// A Table keeps the rollups of this process's links. It is a Reporter,
// its Add is a Sink, and it is safe for concurrent use.
//
// One lock guards it all. It has one steady writer, the Pipeline, and no redirect
// ever takes the lock. Whoever goes through all entries lets go of it as it goes.
type Table struct {
	opts    TableOptions
	reserve int64 // of Room; see allowance
	faults  faultLog

	reading sync.Mutex // taken before mu, so that the Pipeline waits for one report at most
	mu      sync.Mutex
	entries map[linkID]*entry
	recent  []*entry // those that people clicked within MaxWindow, or a little more
	peak    int      // the most entries that the map has held
	held    int64    // bytes
	key     VisitorKey
	lost    int64 // Unix time of the latest click that was given up for lack of memory
	changed bool  // key or lost, since the last Dump of changes
	losses  Losses
}

// A linkID stands for a code and a Seq, without a pointer for the collector to follow.
type linkID struct{ seq, code uint64 }

func idOf(code string, seq uint64) linkID { return linkID{seq, maphash.String(seed, code)} }

type entry struct {
	Rollup
	code    string
	seq     uint64
	changed bool // since the last Dump of changes
	recent  bool // is in Table.recent
	gone    bool // is not in Table.entries any more
}

// entrySize is an entry, its slot in a map that is half full, and that in Table.recent.
const entrySize = 176 + 54 + 10

func (e *entry) size() int64 { return int64(entrySize + len(e.code) + e.Rollup.size()) }

// NewTable returns an empty table with a new VisitorKey. Someone must Run it.
func NewTable(opts TableOptions) *Table {
	return &Table{
		opts: opts, reserve: max(opts.Room(), 0) / reserveShare, faults: faultLog{log: opts.Log},
		entries: map[linkID]*entry{}, key: NewVisitorKey(), changed: true,
	}
}

// Key returns the key that goes with the table's rollups. Load may change it.
func (t *Table) Key() VisitorKey {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.key
}

// Size returns how many links have a rollup, and about how many bytes those take.
func (t *Table) Size() (links int, bytes int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.entries), t.held
}

// Add counts a batch of clicks.
func (t *Table) Add(batch []Click) {
	allowance := t.allowance()
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range batch {
		c := &batch[i]
		e := t.entries[linkID{c.Seq, maphash.Bytes(seed, c.Code)}]
		if e == nil {
			if e = t.admit(string(c.Code), c.Seq, c.At, allowance); e == nil {
				continue
			}
		}
		t.use(e, func(r *Rollup) { r.Add(c) })
		if e.changed = true; !e.recent && !c.Agent.Bot {
			e.recent, t.recent = true, append(t.recent, e)
		}
	}
}

// use lends an entry's rollup to f, and accounts for what that does to its size.
func (t *Table) use(e *entry, f func(*Rollup)) {
	before := e.Rollup.size()
	f(&e.Rollup)
	after := e.Rollup.size()
	if after > maxWithSums {
		e.keepBound()
		after = e.Rollup.size()
	}
	t.held += int64(after - before)
}

// admit makes the entry of a link, unless the link is gone or memory is short.
// It goes somewhat past the allowance, for shed to take that from others' detail.
//
// It asks under the lock. Otherwise a link could be found, then deleted and
// forgotten, and only then be given an entry, which nobody would ever free.
func (t *Table) admit(code string, seq uint64, clicked, allowance int64) *entry {
	e := &entry{code: code, seq: seq}
	if _, ok := t.linkOf(e); !ok {
		return nil
	}
	if t.held >= allowance+allowance/4 {
		t.lose(clicked)
		return nil
	}
	t.entries[idOf(code, seq)] = e
	t.held += e.size()
	t.peak = max(t.peak, len(t.entries))
	return e
}

// linkOf returns an entry's link as it is now: its owner and tags may have changed.
func (t *Table) linkOf(e *entry) (shortener.Link, bool) {
	link, ok := t.opts.Find(e.code)
	return link, ok && link.Seq == e.seq && link.Code == e.code
}

// Forget frees the rollup of a link that has been deleted.
func (t *Table) Forget(link shortener.Link) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remove(idOf(link.Code, link.Seq))
}

func (t *Table) remove(id linkID) {
	if e := t.entries[id]; e != nil {
		t.held -= e.size()
		e.Rollup, e.gone = Rollup{}, true
		delete(t.entries, id)
	}
}

// History implements Reporter.
func (t *Table) History(_ context.Context, link shortener.Link) (History, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.history(link, cmp.Or(t.entries[idOf(link.Code, link.Seq)], new(entry)), t.lost), nil
}

func (t *Table) history(link shortener.Link, e *entry, lost int64) History {
	return History{Link: link, Lost: lost, Read: func(use func(*Rollup)) {
		t.reading.Lock()
		defer t.reading.Unlock()
		t.mu.Lock()
		defer t.mu.Unlock()
		t.use(e, use)
	}}
}

// Histories implements Reporter. Unless it is to keep an order, links that were
// never clicked cost it nothing.
func (t *Table) Histories(ctx context.Context, s Selection, each func(History) error) (lost int64, err error) {
	if s.Whole {
		for link, err := range s.Links {
			h, _ := t.History(ctx, link)
			if err = cmp.Or(err, ctx.Err()); err == nil {
				lost, err = h.Lost, each(h)
			}
			if err != nil {
				return 0, err
			}
		}
		return lost, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for e := range t.walk() {
		t.unlocked(func() {
			link, ok := t.linkOf(e)
			if err = ctx.Err(); err == nil && ok && s.Has(link) {
				err = each(t.history(link, e, 0))
			}
		})
		if err != nil {
			break
		}
	}
	return t.lost, err
}

// Top implements Reporter. It reads the minutes that rollups keep anyway,
// so the list costs a click nothing, and is exact.
func (t *Table) Top(_ context.Context, caller shortener.Caller, window time.Duration, limit int) (top []HotLink, _ error) {
	now := t.opts.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	for e := range t.pacing(slices.Values(t.recent)) {
		hot := HotLink{Code: e.code, Clicks: e.since(now.Add(-window), now)}
		if hot.Clicks == 0 || len(top) == limit && hottestFirst(hot, top[limit-1]) > 0 {
			continue
		}
		if link, ok := t.linkOf(e); ok && caller.Owns(link) {
			top = keepBest(top, hot, limit, hottestFirst)
		}
	}
	return top, nil
}

func hottestFirst(a, b HotLink) int {
	if a.Clicks != b.Clicks {
		return cmp.Compare(b.Clicks, a.Clicks)
	}
	return cmp.Compare(a.Code, b.Code)
}

// walk ranges over all entries, for a caller that holds the lock. A range over a
// map survives changes to it; if the map is replaced meanwhile, it goes on in the old one.
func (t *Table) walk() iter.Seq[*entry] {
	return t.pacing(maps.Values(t.entries))
}

// walkStride is how many entries are visited before others get a turn at the lock.
const walkStride = 64

// pacing lets go of the lock now and then, and leaves out entries that have gone meanwhile.
func (t *Table) pacing(entries iter.Seq[*entry]) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		visited := 0
		for e := range entries {
			if visited++; visited%walkStride == 0 {
				t.unlocked(func() {})
			}
			if !e.gone && !yield(e) {
				return
			}
		}
	}
}

// unlocked runs f without the lock, which the caller holds.
func (t *Table) unlocked(f func()) {
	t.mu.Unlock()
	defer t.mu.Lock()
	f()
}
