package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"example.com/urlshort/internal/features/names"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/shortener"
)

func show(w http.ResponseWriter, r *server.Request) error {
	link, err := r.OwnLink(r.Code())
	if err != nil {
		return err
	}
	return writeTagged(w, r, link)
}

func edit(w http.ResponseWriter, r *server.Request) error {
	body, err := server.ReadBody(w, r)
	if err != nil {
		return err
	}
	members, err := parseObject(trimBody(body))
	if err == nil {
		members, err = withoutUnchanged(r, members)
	}
	if err != nil {
		return err
	}
	change, err := editOf(r.Fields(), members)
	if err != nil {
		return err
	}
	link, err := apply(w, r, links.Edit, links.Request{Change: change})
	if err != nil {
		return err
	}
	return writeTagged(w, r, link)
}

// apply makes a request to the link that the path names, if that is still what If-Match says.
func apply(w http.ResponseWriter, r *server.Request, action links.Action, req links.Request) (links.Link, error) {
	if tags := strings.Join(r.Header["If-Match"], ","); tags != "" && tags != "*" {
		req.If = func(l links.Link) bool { return strings.Contains(tags, links.ETag(l)) } // a proxy that compresses adds W/
	}
	outcome, err := r.Links.Apply(r.Context(), r.Caller, action, r.Code(), req)
	if errors.Is(err, links.ErrNoMatch) {
		err = shortener.Errorf(server.ChangedMeanwhile, "If-Match", "This link has been changed since you read it. Read it again, and send its new ETag.")
	}
	SetChangeID(w, outcome.Change)
	return outcome.Link, err
}

func writeTagged(w http.ResponseWriter, r *server.Request, l links.Link) error {
	w.Header().Set("ETag", links.ETag(l))
	return writeLink(w, http.StatusOK, r.View(l))
}

// withoutUnchanged drops the members of a PATCH that repeat what cannot be
// edited, so that a link can be sent back whole.
func withoutUnchanged(r *server.Request, members []member) ([]member, error) {
	if !slices.ContainsFunc(members, func(m member) bool { return m.name == "domain" || m.name == "sameAs" || m.name == "longUrl" }) {
		return members, nil
	}
	l, err := r.OwnLink(r.Code())
	if err != nil {
		return nil, err
	}
	view := r.View(l)
	domain, sameAs := l.Domain(), names.TieOf(l).Key()
	return slices.DeleteFunc(members, func(m member) bool {
		var text string
		if json.Unmarshal(m.json, &text) != nil {
			return false
		}
		return m.name == "domain" && (text == domain || text != "" && r.DomainNamed(text) == domain) ||
			m.name == "sameAs" && text == sameAs ||
			m.name == "longUrl" && names.Is(l) && text == view.URL
	}), nil
}

func remove(w http.ResponseWriter, r *server.Request) error {
	params := r.URL.Query()
	forGood, err := strconv.ParseBool(cmp.Or(params.Get("forGood"), "false"))
	if err != nil || params.Has("forGood") && params.Get("forGood") == "" {
		return shortener.Errorf(shortener.InvalidField, "forGood", "forGood must be true or false.")
	}
	if _, err := apply(w, r, links.Delete, links.Request{Change: links.Remove, ForGood: forGood}); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func restore(w http.ResponseWriter, r *server.Request) error {
	link, err := apply(w, r, links.Restore, links.Request{Change: links.Revive})
	if err != nil {
		return err
	}
	return writeTagged(w, r, link)
}

func check(w http.ResponseWriter, r *server.Request) error {
	link, err := r.Links.CheckNow(r.Context(), r.Caller, r.Code())
	if err != nil {
		return err
	}
	return writeTagged(w, r, link)
}
