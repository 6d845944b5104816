package clicks

import (
	"cmp"
	"context"
	"hash/maphash"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/puzpuzpuz/xsync/v3"

	"example.com/urlshort/internal/features/pack"
	"example.com/urlshort/internal/features/steady"
	"example.com/urlshort/shortener"
)

// TableOptions configure a Table. All are needed.
type TableOptions struct {
	// Find returns the link with this code, and must not wait. One that is Deleted
	// keeps its clicks until Forget, but is in no top list or summary.
	Find func(code string) (shortener.Link, bool)
	// Flush returns once Add has had the clicks that are on their way.
	Flush func()
	// Room returns how many more bytes the process may hold before it refuses links.
	Room   func() int64
	Now    func() time.Time
	Steady func() time.Time // decides what is old enough to drop, so it must not jump
	Log    *slog.Logger
}

// A Table keeps the rollups of this process's links. It is a Reporter, and its
// Add is a Sink. It is safe for concurrent use, except that Load comes before all else.
type Table struct {
	opts    TableOptions
	faults  faultLog
	key     VisitorKey
	entries *xsync.MapOf[linkID, *entry]
	held    atomic.Int64 // bytes
	lost    atomic.Int64 // Unix time of the latest click that was left out
	budget  budget
	// Whether the key or lost, and whether any entry, has changed since the last Dump of changes.
	headChanged, entryChanged atomic.Bool

	mu           sync.Mutex  // guards the rest, and every entry. It is held for one batch of clicks, or one link
	recent       []*entry    // those that people clicked within MaxWindow, or a little more
	unsaved      pack.Writer // the clicks since the last Dump of changes
	unsavedLimit int         // 0 until the first such Dump, which may never come
}

// A linkID stands for a code and a Seq, without a pointer for the collector to follow.
type linkID struct{ seq, code uint64 }

func idOf(code string, seq uint64) linkID { return linkID{seq, maphash.String(seed, code)} }

type entry struct {
	code    string // like seq, it never changes
	seq     uint64
	count   uint64 // the number of its latest click
	recent  bool   // is in Table.recent
	changed bool   // in a way that Table.unsaved does not show
	deleted bool   // its size no longer counts
	Rollup
}

// entrySize is an entry, and its slots in Table.entries and Table.recent.
const entrySize = 224 + 50 + 10

// NewTable returns an empty table with a new VisitorKey. Someone must Run it.
func NewTable(opts TableOptions) *Table {
	t := &Table{opts: opts, faults: faultLog{log: opts.Log}, key: NewVisitorKey(), entries: xsync.NewMapOf[linkID, *entry]()}
	t.budget.emptyRoom = max(opts.Room(), 0)
	t.headChanged.Store(true)
	return t
}

// Key returns the key that goes with the table's rollups. Load may change it.
func (t *Table) Key() VisitorKey { return t.key }

// Size returns how many links have a rollup, and about how many bytes those take.
func (t *Table) Size() (links int, bytes int64) { return t.entries.Size(), t.held.Load() }

// Add counts a batch of clicks, or leaves it out if no room can be made.
func (t *Table) Add(batch []Click) {
	if !t.makeRoom() {
		t.leaveOut(batch)
		return
	}
	// Most of the time goes in waiting for memory. In loops this short, the
	// processor fetches the entries of several clicks at once.
	entries := make([]*entry, 0, batchSize)
	for i := range batch {
		entries = append(entries, t.entry(batch[i].Code, batch[i].Seq))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, e := range entries {
		if !batch[i].Agent.Bot {
			t.markRecent(e)
		}
	}
	var grown int64
	defer func() { t.held.Add(grown) }()
	for i, e := range entries {
		grown += e.growth(func() { e.Add(&batch[i]) })
		e.count++
		t.logClick(e, &batch[i])
	}
}

// update runs f with the table locked, and accounts for what that does to the entry's size.
func (t *Table) update(e *entry, f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.held.Add(e.growth(f))
}

// growth runs f, and returns the bytes that it has added to the table through e.
func (e *entry) growth(f func()) int64 {
	counted, before := !e.deleted, e.size()
	f()
	if !counted {
		return 0
	}
	return int64(e.size() - before)
}

// entry finds or makes a link's entry. A new one is already deleted if its link is gone.
// The link is looked for last, so that either this or a concurrent Forget removes the entry.
func (t *Table) entry(code []byte, seq uint64) *entry {
	id := linkID{seq, maphash.Bytes(seed, code)}
	if e, ok := t.entries.Load(id); ok {
		return e
	}
	e := &entry{code: string(code), seq: seq}
	t.held.Add(int64(entrySize + len(code)))
	t.entries.Store(id, e)
	if _, ok := t.linkOf(e); !ok {
		t.Forget(shortener.Link{Code: e.code, Seq: seq})
	}
	return e
}

// linkOf returns an entry's link as it is now: its owner and tags may have changed.
func (t *Table) linkOf(e *entry) (shortener.Link, bool) {
	link, ok := t.opts.Find(e.code)
	return link, ok && link.Seq == e.seq && link.Code == e.code
}

// Forget frees the rollup of a link that is gone for good.
func (t *Table) Forget(link shortener.Link) {
	if e, ok := t.entries.LoadAndDelete(idOf(link.Code, link.Seq)); ok {
		t.held.Add(-int64(entrySize + len(e.code)))
		t.update(e, func() {
			e.Rollup = Rollup{}
			e.deleted = true
		})
	}
}

// History implements Reporter.
func (t *Table) History(_ context.Context, link shortener.Link) (History, error) {
	t.opts.Flush()
	return t.history(link), nil
}

func (t *Table) history(link shortener.Link) History {
	return History{Link: link, Lost: t.lost.Load(), Read: func(use func(*Rollup)) {
		e, ok := t.entries.Load(idOf(link.Code, link.Seq))
		if !ok {
			e = new(entry)
		}
		t.update(e, func() { use(&e.Rollup) })
	}}
}

// Histories implements Reporter. Unless it must keep an order, it visits only
// the links that were clicked.
func (t *Table) Histories(ctx context.Context, s Selection, each func(History) error) (lost int64, err error) {
	t.opts.Flush()
	links := s.Links
	if !s.Whole {
		links = func(yield func(shortener.Link, error) bool) {
			t.entries.Range(func(_ linkID, e *entry) bool {
				link, ok := t.linkOf(e)
				return !ok || link.Deleted || !s.Has(link) || yield(link, nil)
			})
		}
	}
	for link, err := range links {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return 0, err
		}
		if err := each(t.history(link)); err != nil {
			return 0, err
		}
	}
	return t.lost.Load(), nil
}

// Top implements Reporter. It is exact, since rollups keep the last day by the minute.
func (t *Table) Top(_ context.Context, caller shortener.Caller, window time.Duration, limit int) (top []HotLink, _ error) {
	t.opts.Flush()
	now := t.opts.Now()
	t.mu.Lock()
	recent := t.recent
	t.mu.Unlock()
	for _, e := range recent {
		hot := HotLink{Code: e.code}
		t.update(e, func() { hot.Clicks = e.since(now.Add(-window), now) })
		if hot.Clicks == 0 || len(top) == limit && hottestFirst(hot, top[limit-1]) > 0 {
			continue
		}
		if link, ok := t.linkOf(e); ok && !link.Deleted && caller.Owns(link) {
			top = keepBest(top, hot, limit, hottestFirst)
		}
	}
	return top, nil
}

func hottestFirst(a, b HotLink) int {
	return cmp.Or(cmp.Compare(b.Clicks, a.Clicks), cmp.Compare(a.Code, b.Code))
}

// markRecent needs t.mu, except during Load.
func (t *Table) markRecent(e *entry) {
	if !e.recent {
		e.recent = true
		t.recent = append(t.recent, e)
	}
}

// pruneRecent makes a new list, since Top may be reading the old one.
func (t *Table) pruneRecent() {
	oldest := t.opts.Steady().Add(-MaxWindow - time.Minute).Unix()
	t.mu.Lock()
	defer t.mu.Unlock()
	var kept []*entry
	for _, e := range t.recent {
		e.recent = e.last >= oldest
		if e.recent {
			kept = append(kept, e)
		}
	}
	t.recent = kept
}

// firstAgeing gives a machine that started with a wrong clock time to set it.
const firstAgeing = 10 * time.Minute

// Run prunes the top list every minute, and ages the rollups every hour, until ctx is done.
func (t *Table) Run(ctx context.Context) {
	t.pruneRecent()
	for uptime := time.Minute; steady.Sleep(ctx, time.Minute); uptime += time.Minute {
		t.maintain(uptime)
	}
}

func (t *Table) maintain(uptime time.Duration) {
	defer func() { t.faults.note(recover()) }()
	t.pruneRecent()
	if uptime%time.Hour == firstAgeing {
		t.age()
	}
}

func (t *Table) age() {
	now := t.opts.Steady()
	for _, e := range t.entries.Range {
		t.update(e, func() { e.Age(now) })
	}
}
