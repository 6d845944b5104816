package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"

	"example.com/urlshort/internal/clicks"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

const (
	reportsPath = "/-/reports"
	// Of links, and of tags: how many are listed, and how many before the fold.
	leadersListed, leadersShown = 50, 10
)

type reportsPage struct {
	frame
	Choices   url.Values // what the address holds
	Domains   []string
	Range     chosenRange
	NoSuchTag *missingTag
	Error     string

	Report       drawing
	Before       clicks.Bucket
	BeforePeriod string
	Links, Tags  table
	TagNames     []clicks.Share

	base string
}

// With returns the page's address with some choices changed, given as names and values in turn.
func (p reportsPage) With(changes ...string) string {
	return p.base + withQuery(url.URL{Path: reportsPath, RawQuery: p.Choices.Encode()}, changes...)
}

// Change says how a count compares with that of the period before.
func (reportsPage) Change(now, before uint64) string {
	switch change := 100 * (float64(now) - float64(before)) / float64(before); {
	case before == 0 || now == before:
		return ""
	case change > -1 && change < 1:
		return fmt.Sprintf("%+.1f%%", change)
	default:
		return fmt.Sprintf("%+.0f%%", change)
	}
}

func (s *Site) reportsPage(w http.ResponseWriter, r *server.Request) (err error) {
	page := reportsPage{frame: s.frame(r, "reports", "Reports"), Choices: url.Values{}, Domains: r.Hosts(), base: s.base}
	params := r.URL.Query()
	for _, name := range append([]string{"range", "from", "to"}, links.FilterNames...) {
		if value := params.Get(name); value != "" {
			page.Choices.Set(name, value)
		}
	}
	page.Range, err = s.chooseRange(r, anyAge)
	if err != nil {
		return err
	}
	over := page.Range.over
	filter, err := r.Filter()
	page.Error = page.Range.Error
	if shortener.ReasonOf(err) == shortener.InvalidField {
		page.Error = sentence(server.ProblemOf(err).Detail)
	}
	switch {
	case page.Error != "":
		return s.render(w, http.StatusBadRequest, "reports", page)
	case err != nil:
		return err
	case params.Get("format") == "csv":
		return s.reports().WriteCSV(w, r, filter, over)
	}

	before, err := rangeBefore(over, s.now())
	if err != nil {
		return err
	}
	summary, err := s.reports().Summarize(r, filter, clicks.SummaryQuery{Over: over, Before: &before, Limit: leadersListed})
	if err != nil {
		return err
	}
	if summary.Clicks == 0 {
		if page.NoSuchTag, err = s.missingTag(r); err != nil {
			return err
		}
	}
	page.Report = s.draw(summary.Figures, over, page.frame)
	page.TagNames = summary.Tags
	page.Before, page.BeforePeriod = summary.Before, period(before.From(), before.To(), page.Zone)
	var links, tags []tableLine
	for _, l := range summary.Links {
		if l.Clicks > 0 {
			row := newTableLine(cmp.Or(l.Title, l.Code), l.Clicks, summary.Clicks)
			row.Aside = fullName(r, store.Join(l.Domain, l.Code))
			row.Page = s.base + linkAddress(r, store.Join(l.Domain, l.Code), "", "range", page.Range.Span.Key, "from", page.Range.From, "to", page.Range.To)
			links = append(links, row)
		}
	}
	for _, tag := range summary.Tags {
		row := newTableLine(tag.Name, tag.Clicks, summary.Clicks)
		row.Page = page.With("tag", tag.Name)
		tags = append(tags, row)
	}
	page.Links, page.Tags = fold("Top links", links, leadersShown), fold("Tags", tags, leadersShown)
	return s.render(w, http.StatusOK, "reports", page)
}
