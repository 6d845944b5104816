// Package local finds links by something other than their code: by owner and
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
// Only a creation that no other report has overtaken is taken at its word.
package local

import (
	"cmp"
	"context"
	"sync"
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

// maxBacklog writes can be answered while the indexes are being built, and take
// some 6 MB until then. Any more wait for the build.
const maxBacklog = 10_000

// A Manager is the server's Lister and Creator, and sweeps out expired links.
// It is safe for concurrent use.
type Manager struct {
	opts     Options
	lists    lists
	targets  index // reusable links, by a hash of owner and target
	expiries index // by the time from which KeepExpired is counted
	reusing  turns[string]
	retrying turns[digest]

	built   chan struct{} // until it is closed, only build may touch the indexes
	mu      sync.Mutex    // for backlog, and for closing built
	backlog []write
}

type write struct{ before, after store.Link }

// New returns a manager. Changed must be told of each write from now on, and Run must be called.
func New(opts Options) *Manager {
	m := &Manager{opts: opts, built: make(chan struct{})}
	m.targets.keyOf = targetKeys()
	m.expiries.keyOf = expiryKeys(opts.KeepExpired)
	return m
}

// Run indexes the links that the store holds, and then sweeps until ctx is done.
// Reading the store takes as long as loading it did, so the server does not wait
// for that: only lists and reuse do. Run must outlast the server's requests.
func (m *Manager) Run(ctx context.Context) {
	m.build(ctx)
	m.sweep(ctx)
}

func (m *Manager) build(ctx context.Context) {
	var targets, expiries pile
	lists := listPiles{}
	for link := range m.opts.Store.All() {
		if ctx.Err() != nil {
			return
		}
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

	// The pass may have seen either side of a write that ran beside it.
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, w := range m.backlog {
		m.reconcile(w)
	}
	m.backlog = nil
	close(m.built)
}

// awaitIndexes returns once the indexes can be read, or ctx is done.
func (m *Manager) awaitIndexes(ctx context.Context) error {
	select {
	case <-m.built:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Changed brings the indexes up to date with a write. See shortener.Options.Changed.
func (m *Manager) Changed(before, after store.Link) {
	if w := (write{before, after}); !m.postpone(w) {
		<-m.built
		m.reconcile(w)
	}
}

// postpone leaves w to the build, if that is still to finish and can take more.
func (m *Manager) postpone(w write) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	select {
	case <-m.built:
		return false
	default:
	}
	if len(m.backlog) == maxBacklog {
		return false
	}
	m.backlog = append(m.backlog, w)
	return true
}

func (m *Manager) reconcile(w write) {
	current := func() store.Link { return m.stored(cmp.Or(w.after.Code, w.before.Code)) }
	m.lists.reconcile(current, w.before, w.after)
	m.targets.reconcile(current, w.before, w.after)
	m.expiries.reconcile(current, w.before, w.after)
}

// stored returns the link with exactly this code, or the zero Link. It takes no lock.
func (m *Manager) stored(code string) store.Link {
	e, err := m.opts.Store.Get(context.Background(), code)
	if err != nil || e.Code != code {
		return store.Link{}
	}
	return e.Link
}
