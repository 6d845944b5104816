package app

type analytics struct{}

func (b *Standalone) makeAnalytics(*App) error { return nil }
func (b *Standalone) startAnalytics(*App)      {}
func (a *App) wireAgents() error               { return nil }
func (a *App) wireReports() error              { return nil }
