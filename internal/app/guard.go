package app

import (
	"context"
	"fmt"
	"math"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/links"
)

// newGuard returns the access rules, and the first admin key if it was made just now.
func (p *Parts) newGuard(ctx context.Context, b Backend) (_ *access.Guard, firstKey string, err error) {
	cfg := p.Config
	local := cfg.Local(p.addr.Addr()) && !b.RedirectOnly
	if local {
		local, err = p.dataIsLocal(context.WithoutCancel(ctx), b)
		if err != nil {
			return nil, "", fmt.Errorf("cannot tell whether the data has had API keys: %w", err)
		}
	}
	opts := access.Options{
		Local: local, Public: cfg.Public, Rate: cfg.Rate, BaseURL: cfg.BaseURL,
		Proxies: cfg.TrustedProxies, Limiter: b.Limiter,
		UserHeader: cfg.AuthHeader, Admins: cfg.AuthAdmins, Stats: cfg.Stats,
	}
	if opts.Local || b.RedirectOnly {
		return access.NewGuard(opts), "", nil
	}

	if cfg.KeysFile != "" {
		keys, err := watch(p, cfg.KeysFile, access.ParseKeys)
		if err != nil {
			return nil, "", fmt.Errorf("-keys: %w; `urlshort key -keys FILE NAME` writes this file", err)
		}
		opts.Keys = keys.Get
		if err := access.EndFirstKey(ctx, b.Records); err != nil {
			return nil, "", fmt.Errorf("cannot end the first admin key: %w", err)
		}
	} else {
		var keys *access.Keys
		if keys, firstKey, err = access.FirstKey(ctx, b.Records); err != nil {
			return nil, "", fmt.Errorf("cannot keep the first admin key: %w", err)
		}
		opts.Keys = func() *access.Keys { return keys }
	}
	if opts.Keyring, err = access.OpenKeyring(ctx, b.Records, p.Now); err != nil {
		return nil, "", fmt.Errorf("cannot read the API keys: %w", err)
	}
	guard := access.NewGuard(opts)
	if !guard.HasAdmin() {
		p.Log.Warn("no admin key is in force, since -keys has ended the first one; start with -keys FILE, and add one there with: urlshort key -keys FILE -admin admin")
	}
	return guard, firstKey, nil
}

// localKind has a record once the data has been served in local mode.
const localKind = "local-mode"

// dataIsLocal reports whether the data shows no sign of API keys. Earlier releases stored nothing
// about a key file, so the first start also looks for the owners that keys leave on links.
// Later ones do not, since an import or a hand-over in local mode may bring any owner.
func (p *Parts) dataIsLocal(ctx context.Context, b Backend) (bool, error) {
	if stored, err := access.HasKeys(ctx, b.Records); stored || err != nil {
		return false, err
	}
	if marks, err := b.Records.All(ctx, localKind); len(marks) > 0 || err != nil {
		return err == nil, err
	}
	owner := access.AdminOwner
	for span, more := (links.Span{Expect: math.MaxInt}), true; more; more = span.Cursor != "" {
		rest, err := b.Index.Walk(ctx, span, func(l links.Link) bool {
			owner = l.Owner
			return owner == access.AdminOwner
		})
		if err != nil {
			return false, err
		}
		span.Cursor = rest
	}
	if owner != access.AdminOwner {
		p.Log.Warn("a link has an owner, so this is not local mode; if -keys was forgotten, start again with it", "owner", owner)
		return false, nil
	}
	if err := b.Records.Put(ctx, access.Record{Kind: localKind, ID: "served", Value: "true"}); err != nil {
		p.Log.Warn("cannot note that the data is served in local mode, so the next start looks again", "error", err)
	}
	return true, nil
}
