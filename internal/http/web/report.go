package web

import (
	"fmt"
	"net/http"
	"slices"

	"example.com/urlshort/internal/clicks"
	"example.com/urlshort/internal/http/reports"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/shortener"
)

func (s *Site) reports() reports.Reports {
	return reports.Reports{Reporter: s.opts.Reporter, ForPeople: true}
}

// A drawing is the figures of a report or a summary, ready to draw.
type drawing struct {
	clicks.Figures
	Period string
	Chart  chart
	Coarse chart   // for a phone; zero if Chart has few bars
	Tables []table // none if no person has clicked
	// TablesCount is the people's clicks in TablesPeriod, which may be wider than Period.
	TablesCount  uint64
	TablesPeriod string
}

func (s *Site) draw(f clicks.Figures, over clicks.Range, in frame) drawing {
	d := drawing{
		Figures: f, Period: period(over.From(), over.To(), in.Zone), Chart: newChart(f.Series, over.Granularity, 1, in.Zone),
		TablesCount: totalOf(f.Devices), TablesPeriod: period(f.TablesFrom, f.TablesTo, in.Zone),
	}
	if len(f.Series) > maxTouchBars {
		d.Coarse = coarseChart(f.Series, over.Granularity, in.Zone)
	}
	if f.Clicks > 0 {
		countries := newTable("Countries", f.Countries)
		// The hint is for a visitor who could give the server a source of them.
		countries.OfCountries, countries.Hint = true, in.Admin && !s.opts.HasCountries
		d.Tables = []table{
			newTable("Referrers", f.Referrers), countries,
			newTable("Devices", f.Devices), newTable("Browsers", f.Browsers), newTable("Systems", f.Systems),
		}
	}
	return d
}

// A linkReport is the part of a link's page that shows its clicks.
type linkReport struct {
	drawing
	On     bool // there are analytics to show
	Link   shownLink
	Range  chosenRange
	Unseen uint64
}

func (s *Site) linkReport(r *server.Request, in frame, link shownLink) (part linkReport, err error) {
	part = linkReport{On: in.HasReports && link.SameAs() == nil, Link: link}
	if !part.On {
		return part, nil
	}
	if part.Range, err = s.chooseRange(r, s.now().Sub(link.CreatedAt)); err != nil {
		return part, err
	}
	report, err := s.reports().Report(r, link.Link, part.Range.over)
	if err != nil {
		return part, err
	}
	part.drawing = s.draw(report.Figures, part.Range.over, in)
	part.Unseen = report.Unseen
	if part.Tables != nil && len(report.Targets) > 0 {
		targets := newTable("Targets", report.Targets)
		targets.Wide = true
		part.Tables = append(part.Tables, targets)
	}
	return part, nil
}

func (s *Site) linkCSV(w http.ResponseWriter, r *server.Request) error {
	link, err := r.OwnLink(r.Code())
	if err != nil {
		return err
	}
	chosen, err := s.chooseRange(r, s.now().Sub(link.CreatedAt))
	if err != nil {
		return err
	}
	if chosen.Error != "" {
		return shortener.Errorf(shortener.InvalidField, "from", "%s", chosen.Error)
	}
	return s.reports().WriteLinkCSV(w, r, link, chosen.over)
}

// tableLines are shown at once; the rest of a table is folded away.
const tableLines = 6

// A table is one of a report's, ready to draw.
type table struct {
	Title       string
	Rows, More  []tableLine
	OfCountries bool // the names are codes, which the script spells out
	Hint, Wide  bool
}

type tableLine struct {
	Name, Aside string
	Page        string // where the name leads, if anywhere
	Clicks      uint64
	Width       percent
	Share       string
}

func newTableLine(name string, clicks, of uint64) tableLine {
	row := tableLine{Name: name, Clicks: clicks, Width: share(clicks, of)}
	row.Share = fmt.Sprintf("%.0f%%", float64(row.Width))
	if clicks > 0 && row.Width < 1 {
		row.Share = "<1%"
	}
	return row
}

func fold(title string, rows []tableLine, shown int) table {
	shown = min(len(rows), shown)
	return table{Title: title, Rows: rows[:shown], More: rows[shown:]}
}

// words are the names in a report that are not a host's or a product's.
var words = []string{"direct", "other", "unknown", "desktop", "mobile", "tablet"}

func totalOf(shares []clicks.Share) (total uint64) {
	for _, s := range shares {
		total += s.Clicks
	}
	return total
}

func newTable(title string, shares []clicks.Share) table {
	rows, total := make([]tableLine, len(shares)), totalOf(shares)
	for i, s := range shares {
		if slices.Contains(words, s.Name) {
			s.Name = capital(s.Name)
		}
		rows[i] = newTableLine(s.Name, s.Clicks, total)
	}
	return fold(title, rows, tableLines)
}
