package web

import (
	"net/http"
	"net/url"
	"strconv"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/http/team"
	"example.com/urlshort/shortener"
)

const teamPath = "/-/team"

var roles = []option{
	{string(access.Owner), "Owner: edits its links"},
	{string(access.Viewer), "Viewer: only reads them"},
	{string(access.Admin), "Admin: all links and keys"},
	{string(access.Monitor), "Monitor: only /metrics"},
	{string(access.YOURLS), "YOURLS: only that API"},
}

type teamPage struct {
	frame
	Keys  []access.Key
	Made  access.Key // shown this once
	Roles []option
	Form  form
}

// Limit puts a key's rate in words.
func (teamPage) Limit(rate int) string {
	if rate == 0 {
		return "No limit"
	}
	return count(rate) + " a minute"
}

func (s *Site) team(w http.ResponseWriter, r *server.Request) error {
	return s.renderTeam(w, r, http.StatusOK, form{values: url.Values{}}, access.Key{})
}

func (s *Site) renderTeam(w http.ResponseWriter, r *server.Request, status int, f form, made access.Key) error {
	keys, err := s.opts.Links.Guard.Keys()
	if err != nil && made.Secret == "" { // a new key must be shown, with or without the list
		return err
	}
	return s.render(w, status, "team", teamPage{s.frame(r, "team", "Team"), keys, made, roles, f})
}

// addKey answers with a page and not a redirect, since a key must be in no address.
func (s *Site) addKey(w http.ResponseWriter, r *server.Request, f form) error {
	grant := access.Grant{Owner: f.get("owner"), Label: f.get("label"), Role: access.Role(f.get("role"))}
	if f.Uses("rate") {
		rate, err := strconv.Atoi(ungrouped(f.get("rate")))
		if err != nil {
			return s.refuseOnTeam(w, r, f, access.BadRate())
		}
		grant.Rate = &rate
	}
	made, err := team.Add(r, grant)
	if err != nil {
		return s.refuseOnTeam(w, r, f, err)
	}
	return s.renderTeam(w, r, http.StatusCreated, form{values: url.Values{}}, made)
}

// revokeKey takes a key that is unknown for revoked, since that is what a second click finds.
func (s *Site) revokeKey(w http.ResponseWriter, r *server.Request) error {
	if err := team.Revoke(r, r.Param("id")); err != nil && shortener.ReasonOf(err) != shortener.NotFound {
		return s.refuseOnTeam(w, r, form{values: url.Values{}}, err)
	}
	return s.seeOther(w, teamPath, "revoked")
}

func (s *Site) refuseOnTeam(w http.ResponseWriter, r *server.Request, f form, refusal error) error {
	status, err := f.refuse(w, refusal)
	if err != nil {
		return err
	}
	return s.renderTeam(w, r, status, f, access.Key{})
}
