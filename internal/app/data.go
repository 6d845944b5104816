package app

import (
	"errors"

	"example.com/urlshort/keygen"
	"example.com/urlshort/store"
)

type data struct{}

// DataCommands returns the subcommands that work on a data directory.
func DataCommands() map[string]Command { return nil }

func (b *Standalone) openData(*App, *store.Options, *keygen.Options) error {
	return errors.New("-data is not built yet")
}

func (b *Standalone) loadData(*App) error { return nil }
