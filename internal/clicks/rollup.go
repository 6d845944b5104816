package clicks

import (
	"cmp"
	"slices"
	"time"

	"example.com/urlshort/internal/features/pack"
)

// A Rollup is all that is kept of one link's clicks. The zero value is empty.
// It is not safe for concurrent use, even to read, and must not be copied.
//
// Its totals are the clicks of each UTC day and the visitors. The rest is detail.
// Each click is in the tables of its UTC day. For 37 days it is also in those of
// its quarter hour or its hour, which serve a range that cuts through the day.
type Rollup struct {
	series   series
	visitors sketch
	last     int64  // Unix time of the latest click, by person or bot
	missing  period // in which a crash lost clicks

	days, hours, quarters pages
	pagesBytes            int32 // of all three; see trim
	byDayUntil            int32 // before this day, an earlier release may have kept no finer tables
	names                 names
	// pending has a stored page for each click that is not yet in days and
	// quarters, so that most clicks touch little memory. Readers flush it first.
	pending pack.Writer
}

const (
	// maxBytes is for the series, pages and names. With the sketch, the pending
	// clicks and the allocator's rounding, a link stays under 512 KiB.
	maxBytes        = 476 << 10
	maxDaysBytes    = 256 << 10
	agedSeriesBytes = 160 << 10 // a series is larger only until Age
	// Hours and quarters share what is left of maxBytes, within these limits.
	minFineBytes, maxFineBytes = 40 << 10, 192 << 10
	spanBytes                  = 24
)

var (
	// A day is left about 600 bytes, so that more than a year of them fit.
	dayQuota  = quota{countries: 140, devices: 30, browsers: 70, systems: 40, referrers: 240, targets: 60}
	hourQuota = quota{countries: 15, devices: 9, browsers: 10, systems: 10, referrers: 45, targets: 14}
	lastQuota = quota{countries: 12, devices: 6, browsers: 8, systems: 8, targets: 14}
	daySteps  = []trimStep{{7, dayQuota}, {}}
	hourSteps = []trimStep{{24, dayQuota}, {24, hourQuota}, {0, dayQuota}, {24, lastQuota}}
)

// Add counts a click. It keeps no reference to c.
func (r *Rollup) Add(c *Click) {
	minute := minuteOf(c.At)
	r.last = max(r.last, c.At)
	if c.Agent.Bot {
		r.series.at(minute).bots++
		return
	}
	r.series.at(minute).clicks++
	r.visitors.add(c.Visitor)

	rows := make(pack.Writer, 0, 2*maxHost)
	one := func(l label) { rows = row{label: l, clicks: 1}.appendTo(rows) }
	one(countries.label(c.Country.number() + 1))
	one(devices.label(uint32(c.Agent.Device) + 1))
	one(browsers.label(uint32(c.Agent.Browser) + 1))
	one(systems.label(uint32(c.Agent.System) + 1))
	switch {
	case len(c.Referrer) == 0:
		one(referrers.label(idDirect))
	case len(c.Referrer) > maxHost:
		one(referrers.label(idOther))
	default:
		rows = row{label: hostLabel, clicks: 1, host: string(c.Referrer)}.appendTo(rows)
	}
	if len(c.Target) > 0 {
		one(targetLabel(c.Target))
		r.names.add(c.Target)
	}
	r.pending = append(r.pending.Number(uint64(minute/quarterWide)*2).Number(uint64(len(rows))), rows...)
	// A flush repacks the latest pages, so the larger they are, the less often.
	if len(r.pending) > min(1<<10+int(r.pagesBytes), 6<<10) {
		r.flush()
	}
}

// flush moves the pending clicks into the pages.
func (r *Rollup) flush() {
	if len(r.pending) == 0 {
		return
	}
	clicks := make([]page, 0, len(r.pending)/16+1)
	for in := (pack.Reader{Rest: string(r.pending)}); in.Rest != ""; {
		clicks = append(clicks, readPage(&in))
	}
	r.pending = nil
	slices.SortStableFunc(clicks, func(a, b page) int { return cmp.Compare(a.period, b.period) })
	r.quarters.add(clicks, 1)
	r.days.add(clicks, dayWide/quarterWide)
	r.trim()
}

// trim keeps the pages within their bounds. It must follow every change to them.
// Old quarters become hours, old hours lose names, and the oldest are dropped.
func (r *Rollup) trim() {
	r.days.trim(maxDaysBytes, daySteps)
	series := min(spanBytes*len(r.series)*5/4, agedSeriesBytes) // append leaves a quarter spare
	room := maxBytes - series - len(r.names) - r.days.size()
	room = min(max(room, minFineBytes), maxFineBytes)
	r.hours.add(r.quarters.evict(room/3), hourWide/quarterWide)
	room -= r.quarters.size()
	r.hours.trim(room, hourSteps)
	r.hours.evict(room)
	r.measure()
}

// measure also lets the latest day and quarter share equal rows, as after a lone click.
func (r *Rollup) measure() {
	r.pagesBytes = int32(r.days.size() + r.hours.size() + r.quarters.size())
	day, quarter := len(r.days)-1, len(r.quarters)-1
	if day >= 0 && quarter >= 0 && r.days[day].packed == r.quarters[quarter].packed {
		r.days[day].packed = r.quarters[quarter].packed
	}
}

// Merge adds the clicks of another rollup.
func (r *Rollup) Merge(other *Rollup) {
	other.flush()
	r.last = max(r.last, other.last)
	r.series.merge(other.series)
	r.visitors.merge(other.visitors)
	r.missing = r.missing.union(other.missing)
	r.byDayUntil = max(r.byDayUntil, other.byDayUntil)
	r.days.add(other.days, 1)
	r.hours.add(other.hours, 1)
	r.quarters.add(other.quarters, 1)
	for name := range other.names.all() {
		r.names.add([]byte(name))
	}
	r.trim()
}

// Age drops the detail that is due. A click's own time never does, so that a
// wrong clock destroys nothing.
func (r *Rollup) Age(now time.Time) {
	r.flush()
	r.widen(horizonAt(minuteOf(now.Unix())))
}

func (r *Rollup) widen(h horizon) {
	r.series.widen(h)
	r.hours.dropBefore(h.days / hourWide)
	r.quarters.dropBefore(h.days / quarterWide)
	r.trim()
}

// coarsen drops the detail of all but the latest UTC days, of which today is the
// first. Daily totals and visitors stay, as do the minutes that the top list needs.
func (r *Rollup) coarsen(now time.Time, keepDays int32) {
	firstKept := (minuteOf(now.Unix())/dayWide + 1 - keepDays) * dayWide
	exact := min(firstKept, minuteOf(now.Add(-MaxWindow).Unix()))
	r.days.dropBefore(firstKept / dayWide)
	if keepDays == 0 {
		r.hours, r.quarters, r.pending, r.names = nil, nil, nil, ""
	}
	r.widen(horizon{days: exact - exact%dayWide, quarters: exact - exact%quarterWide})
}

// since returns how many times people clicked from one time until now. The minute
// in which that time falls counts whole, unless the link's latest click came before it.
func (r *Rollup) since(from, now time.Time) uint64 {
	if r.last < from.Unix() {
		return 0
	}
	return r.series.clicks(period{minuteOf(from.Unix()), minuteOf(now.Unix()) + 1})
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
	return spanBytes*cap(r.series) + 4*cap(r.visitors) + int(r.pagesBytes) + len(r.names) + cap(r.pending)
}
