// Package reports has the routes that answer questions about clicks.
package reports

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"example.com/urlshort/internal/clicks"
	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

const (
	minWindow, defaultWindow = time.Minute, 5 * time.Minute
	defaultLimit, maxLimit   = 10, 1000
)

// Reports answers for the API and the web page.
type Reports struct {
	Reporter clicks.Reporter // nil if analytics are off
	// ForPeople gives a CSV the links' tags, and the byte-order mark without which Excel garbles it.
	ForPeople bool
}

// Routes returns the API's routes.
func (h Reports) Routes() []server.Route {
	report := slices.Concat(clicks.RangeNames, []string{"format", "domain"})
	summary := slices.Concat(clicks.RangeNames, []string{"format", "limit"}, links.FilterNames)
	return []server.Route{
		{Method: http.MethodGet, Path: "/api/v1/urls/:code/stats", Params: report, Need: server.NeedKey, Handle: h.report},
		{Method: http.MethodGet, Path: "/api/v1/stats", Params: summary, Need: server.NeedKey, Handle: h.summary},
		{Method: http.MethodGet, Path: "/api/v1/top", Params: []string{"window", "limit"}, Need: server.NeedKey, Handle: h.top},
	}
}

// errOff is the answer of a server without analytics.
var errOff = shortener.Errorf(shortener.NotFound, "", "This server runs with -analytics=false, and keeps hits alone. GET /stats/<key> has them.")

// parse reads the parameters that both reports take.
func (h Reports) parse(r *server.Request) (over clicks.Range, csv bool, err error) {
	params := r.URL.Query()
	switch format := params.Get("format"); {
	case h.Reporter == nil:
		return over, false, errOff
	case format != "" && format != "json" && format != "csv":
		return over, false, shortener.Errorf(shortener.InvalidField, "format", "format must be json or csv.")
	default:
		over, err = clicks.ParseRange(params, r.Links.Core.Now())
		return over, format == "csv", err
	}
}

func (h Reports) report(w http.ResponseWriter, r *server.Request) error {
	l, err := r.OwnLink(r.Code())
	if err != nil {
		return err
	}
	over, csv, err := h.parse(r)
	if err != nil {
		return err
	}
	if csv {
		return h.WriteLinkCSV(w, r, l, over)
	}
	report, err := h.Report(r, l, over)
	if err != nil {
		return err
	}
	return server.WriteJSON(w, http.StatusOK, report)
}

// Report describes the clicks on a link that the caller may see.
func (h Reports) Report(r *server.Request, l shortener.Link, over clicks.Range) (clicks.Report, error) {
	history, err := h.history(r, l)
	if err != nil {
		return clicks.Report{}, err
	}
	report, view := history.Report(over), r.View(l)
	chooses := func(f field.Field) bool { return (f.Name == "rules" || f.Name == "split") && f.Text(&view) != "" }
	if report.Targets == nil && slices.ContainsFunc(r.Fields(), chooses) {
		report.Targets = []clicks.Share{}
	}
	return report, nil
}

func (h Reports) history(r *server.Request, l shortener.Link) (clicks.History, error) {
	const size = 256 << 10 // of a report with the most buckets, and its text
	if err := r.Reserve(size); err != nil {
		return clicks.History{}, err
	}
	return h.Reporter.History(r.Context(), l)
}

func (h Reports) summary(w http.ResponseWriter, r *server.Request) error {
	over, csv, err := h.parse(r)
	if err != nil {
		return err
	}
	filter, badFilter := r.Filter()
	limit, badLimit := r.IntParam("limit", defaultLimit, 1, maxLimit)
	if err := cmp.Or(badFilter, badLimit); err != nil {
		return err
	}
	if csv {
		return h.WriteCSV(w, r, filter, over)
	}
	summary, err := h.Summarize(r, filter, clicks.SummaryQuery{Over: over, Limit: limit})
	if err != nil {
		return err
	}
	return server.WriteJSON(w, http.StatusOK, summary)
}

// Summarize answers q, whose Selection it sets, about the caller's links that match filter.
func (h Reports) Summarize(r *server.Request, filter links.Filter, q clicks.SummaryQuery) (clicks.Summary, error) {
	q.Selection = selection(r, filter, false)
	summary, err := clicks.Summarize(r.Context(), h.Reporter, q)
	for i, l := range summary.Links {
		summary.Links[i].ShortURL = r.ShortURL(store.Join(l.Domain, l.Code))
	}
	return summary, err
}

// selection has the newest links first, in case of a limit, unless it is whole.
func selection(r *server.Request, filter links.Filter, whole bool) clicks.Selection {
	q := links.Query{Caller: r.Caller.Caller, Filter: filter, OldestFirst: whole}
	return clicks.Selection{Has: r.Links.Matcher(q), Links: r.Links.All(r.Context(), q), Whole: whole, Reserve: r.Reserve}
}

func (h Reports) top(w http.ResponseWriter, r *server.Request) error {
	if h.Reporter == nil {
		return errOff
	}
	window, err := time.ParseDuration(cmp.Or(r.URL.Query().Get("window"), defaultWindow.String()))
	if err != nil || window < minWindow || window > clicks.MaxWindow {
		return shortener.Errorf(shortener.InvalidField, "window", "window must be a duration from 1m to 1h, such as 5m.")
	}
	limit, err := r.IntParam("limit", defaultLimit, 1, maxLimit)
	if err != nil {
		return err
	}
	items, err := h.Reporter.Top(r.Context(), r.Caller.Caller, window, limit)
	if err != nil {
		return err
	}
	for i := range items {
		items[i].Domain, items[i].Code = store.Split(items[i].Code)
	}
	return server.WriteJSON(w, http.StatusOK, struct {
		Items []clicks.HotLink `json:"items"`
	}{append([]clicks.HotLink{}, items...)})
}
