package app

func (a *App) wireOpenAPI() error { return nil }
