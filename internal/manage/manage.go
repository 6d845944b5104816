// Package manage finds links by something other than their code: by owner and
// tag for lists, by target for reuse, by Idempotency-Key for retries, and by
// expiry for the sweep. None of it is on the path of a redirect.
//
// The store is the truth, and an index only says where to look: every link that
// an index names is read from the store and checked before it is used.
//
// Writes that raced are reported in either order, so a report is never applied
// as a difference. It names the entries that may be wrong, and each of those is
// set from what the store holds by then, under the index's lock. The last report
// to name an entry runs after the last write to affect it, and leaves it right.
package manage

import (
	"cmp"
	"context"
	"time"

	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// Options configure a Manager. All but KeepExpired are needed.
type Options struct {
	Store       *store.Store
	Service     *shortener.Service // on Store, with Manager.Changed as its Changed
	Tokens      *Tokens
	Now         func() time.Time
	KeepExpired time.Duration // 0 keeps expired links for good
}

// A Manager is the server's Lister and Creator, and sweeps out expired links.
// It is safe for concurrent use.
type Manager struct {
	opts     Options
	lists    lists
	targets  index // reusable links, by a hash of owner and target
	expiries index // by the time from which KeepExpired is counted
	reusing  turns[string]
	retrying turns[digest]
}

// New returns a manager of the links that the store holds. Nothing may write to
// the store until New returns, and Changed must be told of each write after that.
func New(opts Options) *Manager {
	m := &Manager{opts: opts}
	m.targets.keyOf = targetKeys()
	m.expiries.keyOf = expiryKeys(opts.KeepExpired)

	// One pass feeds all three, since reading the store is most of the cost.
	var targets, expiries pile
	lists := listPiles{}
	for link := range opts.Store.All() {
		if link.Deleted {
			continue
		}
		lists.add(link)
		if key, ok := m.targets.keyOf(link); ok {
			targets.add(position{key, link.Code})
		}
		if key, ok := m.expiries.keyOf(link); ok {
			expiries.add(position{key, link.Code})
		}
	}
	m.lists.owners, m.targets.set, m.expiries.set = lists.sort(), targets.sort(), expiries.sort()
	return m
}

// Changed brings the indexes up to date with a write. See shortener.Options.Changed.
func (m *Manager) Changed(before, after store.Link) {
	current := func() store.Link { return m.stored(cmp.Or(after.Code, before.Code)) }
	m.lists.reconcile(current, before, after)
	m.targets.reconcile(current, before, after)
	m.expiries.reconcile(current, before, after)
}

// stored returns the link with exactly this code, or the zero Link. It takes no lock.
func (m *Manager) stored(code string) store.Link {
	e, err := m.opts.Store.Get(context.Background(), code)
	if err != nil || e.Code != code {
		return store.Link{}
	}
	return e.Link
}
