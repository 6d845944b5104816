package app

import (
	"example.com/urlshort/internal/transfer"
	"example.com/urlshort/internal/yourls"
)

// wireTransfer adds what people need to move here: import, export, and the API
// that their tools already speak.
func (a *App) wireTransfer() error {
	a.Handle(transfer.Routes(transfer.Options{Service: a.Service, Lister: a.Options.Lister, Room: a.Room, Now: a.Now})...)
	a.Handle(yourls.Routes(yourls.Options{Guard: a.Options.Guard, Lister: a.Options.Lister, Self: a.self, Log: a.Log})...)
	return nil
}
