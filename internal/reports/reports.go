// Package reports has the routes that answer questions about clicks.
package reports

import (
	"cmp"
	"net/http"
	"time"

	"example.com/urlshort/internal/clicks"
	"example.com/urlshort/internal/server"
	"example.com/urlshort/shortener"
)

// The limits of the top list.
const (
	minWindow, defaultWindow = time.Minute, 5 * time.Minute
	defaultTop, maxTop       = 10, 1000
)

// Routes returns the routes that ask reporter. If it is nil, they answer that
// analytics are off.
func Routes(reporter clicks.Reporter, now func() time.Time) []server.Route {
	h := handlers{reporter, now}
	return []server.Route{
		{Method: http.MethodGet, Path: "/api/v1/urls/:code/stats", Need: server.NeedKey, Handle: h.stats},
		{Method: http.MethodGet, Path: "/api/v1/top", Need: server.NeedKey, Handle: h.top},
	}
}

type handlers struct {
	reporter clicks.Reporter
	now      func() time.Time
}

func errOff() error {
	return shortener.Errorf(shortener.NotFound, "", "This server runs with -analytics=false, and keeps hits alone. GET /stats/<key> has them.")
}

func (h handlers) stats(w http.ResponseWriter, r *server.Request) error {
	link, err := r.OwnLink(r.Param("code"))
	if err != nil {
		return err
	}
	if h.reporter == nil {
		return errOff()
	}
	q, err := clicks.ParseQuery(r.URL.Query(), h.now())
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
	if err != nil || window < minWindow || window > clicks.MaxWindow {
		return shortener.Errorf(shortener.InvalidField, "window", "window must be a duration from 1m to 1h, such as 5m.")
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
		Items []clicks.HotLink `json:"items"`
	}{append([]clicks.HotLink{}, items...)})
}
