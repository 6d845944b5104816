package web

import (
	"fmt"
	"slices"
	"time"

	"example.com/urlshort/internal/clicks"
	"example.com/urlshort/internal/server"
	"example.com/urlshort/shortener"
)

// A span is a range of time that the visitor can choose. It ends with the
// bucket that is filling now.
type span struct {
	Key, Phrase string
	buckets     int
	granularity clicks.Granularity
}

var spans = []span{
	{"1h", "the last hour", 60, clicks.ByMinute},
	{"24h", "the last 24 hours", 24, clicks.ByHour},
	{"7d", "the last 7 days", 7, clicks.ByDay},
	{"30d", "the last 30 days", 30, clicks.ByDay},
	{"90d", "the last 90 days", 90, clicks.ByDay},
	{"1y", "the last year", 365, clicks.ByDay},
}

// chooseSpan returns the span with this key, or else the shortest that holds
// the whole life of the link, up to 30 days.
func chooseSpan(key string, age time.Duration) span {
	fitting := "30d"
	switch {
	case age < 59*time.Minute:
		fitting = "1h"
	case age < 23*time.Hour:
		fitting = "24h"
	case age < 6*24*time.Hour:
		fitting = "7d"
	}
	if i := slices.IndexFunc(spans, func(s span) bool { return s.Key == key }); i >= 0 {
		return spans[i]
	}
	return chooseSpan(fitting, age)
}

// query names some moment of the first bucket, which a report then covers whole.
func (s span) query(now time.Time, zone *time.Location) clicks.ReportQuery {
	now = now.In(zone)
	q := clicks.ReportQuery{To: now.Truncate(time.Second).Add(time.Second), Granularity: s.granularity, Zone: zone}
	switch earlier := s.buckets - 1; s.granularity {
	case clicks.ByMinute:
		q.From = now.Add(-time.Duration(earlier) * time.Minute)
	case clicks.ByHour:
		q.From = now.Add(-time.Duration(earlier) * time.Hour)
	case clicks.ByDay: // noon, since some days have no midnight
		q.From = time.Date(now.Year(), now.Month(), now.Day()-earlier, 12, 0, 0, 0, zone)
	}
	return q
}

// A linkReport is the part of a link's page that shows its clicks.
type linkReport struct {
	frame
	Link   row
	Span   span
	Spans  []span
	Report clicks.Report
	Chart  chart
	Tables []table

	HintCountries bool // the visitor could give the server a source of them
}

func (s *Site) linkReport(r *server.Request, in frame, link shortener.Link) (part linkReport, err error) {
	part = linkReport{frame: in, Link: s.row(r, in, link), Spans: spans}
	if !in.HasReports {
		return part, nil
	}
	now := s.opts.Now()
	part.Span = chooseSpan(r.URL.Query().Get("range"), now.Sub(link.CreatedAt))
	if part.Report, err = s.opts.Reporter.Report(r.Context(), link, part.Span.query(now, in.Zone)); err != nil {
		return part, err
	}
	part.Chart = newChart(part.Report.Series, part.Span.granularity, in.Zone)
	part.Tables = tablesOf(part.Report)
	part.HintCountries = in.Admin && !s.opts.HasCountries
	return part, nil
}

const (
	hotLinks  = 10
	hotWindow = 5 * time.Minute
)

// A hotList is the caller's most clicked links, for the front page.
type hotList []hotRow

type hotRow struct {
	row
	Clicks uint64
	Width  percent
}

func (s *Site) hotList(r *server.Request, in frame) (list hotList, err error) {
	top, err := s.opts.Reporter.Top(r.Context(), r.Actor(), hotWindow, hotLinks)
	for _, hot := range top {
		if link, err := r.OwnLink(hot.Code); err == nil { // else deleted a moment ago
			list = append(list, hotRow{s.row(r, in, link), hot.Clicks, share(hot.Clicks, top[0].Clicks)})
		}
	}
	return list, err
}

// tableRows are shown at once; the rest of a table is folded away.
const tableRows = 6

// A table is one of a report's, ready to draw.
type table struct {
	Title       string
	Rows, More  []tableRow
	OfCountries bool // the names are codes, which the script spells out
}

type tableRow struct {
	Name   string
	Clicks uint64
	Width  percent
	Share  string
}

// words are the names in a report that are not a host's or a product's.
var words = []string{"direct", "other", "unknown", "desktop", "mobile", "tablet"}

// tablesOf returns none if no person has clicked, since all would be empty.
func tablesOf(r clicks.Report) []table {
	if len(r.Devices) == 0 {
		return nil
	}
	countries := newTable("Countries", r.Countries)
	countries.OfCountries = true
	return []table{
		newTable("Referrers", r.Referrers), countries,
		newTable("Devices", r.Devices), newTable("Browsers", r.Browsers), newTable("Systems", r.Systems),
	}
}

func newTable(title string, shares []clicks.Share) table {
	var total uint64
	for _, s := range shares {
		total += s.Clicks
	}
	rows := make([]tableRow, len(shares))
	for i, s := range shares {
		part := share(s.Clicks, total)
		rows[i] = tableRow{Name: s.Name, Clicks: s.Clicks, Width: part, Share: fmt.Sprintf("%.0f%%", float64(part))}
		if part < 1 {
			rows[i].Share = "<1%"
		}
		if slices.Contains(words, s.Name) {
			rows[i].Name = capital(s.Name)
		}
	}
	shown := min(len(rows), tableRows)
	return table{Title: title, Rows: rows[:shown], More: rows[shown:]}
}
