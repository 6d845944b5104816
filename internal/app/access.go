package app

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/reload"
	"example.com/urlshort/validate"
)

func (a *App) wireAccess(ctx context.Context) error {
	cfg := a.Config
	opts := access.Options{
		Local: cfg.Local(a.listening().Addr()), Public: cfg.Public, Rate: cfg.Rate, BaseURL: cfg.BaseURL,
		Proxies: cfg.TrustedProxies, Limiter: a.Limiter, Now: a.Now, Keys: func() *access.Keys { return nil },
	}
	if opts.Limiter == nil {
		opts.Limiter = access.NewLimiter(a.Now)
	}
	switch {
	case cfg.KeysFile != "":
		keys, err := watch(a, cfg.KeysFile, access.ParseKeys)
		if err != nil {
			return fmt.Errorf("-keys: %w; `urlshort key -keys FILE NAME` writes this file", err)
		}
		opts.Keys = keys.Get
	case !opts.Local && !a.Options.RedirectOnly:
		keys, err := a.makeFirstKey(ctx)
		if err != nil {
			return fmt.Errorf("cannot keep the first admin key: %w", err)
		}
		opts.Keys = func() *access.Keys { return keys }
	}
	a.Options.Guard = access.NewGuard(opts)
	a.Options.Proxies, a.Options.CountryHeader, a.Options.PrivateStats = cfg.TrustedProxies, cfg.CountryHeader, cfg.PrivateStats
	return nil
}

func (a *App) makeFirstKey(ctx context.Context) (_ *access.Keys, err error) {
	key, hash := access.NewFirstKey()
	kept := hash
	if a.KeepFirstKey != nil {
		if kept, err = a.KeepFirstKey(ctx, hash); err != nil {
			return nil, err
		}
	}
	if kept == hash {
		a.firstKey = key
	}
	return access.FirstKeys(kept)
}

func (a *App) wireBlocklist() error {
	if a.Config.Blocklist == "" {
		return nil
	}
	list, err := watch(a, a.Config.Blocklist, validate.ParseBlocklist)
	if err != nil {
		return fmt.Errorf("-blocklist: %w; correct the file, or leave the flag out", err)
	}
	a.links.Flagged = func(target string) bool { return list.Get().Match(target) }
	return nil
}

// watch reads a file now, and again whenever it changes or SIGHUP comes.
func watch[T any](a *App, path string, parse func(io.Reader) (*T, error)) (*reload.File[T], error) {
	file, err := reload.Open(path, parse, a.Log)
	if err != nil {
		return nil, err
	}
	hup := make(chan os.Signal, 1)
	signal.Notify(hup, syscall.SIGHUP)
	a.Go(func(ctx context.Context) {
		defer signal.Stop(hup)
		file.Watch(ctx, hup)
	})
	return file, nil
}
