package app

func (a *App) wireHops() error { return nil }
