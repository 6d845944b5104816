package app

import "example.com/urlshort/internal/openapi"

func (a *App) wireOpenAPI() error {
	a.Handle(openapi.Route())
	return nil
}
