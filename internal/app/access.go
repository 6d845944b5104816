package app

import (
	"context"
	"fmt"

	"example.com/urlshort/internal/access"
)

// newGuard returns the access rules, and the first admin key if it was made just now.
func (p *Process) newGuard(ctx context.Context, b Backend) (_ *access.Guard, firstKey string, err error) {
	cfg := p.Config
	opts := access.Options{
		Local: cfg.Local(listening(p.listener).Addr()), Public: cfg.Public, Rate: cfg.Rate, BaseURL: cfg.BaseURL,
		Proxies: cfg.TrustedProxies, Limiter: b.Limiter, Now: p.Now,
		UserHeader: cfg.AuthHeader, Admins: cfg.AuthAdmins,
	}
	if !opts.Local && !b.RedirectOnly {
		if opts.Keyring, err = access.OpenKeyring(ctx, b.Records, p.Now); err != nil {
			return nil, "", fmt.Errorf("cannot read the API keys: %w", err)
		}
	}
	switch {
	case cfg.KeysFile != "":
		keys, err := watch(cfg.KeysFile, access.ParseKeys, p.Log, p.Tasks)
		if err != nil {
			return nil, "", fmt.Errorf("-keys: %w; `urlshort key -keys FILE NAME` writes this file", err)
		}
		opts.Keys = keys.Get
	case !opts.Local && !b.RedirectOnly:
		var keys *access.Keys
		if keys, firstKey, err = makeFirstKey(ctx, b); err != nil {
			return nil, "", fmt.Errorf("cannot keep the first admin key: %w", err)
		}
		opts.Keys = func() *access.Keys { return keys }
	}
	return access.NewGuard(opts), firstKey, nil
}

func makeFirstKey(ctx context.Context, b Backend) (*access.Keys, string, error) {
	key, hash := access.NewFirstKey()
	kept, err := b.KeepFirstKey(ctx, hash)
	if err != nil {
		return nil, "", err
	}
	if kept != hash {
		key = ""
	}
	keys, err := access.FirstKeys(kept)
	return keys, key, err
}
