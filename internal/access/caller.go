// Package access decides who is calling, and how often they may create links.
//
// A Guard turns a request into a Caller, from an API key, a sign-in cookie, a
// proxy's header or local mode, and its Role says what it may do.
// Nothing here but Proxies is on the path of a redirect.
package access

import (
	"cmp"
	"fmt"
	"net/netip"
	"time"

	"example.com/urlshort/shortener"
)

// PublicOwner owns the links that were made without a key.
const PublicOwner = "public"

// AdminOwner is the owner in local mode, and of the first key.
const AdminOwner = "admin"

// A Caller is whoever sent a request.
type Caller struct {
	// Owner is the key's name; "admin" in local mode and for the first key; "public" without a key.
	shortener.Caller
	Known bool       // has a valid key, or is a proxy's user or the local admin
	Role  Role       // "" unless Known
	Addr  netip.Addr // the client's address

	KeyID, Label string // "" without a key
	rate         ownRate
}

// as returns the anonymous caller c, once it is known.
func (c Caller) as(owner string, role Role) Caller {
	c.Owner, c.Role, c.Admin, c.Known = owner, role, role == Admin, true
	return c
}

// Owns reports whether the caller may see and change l. Callers without a key
// share an owner's name, and so own nothing.
func (c Caller) Owns(l shortener.Link) bool { return c.Known && c.Caller.Owns(l) }

// Who returns the caller as a log line names it.
func (c Caller) Who() []any {
	return []any{"owner", c.Owner, "key", c.KeyID, "label", c.Label}
}

// bucket names the allowance of creations that the caller draws on.
func (c Caller) bucket() string {
	if !c.Known {
		return addressBucket + subscriber(c.Addr)
	}
	return keyBucket + cmp.Or(c.KeyID, "user:"+c.Owner)
}

// Scope names the space of the caller's idempotency keys: its owner if it is
// known, else its address. No owner's scope equals an address's.
func (c Caller) Scope() string {
	if c.Known {
		return "owner:" + c.Owner
	}
	return addressBucket + subscriber(c.Addr)
}

// subscriber names the party behind addr. One IPv6 customer has a whole /64 to choose from.
func subscriber(addr netip.Addr) string {
	if addr = addr.Unmap(); addr.Is6() {
		return netip.PrefixFrom(addr, 64).Masked().String()
	}
	return addr.String()
}

func unauthorized(why string) error { return shortener.Errorf(shortener.Unauthorized, "", "%s", why) }
func forbidden(why string) error    { return shortener.Errorf(shortener.Forbidden, "", "%s", why) }

// A RateError says that the caller has used up its allowance.
type RateError struct {
	RetryAfter time.Duration // whole seconds, rounded up, as the Retry-After header needs; 0 if no wait will help

	detail string
}

// TooMany returns a *RateError. Cause is a sentence without its full stop.
func TooMany(cause string, wait time.Duration) error {
	return &RateError{wholeSeconds(wait), fmt.Sprintf("%s. Try again in %v.", cause, wholeSeconds(wait))}
}

func (e *RateError) Error() string { return e.detail }

func wholeSeconds(d time.Duration) time.Duration {
	return (d + time.Second - 1).Truncate(time.Second)
}
