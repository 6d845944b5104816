package app

import "example.com/urlshort/internal/transfer"

func (a *App) wireTransfer() error {
	a.Handle(transfer.Routes(transfer.Options{Service: a.Service, Lister: a.Options.Lister, Room: a.Room, Now: a.Now})...)
	return nil
}
