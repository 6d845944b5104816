package clicks

import (
	"time"

	"example.com/urlshort/store"
)

// A Report describes the clicks on one link.
type Report struct {
	Code   string `json:"code"`
	Domain string `json:"domain,omitempty"`
	Hits   uint64 `json:"hits"`
	Figures
	Targets []Share `json:"targets,omitzero"`
	// Unseen is the hits of which there is no click, such as those of an import.
	Unseen uint64 `json:"-"`
}

// Figures are what a link's report and a summary share. Clicks are by people; Bots are the rest.
type Figures struct {
	Clicks   uint64   `json:"clicks"`
	Bots     uint64   `json:"bots"`
	Visitors uint64   `json:"visitors"`
	Zone     string   `json:"tz"`
	Partial  bool     `json:"partial,omitempty"`
	Series   []Bucket `json:"series"`

	TablesFrom time.Time `json:"tablesFrom"`
	TablesTo   time.Time `json:"tablesTo"`
	Countries  []Share   `json:"countries"`
	Referrers  []Share   `json:"referrers"`
	Devices    []Share   `json:"devices"`
	Browsers   []Share   `json:"browsers"`
	Systems    []Share   `json:"systems"`
}

// A Bucket is the clicks of one step of a report's range.
type Bucket struct {
	Start  time.Time `json:"start"`
	Clicks uint64    `json:"clicks"`
	Bots   uint64    `json:"bots"`
}

// A Share is one row of a report's table.
type Share struct {
	Name   string `json:"name"`
	Clicks uint64 `json:"clicks"`
}

// Report describes the link's clicks in a range.
func (h History) Report(over Range) Report {
	s := newSum(over, true)
	report := Report{Hits: h.Link.Hits}
	report.Domain, report.Code = store.Split(h.Link.Code)
	h.Read(func(r *Rollup) {
		s.add(r)
		report.Targets = s.tables.targetTable(r.names)
		report.Unseen = report.Hits - min(r.total(), report.Hits)
	})
	// Lost is for all links. This link's hits show whether any of those clicks were its own.
	if h.Lost != 0 && h.Lost >= max(over.edges[0], h.Link.CreatedAt.Unix()) && report.Unseen > 0 {
		s.Partial = true
	}
	report.Figures = s.figures()
	return report
}

// Buckets returns those of the range's buckets that have any of the link's clicks.
func (h History) Buckets(over Range) (buckets []Bucket) {
	h.Read(func(r *Rollup) {
		r.series.spread(over, func(i int, clicks, bots uint64) {
			buckets = append(buckets, Bucket{unix(over.edges[i]), clicks, bots})
		})
	})
	return buckets
}

// A sum adds up rollups: one for a link's report, many for a summary.
type sum struct {
	Figures
	over     Range
	visitors sketch
	tables   *tables // nil if they are not wanted
}

func newSum(over Range, withTables bool) *sum {
	s := &sum{over: over, Figures: Figures{Zone: over.Zone.String(), Series: make([]Bucket, len(over.edges)-1)}}
	for i := range s.Series {
		s.Series[i].Start = unix(over.edges[i])
	}
	if withTables {
		s.tables = &tables{from: over.From().Unix(), to: over.To().Unix(), byHost: map[string]*Share{}, byTarget: map[label]uint64{}}
	}
	return s
}

// add returns the rollup's own part.
func (s *sum) add(r *Rollup) (own Bucket) {
	guessed := r.series.spread(s.over, func(i int, clicks, bots uint64) {
		s.Series[i].Clicks += clicks
		s.Series[i].Bots += bots
		own.Clicks += clicks
		own.Bots += bots
	})
	s.Clicks += own.Clicks
	s.Bots += own.Bots
	missing := r.missing.end > minuteOf(s.over.From().Unix()) && r.missing.start < minuteOf(s.over.To().Unix())
	s.Partial = s.Partial || guessed || missing
	if s.tables != nil {
		s.visitors.merge(r.visitors)
		s.tables.add(r, s.over, own.Clicks)
	}
	return own
}

func (s *sum) figures() Figures {
	if t := s.tables; t != nil {
		s.Visitors = s.visitors.count()
		s.Partial = s.Partial || t.partial
		const lastSecond = 253402300799 // of the year 9999, the last that JSON can write
		s.TablesFrom, s.TablesTo = unix(t.from), unix(min(t.to, lastSecond))
		s.Countries = t.table(countries)
		s.Devices = t.table(devices)
		s.Browsers = t.table(browsers)
		s.Systems = t.table(systems)
		s.Referrers = t.referrerTable()
	}
	return s.Figures
}

func unix(t int64) time.Time { return time.Unix(t, 0).UTC() }
