package app

func (a *App) wireWeb() error { return nil }
