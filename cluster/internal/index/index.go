// Package index is the catalog.Index of a cluster: the lists, the reuse index and
// the receipts for retries, all in Valkey.
package index

import (
	"context"
	"slices"
	"time"

	"example.com/urlshort/cluster/internal/links"
	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/store"
)

const (
	// catchUpEvery puts a new link in other nodes' lists well within a second.
	catchUpEvery = 250 * time.Millisecond
	// mendEvery is how long a dead node's last links may be missing from the lists. A
	// look costs a read in each partition, as a look for expired links does.
	mendEvery    = 10 * time.Second
	expiredEvery = 30 * time.Second
)

// An Index is also the shortener.Store, since it has a part in adding a link
// (create.go). It is safe for concurrent use, but only one sweep may call Expired.
type Index struct {
	*links.Store
	db    *valkey.DB
	swept time.Time // the cutoff of the last look for expired links that left none
}

// New returns the index of a store. Changed must be told of each write, and Run must be called.
func New(db *valkey.DB, store *links.Store) *Index { return &Index{Store: store, db: db} }

// Run applies this node's updates, and now and then everyone's, until ctx is done.
// One that fails stays in its outbox, for the next try or another node.
func (x *Index) Run(ctx context.Context) {
	x.CheckAllOutboxes()
	for catchUp, mend := time.Tick(catchUpEvery), time.Tick(mendEvery); ; {
		select {
		case <-ctx.Done():
			_ = x.CatchUp(context.Background())
			return
		case <-mend:
			x.CheckAllOutboxes()
		case <-catchUp:
			_ = x.CatchUp(ctx)
		}
	}
}

// Changed has reuse follow an edit at once or, if that fails, a moment later. See shortener.Options.Changed.
func (x *Index) Changed(before, after store.Link) {
	if before.Reusable && after.Reusable {
		_ = x.CatchUp(context.Background())
	}
}

// CatchUp brings the index up to date with this node's writes.
func (x *Index) CatchUp(ctx context.Context) error {
	if x.db.Away() > 0 { // else each try would go through the same updates again
		return valkey.ErrAway
	}
	return x.DrainOutbox(ctx, x.apply)
}

func (x *Index) apply(ctx context.Context, updates []links.IndexUpdate) error {
	added, deleted, handedOver := map[string][]links.Ref{}, map[string][]links.Ref{}, map[string][]links.Ref{}
	var reuse []links.IndexUpdate
	for _, u := range updates {
		switch u.Event {
		case links.Added:
			added[""], added[u.Name] = append(added[""], u.Ref), append(added[u.Name], u.Ref)
		case links.Deleted:
			deleted[""], deleted[u.Name] = append(deleted[""], u.Ref), append(deleted[u.Name], u.Ref)
		case links.HandedOver:
			handedOver[u.Name] = append(handedOver[u.Name], u.Ref)
		case links.Reusable, links.NotReusable:
			reuse = append(reuse, u)
		}
	}
	cmds, err := x.retargeting(ctx, reuse)
	if err != nil {
		return err
	}
	// Commands on one key run in their order, so a link that came and went ends up off its lists.
	if err := valkey.FirstError(x.db.Commit(ctx, slices.Concat(cmds, x.listing(added), x.unlisting(deleted))...)); err != nil {
		return err
	}
	for owner, refs := range handedOver {
		if err := x.prune(ctx, owner, refs); err != nil {
			return err
		}
	}
	return nil
}

// Expired implements catalog.Index. Every node sweeps, since a link that another has just deleted costs only a read.
func (x *Index) Expired(ctx context.Context, cutoff time.Time, drop func(store.Link) bool) (codes []string, more bool, err error) {
	if cutoff.Sub(x.swept).Abs() < expiredEvery {
		return nil, false, nil
	}
	if codes, more, err = x.Store.Expired(ctx, cutoff, drop); !more || err != nil {
		x.swept = cutoff
	}
	return codes, more, valkey.Explain(err)
}
