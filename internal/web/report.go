package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"example.com/urlshort/internal/clicks"
	"example.com/urlshort/internal/server"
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

type reportPage struct {
	frame
	Link   row
	QR     picture
	Span   span
	Spans  []span
	Report clicks.Report
	Chart  chart
	Tables []table

	HintCountries bool // the visitor could give the server a source of them
}

func (s *Site) link(w http.ResponseWriter, r *server.Request) error {
	link, err := r.OwnLink(r.Param("code"))
	if err != nil {
		return err
	}
	page := reportPage{frame: s.frame(r, "links", cmp.Or(link.Title, link.Code)), Spans: spans}
	page.Link = s.row(r, page.frame, link)
	if page.QR, err = s.picture(r, link); err != nil {
		return err
	}
	if page.HasReports {
		now := s.opts.Now()
		page.Span = chooseSpan(r.URL.Query().Get("range"), now.Sub(link.CreatedAt))
		if page.Report, err = s.opts.Reporter.Report(r.Context(), link, page.Span.query(now, page.Zone)); err != nil {
			return err
		}
		page.Chart = newChart(page.Report.Series, page.Span.granularity, page.Zone)
		page.Tables = tablesOf(page.Report)
		page.HintCountries = page.Admin && !s.opts.HasCountries
	}
	return s.render(w, http.StatusOK, "link", page)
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
