package clicks

import (
	"cmp"
	"slices"
	"strings"
)

// tables add up the pages of a range. A summary reads millions of rows, so
// they are summed by number, and named after.
type tables struct {
	from, to int64  // Unix times
	clicks   uint64 // what each table sums to; those without a name are "other"
	partial  bool

	byID     [referrers + 1][maxID + 1]uint64
	byHost   map[string]*Share
	byTarget map[label]uint64
}

const (
	// maxNames is how many rows a report's table has, besides "other".
	maxNames = 50
	// Strangers choose referrers, so tables keep only this many while they add.
	maxHosts = 8 << 10
)

// add takes the pages of a link that has so many clicks in a range. It takes none
// that has a click from outside, except a day of which a release kept nothing finer.
func (t *tables) add(r *Rollup, over Range, clicks uint64) {
	r.flush()
	reach := r.series.reach(over)
	var found uint64
	for _, day := range r.days[r.days.from(reach.start/dayWide):r.days.from(reach.end/dayWide+1)] {
		whole := period{day.period * dayWide, (day.period + 1) * dayWide}
		part := period{max(whole.start, reach.start), min(whole.end, reach.end)}
		chosen := pages{day}
		if part != whole {
			finer := slices.Concat(r.hours.within(part, hourWide), r.quarters.within(part, quarterWide))
			if day.period < r.byDayUntil && finer.clicks() < r.series.clicks(part) {
				clicks += r.series.clicks(whole) - r.series.clicks(part)
				t.from = min(t.from, int64(whole.start)*60)
				t.to = max(t.to, int64(whole.end)*60)
			} else {
				chosen = finer
			}
		}
		for _, p := range chosen {
			found += t.addPage(p)
		}
	}
	t.clicks += clicks
	t.partial = t.partial || found < clicks
}

func (t *tables) addPage(p page) (clicks uint64) {
	t.partial = t.partial || p.trimmed
	for r := range p.rows() {
		switch f := r.label.facet(); {
		case r.label < hostLabel:
			t.byID[f][r.label.id()] += r.clicks
			if f == devices {
				clicks += r.clicks
			}
		case r.label == hostLabel:
			t.host(r.host).Clicks += r.clicks
		case f == targets:
			t.byTarget[r.label] += r.clicks
		}
	}
	return clicks
}

func (t *tables) host(name string) *Share {
	share := t.byHost[name]
	if share == nil {
		if len(t.byHost) >= maxHosts {
			for _, light := range slices.SortedFunc(t.hosts, largestFirst)[maxHosts/2:] {
				delete(t.byHost, light.Name)
			}
			t.partial = true
		}
		share = &Share{Name: strings.Clone(name)}
		t.byHost[share.Name] = share
	}
	return share
}

func (t *tables) hosts(yield func(Share) bool) {
	for _, share := range t.byHost {
		if !yield(*share) {
			return
		}
	}
}

func (t *tables) table(f facet) []Share {
	var all []Share
	for id, clicks := range &t.byID[f] {
		if clicks > 0 {
			all = append(all, Share{f.label(uint32(id)).name(), clicks})
		}
	}
	return t.leaders(all)
}

func (t *tables) referrerTable() []Share {
	if direct := t.byID[referrers][idDirect]; direct > 0 {
		t.host(nameDirect).Clicks += direct // a host may be called that too
	}
	return t.leaders(slices.Collect(t.hosts))
}

// targetTable is nil for a link that has never chosen a target.
func (t *tables) targetTable(known names) []Share {
	if known == "" {
		return nil
	}
	var all []Share
	for name := range known.all() {
		l := targetLabel([]byte(name))
		all = append(all, Share{name, t.byTarget[l]})
		delete(t.byTarget, l) // two names may have one hash
	}
	return t.leaders(all)
}

func largestFirst(a, b Share) int {
	return cmp.Or(cmp.Compare(b.Clicks, a.Clicks), cmp.Compare(a.Name, b.Name))
}

// leaders makes a table of the leading names and "other", largest first.
func (t *tables) leaders(all []Share) []Share {
	table := []Share{}
	for _, share := range all {
		if share.Clicks > 0 && share.Name != nameOther {
			table = keepBest(table, share, maxNames, largestFirst)
		}
	}
	other := Share{nameOther, t.clicks}
	for _, share := range table {
		other.Clicks -= min(share.Clicks, other.Clicks)
	}
	if other.Clicks > 0 {
		table = keepBest(table, other, maxNames+1, largestFirst)
	}
	return table
}

// keepBest puts item into a sorted list, of which it keeps the first limit.
func keepBest[T any](list []T, item T, limit int, compare func(a, b T) int) []T {
	if len(list) >= limit {
		if limit <= 0 || compare(item, list[limit-1]) >= 0 {
			return list
		}
		list = list[:limit-1]
	}
	i, _ := slices.BinarySearchFunc(list, item, compare)
	return slices.Insert(list, i, item)
}
