package clicks

import (
	"cmp"
	"context"
	"hash/maphash"
	"iter"
	"log/slog"
	"slices"
	"sync"
	"time"

	"example.com/urlshort/shortener"
)

// TableOptions configure a Table. All are needed.
type TableOptions struct {
	// Find returns the live link with this code. It is called with the table
	// locked, and must not wait.
	Find func(code string) (shortener.Link, bool)
	// Room returns how many more bytes the process may hold before it refuses links.
	Room func() int64
	Now  func() time.Time
	Log  *slog.Logger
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

	mu      sync.Mutex
	entries map[linkID]*entry
	recent  map[linkID]*entry // those that people clicked within MaxWindow, or a little more
	peak    int               // the most entries that the maps have held
	held    int64             // bytes
	key     VisitorKey
	lost    int64  // Unix time of the latest click that was given up for lack of memory
	changed bool   // key or lost, since the last Dump of changes
	touched uint64 // means nothing; see touch
}

// A linkID stands for a code and a Seq, without a pointer for the collector to follow.
type linkID struct{ seq, code uint64 }

func idOf(code string, seq uint64) linkID { return linkID{seq, maphash.String(seed, code)} }

func (c *Click) linkID() linkID { return linkID{c.Seq, maphash.Bytes(seed, c.Code)} }

type entry struct {
	Rollup
	code, owner string
	changed     bool // since the last Dump of changes
	recent      bool // is in Table.recent
	gone        bool // is in neither map any more
}

// entrySize is an entry and its slots in two maps that are half full.
const entrySize = 176 + 2*50

func (e *entry) size() int64 { return int64(entrySize + len(e.code) + e.Rollup.size()) }

// NewTable returns an empty table with a new VisitorKey. Someone must Run it.
func NewTable(opts TableOptions) *Table {
	return &Table{
		opts: opts, reserve: max(opts.Room(), 0) / reserveShare, faults: faultLog{log: opts.Log},
		entries: map[linkID]*entry{}, recent: map[linkID]*entry{},
		key: NewVisitorKey(), changed: true,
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
//
// With many links, most of a click's cost is waiting for memory: for its slot in
// the map, then its entry, then each part of its rollup. So it takes a group of
// clicks through each of these steps together, and their waits overlap.
func (t *Table) Add(batch []Click) {
	allowance := t.allowance()
	t.mu.Lock()
	defer t.mu.Unlock()
	var found [groupSize]*entry
	for group := range slices.Chunk(batch, groupSize) {
		for i := range group {
			found[i] = t.entries[group[i].linkID()]
		}
		t.touched += touch(found[:len(group)])
		for i := range group {
			t.add(found[i], &group[i], allowance)
		}
	}
}

// groupSize rollups of a few hundred bytes fit in a first-level cache.
const groupSize = 32

// touch reads from each cache line that a click on a small rollup will need. Go
// has no prefetch, and would leave out reads whose result went unused.
func touch(entries []*entry) (sum uint64) {
	for _, e := range entries {
		if e != nil {
			sum += uint64(len(e.series) + len(e.visitors) + len(e.owner))
		}
	}
	const lines, cellsALine, wordsALine = 8, 4, 16
	for _, e := range entries {
		if e == nil || len(e.series) == 0 {
			continue
		}
		sum += e.series[len(e.series)-1].clicks
		for i := min(len(e.open.cells), lines*cellsALine) - 1; i >= 0; i -= cellsALine {
			sum += e.open.cells[i].clicks
		}
		for i := min(len(e.visitors), lines*wordsALine) - 1; i >= 0; i -= wordsALine {
			sum += uint64(e.visitors[i])
		}
	}
	return sum
}

// add counts a click whose link had the entry e, or none, when its group began.
func (t *Table) add(e *entry, c *Click, allowance int64) {
	if e == nil {
		e = t.entries[c.linkID()]
	}
	if e == nil {
		if e = t.admit(string(c.Code), c.Seq, c.At, allowance); e == nil {
			return
		}
	}
	before := e.Rollup.size()
	e.Add(c)
	t.held += int64(e.Rollup.size() - before)
	e.changed = true
	if !e.recent && !c.Agent.Bot {
		e.recent, t.recent[c.linkID()] = true, e
	}
}

// admit makes the entry of a link, unless the link is gone or memory is short.
//
// It asks under the lock. Otherwise a link could be found, then deleted and
// forgotten, and only then be given an entry, which nobody would ever free.
func (t *Table) admit(code string, seq uint64, clicked, allowance int64) *entry {
	if t.held >= allowance {
		t.lose(clicked)
		return nil
	}
	link, ok := t.opts.Find(code)
	if !ok || link.Seq != seq || link.Code != code {
		return nil
	}
	e := &entry{code: code, owner: link.Owner}
	t.entries[idOf(link.Code, link.Seq)] = e
	t.held += e.size()
	t.peak = max(t.peak, len(t.entries))
	return e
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
		e.gone = true
		delete(t.entries, id)
		delete(t.recent, id)
	}
}

// Report implements Reporter.
func (t *Table) Report(_ context.Context, link shortener.Link, q ReportQuery) (Report, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	rollup := new(Rollup)
	if e := t.entries[idOf(link.Code, link.Seq)]; e != nil {
		rollup = &e.Rollup
	}
	report, err := rollup.Report(link, q, t.opts.Now())
	if err != nil {
		return report, err
	}
	// Nothing is left of a rollup that was given up, but the link's hits show the gap.
	if t.lost != 0 && t.lost >= report.Series[0].Start.Unix() && t.lost >= link.CreatedAt.Unix() && link.Hits > rollup.total() {
		report.Partial = true
	}
	return report, nil
}

// Top implements Reporter. It reads the minutes that rollups keep anyway,
// so the list costs a click nothing, and is exact.
func (t *Table) Top(_ context.Context, caller shortener.Caller, window time.Duration, limit int) ([]HotLink, error) {
	since := t.opts.Now().Add(-window)
	var top []HotLink
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.walk(t.recent) {
		if !caller.Owns(shortener.Link{Owner: e.owner}) {
			continue
		}
		if clicks := e.Since(since); clicks > 0 {
			top = keepBest(top, HotLink{Code: e.code, Clicks: clicks}, limit, hottestFirst)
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

// walkStride is how many entries are visited, in well under a millisecond,
// before others get a turn at the lock.
const walkStride = 512

// walk ranges over one of the table's maps for a caller that holds the lock,
// and lets go of the lock now and then. A range over a map survives changes to
// it; if the map was replaced meanwhile, the old one may name entries that are gone.
func (t *Table) walk(m map[linkID]*entry) iter.Seq2[linkID, *entry] {
	return func(yield func(linkID, *entry) bool) {
		visited := 0
		for id, e := range m {
			if visited++; visited%walkStride == 0 {
				t.unlocked(func() {})
			}
			if !e.gone && !yield(id, e) {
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
