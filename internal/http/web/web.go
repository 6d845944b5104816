// Package web is what people see: the pages under / and /-/, the page for a
// link that leads nowhere, and QR codes.
//
// Every page is rendered here, and every change is a form that is posted and
// redirected, so all but import works without JavaScript. The script adds the
// copy buttons, the visitor's time zone, and refreshing: it fetches the page
// again and swaps the parts marked data-live.
//
// The package decides nothing about access. Its routes say what they need, and
// reach links through the same links.Service as the API.
package web

import (
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"

	"example.com/urlshort/internal/clicks"
	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/http/api"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/internal/links/transfer"
)

// Options configure a Site.
type Options struct {
	Links    *links.Service
	Reporter clicks.Reporter // nil if analytics are off
	Importer *transfer.Importer

	BaseURL      string // as a browser spells it, or empty
	RedirectOnly bool   // no route is mounted, so an error page may point to none

	// For the hints that only an admin is shown.
	LostAtExit   bool // links last no longer than the process
	HasCountries bool // the server has a way to tell a click's country
}

// A Site is the pages of one server. It is safe for concurrent use.
type Site struct {
	opts   Options
	base   string // the escaped path of BaseURL, which begins every address in a page
	now    func() time.Time
	assets assets

	monthTops     monthTops
	problemPolicy string
	// Parsed for the first visitor, so that a server that only redirects never pays for it.
	templates func() *template.Template
}

// New returns a site.
func New(opts Options) *Site {
	s := &Site{opts: opts, now: opts.Links.Core.Now, assets: loadAssets(), problemPolicy: problemPolicy()}
	_, rest, _ := strings.Cut(opts.BaseURL, "://")
	if i := strings.IndexByte(rest, '/'); i >= 0 {
		s.base = rest[i:]
	}
	s.templates = sync.OnceValue(s.parseTemplates)
	return s
}

// Routes returns the pages, their files, and the API's route for QR codes.
func (s *Site) Routes() []server.Route {
	const get, post = http.MethodGet, http.MethodPost
	routes := []server.Route{
		{Method: get, Path: "/api/v1/urls/:code/qr", Params: qrParams, Need: server.NeedKey, Handle: serveQR},
		{Method: get, Path: "/favicon.ico", Need: server.NeedNothing, Handle: s.assets.favicon.serve},
		{Method: get, Path: "/robots.txt", Need: server.NeedNothing, Handle: s.robots},
		{Method: get, Path: stylePath, Need: server.NeedNothing, Handle: s.assets.style.serve},
		{Method: get, Path: scriptPath, Need: server.NeedNothing, Handle: s.assets.script.serve},
	}
	page := func(method, path string, need server.Need, handle server.Handler, params ...string) {
		routes = append(routes, server.Route{Method: method, Path: path, Params: params, Need: need, Page: true, Handle: handle})
	}
	page(get, "/", server.NeedCaller, s.home)
	page(get, "/-/", server.NeedCaller, s.home) // where -root-url leaves it
	page(post, "/", server.NeedCreator, withForm(s.shorten))
	page(get, "/-/signin", server.NeedCaller, s.askForKey)
	page(post, "/-/signin", server.NeedCaller, withForm(s.signIn))
	page(post, "/-/signout", server.NeedCaller, s.signOut)
	page(get, "/-/session", server.NeedKey, stillSignedIn)
	page(get, "/-/bookmarklet", server.NeedCreator, s.bookmarklet)
	page(get, "/-/links/:code", server.NeedKey, s.link)
	page(get, "/-/links/:code/qr", server.NeedKey, downloadQR, qrParams...)
	page(get, "/-/links/:code/edit", server.NeedKey, s.askForEdit)
	page(post, "/-/links/:code/edit", server.NeedKey, withForm(s.edit))
	page(post, "/-/links/:code/names", server.NeedKey, withForm(s.addName))
	page(post, "/-/links/:code/switch", server.NeedKey, withForm(s.turnOnOrOff))
	page(get, "/-/links/:code/delete", server.NeedKey, s.confirmDelete)
	page(post, "/-/links/:code/delete", server.NeedKey, withForm(s.delete))
	page(post, "/-/links/:code/restore", server.NeedKey, s.press(links.Restore, links.Revive, "restored"))
	page(post, "/-/links/:code/check", server.NeedKey, withForm(s.check))
	page(get, changesPath, server.NeedKey, s.changes)
	page(post, changesPath+"/:id/undo", server.NeedKey, withForm(s.undo))
	page(get, "/-/links", server.NeedKey, withForm(s.list))
	page(get, "/-/tags", server.NeedKey, s.tags)
	page(get, "/-/tags.json", server.NeedKey, s.suggestTags)
	page(get, "/-/bulk", server.NeedKey, withForm(s.bulk))
	page(post, "/-/bulk", server.NeedKey, withForm(s.bulk))
	page(post, "/-/bulk/download", server.NeedKey, withForm(s.download))
	page(post, "/-/links/:code/takedown", server.NeedAdmin, s.press(links.Edit, takeDown, "takenDown"))
	page(post, "/-/links/:code/unlock", server.NeedAdmin, s.press(links.Edit, field.Set(field.TagLocked, ""), "unlocked"))
	page(get, teamPath, server.NeedAdmin, s.team)
	page(post, teamPath, server.NeedAdmin, withForm(s.addKey))
	page(post, teamPath+"/:id/revoke", server.NeedAdmin, s.revokeKey)
	page(get, "/-/transfer", server.NeedKey, s.transfer)
	page(post, "/-/import", server.NeedKey, api.Import(s.opts.Importer, true), transfer.ParamNames...)
	page(get, "/-/export", server.NeedKey, api.Export(true), api.ExportParams...)
	if s.opts.Reporter != nil {
		page(get, reportsPath, server.NeedKey, s.reportsPage)
		page(get, "/-/links/:code/clicks", server.NeedKey, s.linkCSV)
	}
	return routes
}

func (s *Site) transfer(w http.ResponseWriter, r *server.Request) error {
	return s.render(w, http.StatusOK, "transfer", struct {
		frame
		Domains []string
	}{s.frame(r, "transfer", "Import and export"), r.Hosts()})
}
