package clicks

import (
	"iter"
	"slices"
	"time"
)

// A Rollup is all that is kept of one link's clicks. The zero value is empty.
// It is not safe for concurrent use, and must not be copied once it is not empty.
//
// It is at most five allocations, none with a pointer in it, however many
// clicks it has had.
type Rollup struct {
	series   series
	open     tally // the tables of the day that was last added to
	visitors sketch
	last     int64 // Unix time of the latest click, by person or bot
	day      int32 // of open
	trimmed  bool  // of open; see page
	archive  archive
}

// Add counts a click. It keeps no reference to c.
func (r *Rollup) Add(c *Click) {
	minute := minuteOf(c.At)
	if minute/60 > minuteOf(r.last)/60 {
		r.series.age(minute)
	}
	r.last = max(r.last, c.At)
	if c.Agent.Bot {
		r.series.at(minute).bots++
		return
	}
	r.series.at(minute).clicks++
	r.turnTo(minute / dayWide)
	r.open.addClick(c)
	r.visitors.add(c.Visitor)
}

// turnTo makes day the open one. It is mostly the next day, but a late click or
// a merge may turn back.
func (r *Rollup) turnTo(day int32) {
	if day == r.day {
		return
	}
	var opened page
	if len(r.open.cells) > 0 || len(r.archive) > 0 {
		opened = r.archive.exchange(r.openPage(), day)
	}
	r.open, r.day = tally{}, day
	r.trimmed = opened.trimmed
	for row := range opened.rows() {
		r.open.add(row)
	}
}

func (r *Rollup) openPage() page { return page{r.day, r.trimmed, r.open.pack()} }

// pages yields the tables of each day that has any, the open one last.
func (r *Rollup) pages() iter.Seq[page] {
	return func(yield func(page) bool) {
		for p := range r.archive.pages() {
			if !yield(p) {
				return
			}
		}
		if len(r.open.cells) > 0 {
			yield(r.openPage())
		}
	}
}

// Merge adds the clicks of another rollup, which it leaves as it is.
func (r *Rollup) Merge(other *Rollup) {
	r.last = max(r.last, other.last)
	r.series.merge(other.series, minuteOf(r.last))
	r.visitors.merge(other.visitors)
	for p := range other.pages() {
		r.turnTo(p.day)
		r.trimmed = r.trimmed || p.trimmed
		for row := range p.rows() {
			r.open.add(row)
		}
	}
}

// Since returns how many times people clicked from t on. The minute in which t
// falls counts whole, unless the link's latest click came before t.
func (r *Rollup) Since(t time.Time) (clicks uint64) {
	if r.last < t.Unix() {
		return 0
	}
	minute := minuteOf(t.Unix())
	for _, sp := range slices.Backward(r.series) {
		if sp.end() <= minute {
			break
		}
		clicks += sp.clicks
	}
	return clicks
}

// total is the clicks of all time, by people and bots.
func (r *Rollup) total() (n uint64) {
	for _, sp := range r.series {
		n += sp.clicks + sp.bots
	}
	return n
}

// size is the bytes that r points to.
func (r *Rollup) size() int {
	const spanSize, cellSize, wordSize = 24, 16, 4
	return spanSize*cap(r.series) + cellSize*cap(r.open.cells) + cap(r.open.hosts) + wordSize*cap(r.visitors) + cap(r.archive)
}
