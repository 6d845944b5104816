package clicks

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"math"
	"slices"
	"time"
)

const (
	// reserveShare is the part of the first Room that analytics never touch:
	// when a sixteenth is left, they hold nothing.
	reserveShare = 16
	// shedEvery is short, because an import can use up Room in a second or two.
	shedEvery = 100 * time.Millisecond
	// firstAgeing leaves a machine that started with a wrong clock time to set it.
	firstAgeing = 10 * time.Minute
)

// Losses count the times that a link's analytics gave way to links.
type Losses struct {
	Detail uint64 // it kept its totals
	Totals uint64 // it kept nothing, or its first click found no room
}

// Losses returns those since the start.
func (t *Table) Losses() Losses {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.losses
}

// allowance is how many bytes the table may hold: half of what is free beyond
// the reserve, which comes to a third of what links do not use.
//
// It depends on Room alone, and not on what was freed. So it does not matter
// that freed memory shows in Room late: the table shrinks once, and stays so.
func (t *Table) allowance() int64 { return (max(t.opts.Room(), t.reserve) - t.reserve) / 2 }

// Run keeps the table within its memory, and ages it, until ctx is done.
func (t *Table) Run(ctx context.Context) {
	var uptime, quietUntil time.Duration
	var logged Losses
	every(ctx, shedEvery, func() {
		defer func() { t.faults.note(recover()); uptime += shedEvery }()
		t.shed()
		if losses := t.Losses(); losses != logged && uptime >= quietUntil {
			t.opts.Log.Warn("memory is short, so the least recently clicked links lost analytics; raise -max-memory or delete links",
				"lostDetail", losses.Detail-logged.Detail, "lostTotals", losses.Totals-logged.Totals)
			logged, quietUntil = losses, uptime+time.Minute
		}
		if uptime%time.Minute == 0 {
			t.cool()
		}
		if uptime == 0 {
			t.tend((*Rollup).sumUp)
		} else if uptime%time.Hour == firstAgeing {
			t.tend((*Rollup).Age, (*Rollup).sumUp)
		}
	})
}

// tend takes every rollup through some steps.
func (t *Table) tend(steps ...func(*Rollup, time.Time)) {
	now := t.opts.Steady()
	t.mu.Lock()
	defer t.mu.Unlock()
	for e := range t.walk() {
		for _, step := range steps {
			t.use(e, func(r *Rollup) { step(r, now) })
		}
		t.unlocked(func() {}) // a busy link takes milliseconds
	}
}

// shed brings the table under its allowance, coldest link first. No link loses
// its totals while any has detail. It frees an eighth more than it must, so that
// it is seldom needed.
func (t *Table) shed() {
	allowance := t.allowance()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.held > allowance {
		goal, now, coldest := allowance-allowance/8, t.opts.Steady(), t.coldestFirst()
		// The clicks that arrive meanwhile are left to the next turn.
		excess := t.held - goal
		for e := range t.pacing(coldest) {
			before := e.size()
			if t.use(e, func(r *Rollup) { r.strip(now) }); e.size() < before {
				e.changed = true
				t.losses.Detail++
			}
			if excess -= before - e.size(); excess <= 0 {
				break
			}
		}
		if excess > (allowance-goal)/2 { // any nearer, and the next few clicks would need another turn
			for e := range t.pacing(coldest) {
				excess -= e.size()
				t.lose(e.last)
				if t.remove(idOf(e.code, e.seq)); excess <= 0 {
					break
				}
			}
		}
	}
	if len(t.entries) < t.peak/4 { // a map never gives its slots back
		t.entries, t.peak = maps.Collect(maps.All(t.entries)), len(t.entries)
		t.unlocked(t.cool)
	}
}

// coldestFirst orders links by the minute of their latest click, and then by the
// clicks of that minute, so that a viral link outlasts a crawl of all the others.
func (t *Table) coldestFirst() iter.Seq[*entry] {
	type ranked struct {
		warmth uint64
		*entry
	}
	all := make([]ranked, 0, len(t.entries))
	for e := range t.walk() {
		var clicks uint64
		if n := len(e.series); n > 0 {
			clicks = min(e.series[n-1].clicks+e.series[n-1].bots, math.MaxUint32)
		}
		all = append(all, ranked{uint64(minuteOf(e.last))<<32 | clicks, e})
	}
	t.unlocked(func() { slices.SortFunc(all, func(a, b ranked) int { return cmp.Compare(a.warmth, b.warmth) }) })
	return func(yield func(*entry) bool) {
		for _, r := range all {
			if !yield(r.entry) {
				return
			}
		}
	}
}

// lose notes that a link's clicks up to this time were given up.
func (t *Table) lose(clicked int64) {
	t.losses.Totals++
	if clicked > t.lost {
		t.lost, t.changed = clicked, true
	}
}

// cool takes the links that no window of Top can reach out of its way. It makes
// a new list, since a Top that has let go of the lock may be reading the old.
func (t *Table) cool() {
	reach := t.opts.Steady().Add(-MaxWindow - time.Minute).Unix()
	t.mu.Lock()
	defer t.mu.Unlock()
	var kept []*entry
	for _, e := range t.recent {
		if e.recent = e.last >= reach; e.recent {
			kept = append(kept, e)
		}
	}
	t.recent = kept
}
