package app

type managed struct{}

func (b *Standalone) makeManaged(*App)  {}
func (b *Standalone) startManaged(*App) {}
