package access

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"example.com/urlshort/shortener"
)

// Allowances, each for a minute.
const (
	keyedRate     = 600 // ten a second suits a script; bulk belongs in an import
	anonymousRate = 20  // more than a person pastes
	guessRate     = 20  // room for a script that still holds a revoked key to see its 401
)

// OpenStats says which links show their count to others than their owner.
type OpenStats uint8

// The choices.
const (
	OpenKeyless OpenStats = iota // those that were made without a key, whose makers have none to show
	OpenNone
	OpenAll
)

// Options configure a Guard.
type Options struct {
	Local   bool // whoever reaches the port directly is the admin
	Public  bool // callers without a key may create links
	Stats   OpenStats
	Rate    int          // creations a minute; 0 is no limit; -1 takes the defaults
	BaseURL string       // as a browser spells it, without a trailing slash, or ""
	Proxies Proxies      // whose forwarding headers are believed
	Keys    func() *Keys // the key file's, or the first key; nil is none
	Keyring *Keyring     // nil in local mode

	UserHeader string   // in canonical form: where one of Proxies names the user
	Admins     []string // those of its users who are admins

	Limiter Limiter // nil takes one in memory
}

// A Guard identifies callers and applies their limits. It is safe for concurrent use.
type Guard struct {
	opts        Options
	base        baseURL
	crossOrigin http.CrossOriginProtection
}

// NewGuard returns a Guard.
func NewGuard(opts Options) *Guard {
	if opts.Keys == nil {
		opts.Keys = func() *Keys { return new(Keys) }
	}
	if opts.Limiter == nil {
		opts.Limiter = NewLimiter(time.Now)
	}
	return &Guard{opts: opts, base: splitBaseURL(opts.BaseURL)}
}

// Local reports whether the server is in local mode.
func (g *Guard) Local() bool { return g.opts.Local }

// Public reports whether callers without a key may create links.
func (g *Guard) Public() bool { return g.opts.Public }

// ShowsStats reports whether anyone may read the count of a link with this owner.
func (g *Guard) ShowsStats(owner string) bool {
	return g.opts.Stats == OpenAll || g.opts.Stats == OpenKeyless && owner == PublicOwner
}

// Identify returns the first of these that applies: the holder of the Bearer
// key, the holder of the sign-in cookie (only if cookie is true), the user whom a
// trusted proxy names, the admin of local mode, the anonymous caller. Having no
// key, or a stale cookie, is no error.
//
// A wrong key is Unauthorized, or a *RateError after too many. Without a
// key, a browser's cross-origin request that changes something is Forbidden.
// Beside an error the Caller is the anonymous one.
func (g *Guard) Identify(r *http.Request, cookie bool) (Caller, error) {
	local := g.opts.Local && !looksProxied(r)
	// Local mode has no keys, so one that a client sends out of habit means nothing.
	if !local {
		scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		ours := strings.HasPrefix(scheme, keyPrefix) || strings.HasPrefix(strings.TrimSpace(key), keyPrefix)
		switch {
		case !ours && len(g.proxyNames(r)) > 0:
			// The credentials are the proxy's, such as the ID token that oauth2-proxy passes on.
		case strings.EqualFold(scheme, "Bearer"):
			return g.IdentifyKey(r, key)
		case ours:
			// With -public, passing this over would make a link that its author does not own.
			// Other credentials, such as Basic, are meant for a proxy in front.
			return g.anonymous(r), unauthorized("The API key is in the wrong form. Send it in the header Authorization: Bearer KEY.")
		}
	}

	caller := g.anonymous(r)
	if err := g.checkOrigin(r); err != nil {
		return caller, err
	}
	if cookie {
		if k, ok := g.signedIn(r); ok {
			return k.caller(caller), nil
		}
	}
	if local {
		return caller.as(AdminOwner, Admin), nil
	}
	return g.proxyUser(r, caller)
}

// proxyNames returns the values of the user's header, if a trusted proxy sent any.
func (g *Guard) proxyNames(r *http.Request) []string {
	names := r.Header[g.opts.UserHeader]
	if _, viaProxy := g.opts.Proxies.Client(r); !viaProxy || len(names) == 1 && names[0] == "" {
		return nil
	}
	return names
}

// proxyUser returns the user whom a trusted proxy names, or else the stranger.
func (g *Guard) proxyUser(r *http.Request, stranger Caller) (Caller, error) {
	names := g.proxyNames(r)
	if len(names) == 0 {
		return stranger, nil
	}
	err := CheckName(names[0])
	if len(names) > 1 { // one of them is the visitor's own
		err = errors.New("there are several; have the proxy replace the header, and not add to it")
	}
	if err != nil {
		return stranger, forbidden(fmt.Sprintf("The user's name in %s cannot be used: %v.", g.opts.UserHeader, err))
	}
	if slices.Contains(g.opts.Admins, names[0]) {
		return stranger.as(names[0], Admin), nil
	}
	return stranger.as(names[0], Owner), nil
}

// IdentifyKey returns the holder of a key that came with r, in whatever way.
// It knows nothing of local mode, cookies or origins.
//
// The key is tested before the limit on guesses, so that nobody can lock out
// those who share their address. What defeats guessing is the key's length.
func (g *Guard) IdentifyKey(r *http.Request, key string) (Caller, error) {
	if key = strings.TrimSpace(key); key == "" {
		return g.anonymous(r), unauthorized("The API key is empty. Send the key that urlshort printed.")
	}
	return g.holder(r, tokenOf(key).in, "The API key is wrong or was revoked. Check it, or ask the admin for a new one.")
}

// IdentifySigner is IdentifyKey for a request that has a signature in place of its
// key. Signed is asked about each key that the server can work out again.
func (g *Guard) IdentifySigner(r *http.Request, signed func(key string) bool) (Caller, error) {
	return g.holder(r, func(keys *Keys) (entry, bool) { return keys.signer(signed) },
		"The time-limited signature fits no key of the role yourls. Ask the admin for such a key, or send the key itself as signature, without timestamp.")
}

func (g *Guard) holder(r *http.Request, find func(*Keys) (entry, bool), otherwise string) (Caller, error) {
	caller := g.anonymous(r)
	if k, ok := g.findKey(find); ok {
		return k.caller(caller), nil
	}
	// If the limiter fails, the key is wrong all the same.
	wait, err := g.opts.Limiter.Take(r.Context(), guessBucket+subscriber(caller.Addr), guessRate, 1)
	if err == nil && wait > 0 {
		return caller, TooMany("Too many wrong API keys came from this address", wait)
	}
	return caller, unauthorized(otherwise)
}

func (g *Guard) anonymous(r *http.Request) Caller {
	addr, _ := g.opts.Proxies.Client(r)
	_, host := g.opts.Proxies.Origin(r)
	return Caller{Caller: shortener.Caller{Owner: PublicOwner, Host: host}, Addr: addr}
}

// NeedKey returns the refusal of a caller without a key.
func (g *Guard) NeedKey() error {
	if g.opts.Local {
		return unauthorized("This request seems to come through a proxy, and the server has no keys. Start it with -base-url to serve others.")
	}
	return unauthorized("This needs an API key. Send it in the header Authorization: Bearer KEY.")
}

// AllowCreate takes one creation from the caller's allowance. It returns a
// *RateError if none is left, or the limiter's own error.
func (g *Guard) AllowCreate(ctx context.Context, c Caller) error {
	rate := g.rateOf(c)
	if rate == 0 {
		return nil
	}
	wait, err := g.opts.Limiter.Take(ctx, c.bucket(), rate, 1)
	if err != nil {
		return err
	}
	if wait > 0 {
		return TooMany("Too many links were created in a short time", wait)
	}
	return nil
}

// rateOf returns the caller's creations a minute, or 0 for no limit.
func (g *Guard) rateOf(c Caller) int {
	switch {
	case c.rate.set:
		return c.rate.perMinute
	case g.opts.Rate >= 0:
		return g.opts.Rate
	case !c.Known:
		return anonymousRate
	case g.opts.Local:
		return 0
	default:
		return keyedRate
	}
}
