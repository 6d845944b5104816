package app

import (
	"net/http"

	"example.com/urlshort/internal/server"
	"example.com/urlshort/internal/web"
)

// wireWeb comes last, and shows whatever the steps before it have provided.
func (a *App) wireWeb() error {
	site := web.New(web.Options{
		Service: a.Service, Guard: a.Options.Guard, Now: a.Now, Lister: a.Options.Lister, Reporter: a.Reporter,
		Import: a.handlerOf(http.MethodPost, "/api/v1/import"), Export: a.handlerOf(http.MethodGet, "/api/v1/export"),
		BaseURL: a.Config.BaseURL, RedirectOnly: a.Options.RedirectOnly,
		LostAtExit: a.LostAtExit, HasCountries: a.Config.GeoIP != "" || a.Config.CountryHeader != "",
	})
	a.Handle(site.Routes()...)
	a.Options.ErrorPage = site.ErrorPage
	return nil
}

// handlerOf returns the handler of a route that has been added, or nil.
func (a *App) handlerOf(method, path string) server.Handler {
	for _, route := range a.routes {
		if route.Method == method && route.Path == path {
			return route.Handle
		}
	}
	return nil
}
