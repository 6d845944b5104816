package app

func (a *App) wireMetrics() error { return nil }
