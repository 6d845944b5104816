package api

import (
	"net/http"
	"strings"

	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/features/history"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/shortener"
)

// SetChangeID names the change that a request has made, if it has made any.
func SetChangeID(w http.ResponseWriter, id history.ID) {
	if id != "" {
		w.Header().Set("Change-Id", string(id))
	}
}

func showHistory(w http.ResponseWriter, r *server.Request) error {
	l, err := r.Links.OwnOrTrashed(r.Context(), r.Caller, r.Code())
	if err != nil {
		return err
	}
	if err := r.Reserve(int64(4 * field.Size(l))); err != nil {
		return err
	}
	return server.WriteJSON(w, http.StatusOK, map[string][]history.Item{"items": history.Items(r.Fields(), l)})
}

func listChanges(w http.ResponseWriter, r *server.Request) error {
	limit, err := r.IntParam("limit", 50, 1, 1000)
	if err == nil {
		err = r.Reserve(links.ChangesBytes)
	}
	if err != nil {
		return err
	}
	changes, next, err := r.Links.Changes(r.Context(), r.Caller, r.URL.Query().Get("cursor"), limit)
	if err != nil {
		return err
	}
	return server.WriteJSON(w, http.StatusOK, struct {
		Items []links.ChangeRecord `json:"items"`
		Next  string               `json:"next,omitempty"`
	}{changes, next})
}

func undo(w http.ResponseWriter, r *server.Request) error {
	body, err := server.ReadBody(w, r)
	if err != nil {
		return err
	}
	if strings.Trim(string(body), "{} \t\r\n") != "" { // such as a dryRun, which would not be heeded
		return shortener.Errorf(shortener.InvalidBody, "", "An undo takes no body.")
	}
	return runJob(w, r, links.Job{Undo: history.ID(r.Param("id"))})
}
