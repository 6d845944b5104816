package clicks

import (
	"cmp"
	"slices"
	"time"

	"example.com/urlshort/shortener"
)

// maxNames is how many rows a table has, besides "other".
const maxNames = 50

// Report answers q about link, whose rollup r is. It fails only for a range
// that is empty or has too many buckets, with an error for the caller to see.
func (r *Rollup) Report(link shortener.Link, q ReportQuery, now time.Time) (Report, error) {
	edges, err := edgesOf(q)
	if err != nil {
		return Report{}, err
	}
	report := Report{Code: link.Code, Hits: link.Hits, Visitors: r.visitors.count(), Zone: q.Zone.String()}
	r.reportSeries(&report, edges, minuteOf(now.Unix()))
	r.reportTables(&report, edges[0], edges[len(edges)-1])
	return report, nil
}

func (r *Rollup) reportSeries(report *Report, edges []int64, now int32) {
	report.Series = make([]Bucket, len(edges)-1)
	for i := range report.Series {
		report.Series[i].Start = time.Unix(edges[i], 0).UTC()
	}
	bucketOf := func(t int64) int {
		i, _ := slices.BinarySearch(edges, t+1)
		return i - 1
	}
	for _, sp := range r.series {
		// Aged here too, so that the answer does not depend on when r was last tidied.
		sp = sp.aged(now)
		start, end := int64(sp.start)*60, int64(sp.end())*60
		if end <= edges[0] || start >= edges[len(edges)-1] {
			continue
		}
		i := bucketOf(start)
		if i < 0 || end > edges[i+1] {
			// The span cannot be divided. Its middle finds the local day that has most of it.
			report.Partial = true
			i = bucketOf((start + end) / 2)
		}
		if i >= 0 && i < len(report.Series) {
			report.Series[i].Clicks += sp.clicks
			report.Series[i].Bots += sp.bots
			report.Clicks += sp.clicks
			report.Bots += sp.bots
		}
	}
}

func (r *Rollup) reportTables(report *Report, from, to int64) {
	// A year has tens of thousands of rows, so they are summed by number, and named after.
	var byID [facetCount][maxID + 1]uint64
	hosts := len(r.archive) / 32 // about as many as it has if all differ, which is the slow case
	byHost := make(map[string]int, hosts)
	tables := [facetCount][]Share{referrers: make([]Share, 0, hosts)}
	addHost := func(host []byte, clicks uint64) {
		i, ok := byHost[string(host)]
		if !ok {
			i = len(tables[referrers])
			tables[referrers] = append(tables[referrers], Share{Name: string(host)})
			byHost[tables[referrers][i].Name] = i
		}
		tables[referrers][i].Clicks += clicks
	}
	for p := range r.pages() {
		if start := int64(p.day) * secondsADay; start+secondsADay <= from || start >= to {
			continue
		}
		report.Partial = report.Partial || p.trimmed
		for row := range p.rows() {
			if row.label.isHost() {
				addHost(row.host, row.clicks)
			} else {
				byID[row.label.facet()][row.label.id()] += row.clicks
			}
		}
	}
	for f := range facetCount {
		for id, clicks := range &byID[f] {
			switch l := f.label(uint32(id)); {
			case clicks == 0:
			case f == referrers: // a host may be called "direct" too
				addHost([]byte(l.name()), clicks)
			default:
				tables[f] = append(tables[f], Share{Name: l.name(), Clicks: clicks})
			}
		}
	}
	report.Countries, report.Referrers = leaders(tables[countries]), leaders(tables[referrers])
	report.Devices, report.Browsers, report.Systems = leaders(tables[devices]), leaders(tables[browsers]), leaders(tables[systems])
}

// leaders makes a table of the leading names and "other", largest first.
func leaders(all []Share) []Share {
	largestFirst := func(a, b Share) int {
		if a.Clicks != b.Clicks {
			return cmp.Compare(b.Clicks, a.Clicks)
		}
		return cmp.Compare(a.Name, b.Name)
	}
	table := make([]Share, 0, min(len(all), maxNames)+1)
	other := Share{Name: nameOther}
	for _, share := range all {
		if other.Clicks += share.Clicks; share.Name != nameOther {
			table = keepBest(table, share, maxNames, largestFirst)
		}
	}
	for _, share := range table {
		other.Clicks -= share.Clicks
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
