package clicks

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"
	_ "time/tzdata" // for machines and containers without zone files

	"example.com/urlshort/internal/server"
	"example.com/urlshort/shortener"
)

// The limits of the top list.
const (
	minWindow, defaultWindow, maxWindow = time.Minute, 5 * time.Minute, time.Hour
	defaultTop, maxTop                  = 10, 1000
)

// Routes returns the routes that ask reporter. If it is nil, they answer that
// analytics are off.
func Routes(reporter server.Reporter, now func() time.Time) []server.Route {
	h := handlers{reporter, now}
	return []server.Route{
		{Method: http.MethodGet, Path: "/api/v1/urls/:code/stats", Need: server.NeedKey, Handle: h.stats},
		{Method: http.MethodGet, Path: "/api/v1/top", Need: server.NeedKey, Handle: h.top},
	}
}

type handlers struct {
	reporter server.Reporter
	now      func() time.Time
}

func errOff() error {
	return server.Errorf(shortener.NotFound, "", "This server runs with -analytics=false, and keeps hits alone. GET /stats/<key> has them.")
}

func (h handlers) stats(w http.ResponseWriter, r *server.Request) error {
	link, err := r.OwnLink(r.Param("code"))
	if err != nil {
		return err
	}
	if h.reporter == nil {
		return errOff()
	}
	q, err := parseQuery(r.URL.Query(), h.now())
	if err != nil {
		return err
	}
	report, err := h.reporter.Report(r.Context(), link, q)
	if err != nil {
		return err
	}
	return server.WriteJSON(w, http.StatusOK, report)
}

func (h handlers) top(w http.ResponseWriter, r *server.Request) error {
	if h.reporter == nil {
		return errOff()
	}
	window, err := time.ParseDuration(cmp.Or(r.URL.Query().Get("window"), defaultWindow.String()))
	if err != nil || window < minWindow || window > maxWindow {
		return server.Errorf(shortener.InvalidField, "window", "window must be a duration from 1m to 1h, such as 5m.")
	}
	limit, err := r.IntParam("limit", defaultTop, 1, maxTop)
	if err != nil {
		return err
	}
	items, err := h.reporter.Top(r.Context(), r.Actor(), window, limit)
	if err != nil {
		return err
	}
	return server.WriteJSON(w, http.StatusOK, struct {
		Items []server.HotLink `json:"items"`
	}{append([]server.HotLink{}, items...)})
}

func parseQuery(params url.Values, now time.Time) (q server.ReportQuery, err error) {
	// A "+" that was not escaped, in an offset or in Etc/GMT+3, arrives as a space.
	param := func(name string) string { return strings.ReplaceAll(params.Get(name), " ", "+") }

	q.Granularity = cmp.Or(server.Granularity(param("granularity")), server.ByDay)
	if q.Granularity != server.ByMinute && q.Granularity != server.ByHour && q.Granularity != server.ByDay {
		return q, server.Errorf(shortener.InvalidField, "granularity", "granularity must be minute, hour or day.")
	}
	if q.Zone, err = time.LoadLocation(param("tz")); err != nil || q.Zone == time.Local {
		return q, server.Errorf(shortener.InvalidField, "tz", "tz must be the IANA name of a time zone, such as Europe/Istanbul or UTC.")
	}

	days := calendar{q.Zone, secondsADay}
	q.To = time.Unix(now.Unix()+1, 0)
	if text := param("to"); text != "" {
		if q.To, err = parseBound("to", text, q.Zone, days.end); err != nil {
			return q, err
		}
	}
	if text := param("from"); text == "" {
		q.From = defaultFrom(q)
	} else if q.From, err = parseBound("from", text, q.Zone, days.start); err != nil {
		return q, err
	}
	_, err = edgesOf(q)
	return q, err
}

// defaultFrom gives 30 days, 720 hours or 1,440 minutes, counting the bucket in which q ends.
func defaultFrom(q server.ReportQuery) time.Time {
	last := q.To.Add(-time.Nanosecond).In(q.Zone)
	switch q.Granularity {
	case server.ByMinute:
		return last.Add(time.Minute - 24*time.Hour)
	case server.ByHour:
		return last.Add(time.Hour - 30*24*time.Hour)
	}
	return time.Unix(calendarOf(q).start(noon(last.Year(), last.Month(), last.Day()-29, q.Zone)), 0)
}

// noon is a time that a day surely has; a change of the clocks may skip midnight.
func noon(year int, month time.Month, day int, zone *time.Location) int64 {
	return time.Date(year, month, day, 12, 0, 0, 0, zone).Unix()
}

// parseBound reads a time, or a date, of which edge chooses the start or the end.
func parseBound(field, text string, zone *time.Location, edge func(int64) int64) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		t, err := time.Parse(layout, strings.ToUpper(text))
		if err != nil {
			continue
		}
		if layout == time.DateOnly {
			t = time.Unix(edge(noon(t.Year(), t.Month(), t.Day(), zone)), 0)
		}
		// JSON has no spelling for a bucket outside these years.
		if t.UTC().Year() >= 1 && t.Add(-time.Nanosecond).UTC().Year() <= 9999 {
			return t, nil
		}
	}
	return time.Time{}, server.Errorf(shortener.InvalidField, field,
		"%s must be a date such as 2027-01-31, or a time with an offset such as 2027-01-31T09:00:00Z, in the years 1 to 9999.", field)
}
