package clicks

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"
)

const (
	// reserveShare is the part of the first Room that analytics never touch:
	// when a sixteenth is left, they hold nothing.
	reserveShare = 16
	// shedEvery is short, because an import can use up Room in a second or two.
	shedEvery = 100 * time.Millisecond
	// sampleSize entries tell how cold the coldest eighth is to within a few percent.
	sampleSize = 1024
)

// allowance is how many bytes the table may hold: half of what is free beyond
// the reserve, which comes to a third of what links do not use.
//
// It depends on Room alone, and not on what was freed. So it does not matter
// that freed memory shows in Room late: the table shrinks once, and stays so.
func (t *Table) allowance() int64 { return (max(t.opts.Room(), t.reserve) - t.reserve) / 2 }

// Run keeps the table within its memory, and ages it, until ctx is done.
func (t *Table) Run(ctx context.Context) {
	var cooled, aged time.Time
	every(ctx, shedEvery, func() {
		defer func() { t.faults.note(recover()) }()
		now := t.opts.Now()
		t.shed()
		if now.Sub(cooled).Abs() >= time.Minute {
			cooled = now
			t.cool(now)
		}
		if now.Sub(aged).Abs() >= time.Hour {
			aged = now
			t.age(now)
		}
	})
}

// shed gives up the rollups of the coldest links if the table is over its
// allowance. It frees an eighth more than it must, so that it is seldom needed.
func (t *Table) shed() {
	allowance := t.allowance()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.held > allowance {
		for goal := allowance - allowance/8; t.held > goal && len(t.entries) > 0; {
			line := t.frostLine(float64(t.held-goal) / float64(t.held))
			for id, e := range t.walk(t.entries) {
				if t.held <= goal {
					break
				}
				if e.warmth().compare(line) <= 0 {
					t.lose(e.last)
					t.remove(id)
				}
			}
		}
	}
	if len(t.entries) < t.peak/4 { // a map never gives its slots back
		t.entries, t.recent, t.peak = maps.Collect(maps.All(t.entries)), maps.Collect(maps.All(t.recent)), len(t.entries)
	}
}

// Warmth orders links by the minute of their latest click, and then by the
// clicks of that minute, so that a viral link outlasts a crawl of all the others.
type warmth struct {
	minute int32
	clicks uint64
}

func (e *entry) warmth() warmth {
	w := warmth{minute: minuteOf(e.last)}
	if n := len(e.series); n > 0 {
		w.clicks = e.series[n-1].clicks + e.series[n-1].bots
	}
	return w
}

func (w warmth) compare(other warmth) int {
	return cmp.Or(cmp.Compare(w.minute, other.minute), cmp.Compare(w.clicks, other.clicks))
}

// frostLine estimates the warmth up to which entries hold a share of the bytes.
// The table is not empty, and a map's order is as good as random.
func (t *Table) frostLine(share float64) warmth {
	sample := make([]*entry, 0, sampleSize)
	var bytes int64
	for _, e := range t.entries {
		bytes += e.size()
		if sample = append(sample, e); len(sample) == sampleSize {
			break
		}
	}
	slices.SortFunc(sample, func(a, b *entry) int { return a.warmth().compare(b.warmth()) })
	i := 0
	for left := int64(share*float64(bytes)) - sample[0].size(); left > 0 && i < len(sample)-1; left -= sample[i].size() {
		i++
	}
	return sample[i].warmth()
}

// lose notes that a click made at this time was given up.
func (t *Table) lose(clicked int64) {
	if clicked > t.lost {
		t.lost, t.changed = clicked, true
	}
}

// cool takes the links that no window of Top can reach out of its way.
func (t *Table) cool(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before := len(t.recent)
	for id, e := range t.walk(t.recent) {
		if e.Since(now.Add(-MaxWindow)) == 0 {
			e.recent = false
			delete(t.recent, id)
		}
	}
	if len(t.recent) < before/2 { // or Top would step through the empty slots
		t.recent = maps.Collect(maps.All(t.recent))
	}
}

// age drops the detail that is due, also from links that nobody clicks any more.
func (t *Table) age(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.walk(t.entries) {
		before := e.size()
		e.series.age(minuteOf(now.Unix()))
		t.held += e.size() - before
	}
}
