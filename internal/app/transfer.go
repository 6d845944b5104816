package app

func (a *App) wireTransfer() error { return nil }
