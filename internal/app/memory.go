package app

func (a *App) wireMemory() error { return nil }
