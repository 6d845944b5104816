// Package create makes reuse and Idempotency-Key hold across nodes.
//
// Each needs an entry in another slot than the link, and a node may die between the
// two writes. So the entry comes first, and holds the whole link that is about to be
// added, code and Seq included:
//
//  1. announce   entry ← the link, if the entry is as it was read
//  2. add        the link
//  3. confirm    entry ← "done"
//
// Whoever finds an announcement does steps 2 and 3 itself. Both are harmless to
// repeat, so there is no lock to expire and nobody to wait for: a request that races
// with the first, and one that follows its node's death, do just the same.
package create

import (
	"context"
	"hash/maphash"
	"sync"
	"time"

	"example.com/urlshort/cluster/internal/links"
	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/internal/server"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// A Creator is a catalog.Creator. It is safe for concurrent use.
type Creator struct {
	db      *valkey.DB
	store   *links.Store
	service *shortener.Service
	now     func() time.Time

	retrying, reusing turns
}

// New returns a creator for a service on links.
func New(db *valkey.DB, links *links.Store, service *shortener.Service, now func() time.Time) *Creator {
	return &Creator{
		db: db, store: links, service: service, now: now,
		retrying: turns{seed: maphash.MakeSeed()}, reusing: turns{seed: maphash.MakeSeed()},
	}
}

// Create implements catalog.Creator.
func (c *Creator) Create(ctx context.Context, req catalog.Creation) (created catalog.Created, err error) {
	if req.IdempotencyKey == "" {
		created, err = c.createOrReuse(ctx, req)
	} else {
		created, err = c.createOnce(ctx, req)
	}
	return created, explain(err)
}

// explain leaves a refusal as it is, and takes any other error for Valkey's.
func explain(err error) error {
	if err != nil && server.ProblemOf(err).Reason == server.Internal {
		return valkey.Explain(err)
	}
	return err
}

// An announcement is a byte that says whether the caller is an admin, and a record.
func announcement(link store.Link, caller shortener.Caller) string {
	if caller.Admin {
		return "a" + links.Encode(link)
	}
	return "o" + links.Encode(link)
}

// finish adds the link of an announcement. After store.ErrTaken it never will be.
func (c *Creator) finish(ctx context.Context, announcement string) (store.Link, error) {
	link, err := links.Decode(announcement[1:])
	if err != nil {
		return store.Link{}, err
	}
	return link, c.store.Finish(ctx, link, store.Claim{Admin: announcement[0] == 'a'})
}

// unsure reports whether a link may have been added in spite of err.
func unsure(err error) bool { return server.ProblemOf(explain(err)).Reason == shortener.Unavailable }

// turns lines up one node's equal requests. That is not what makes them right; it
// keeps each from spending the caller's rate limit on a race that it will lose.
type turns struct {
	seed  maphash.Seed
	locks [4096]sync.Mutex // many more than there are requests in flight
}

func (t *turns) take(name string) *sync.Mutex {
	lock := &t.locks[maphash.String(t.seed, name)%uint64(len(t.locks))]
	lock.Lock()
	return lock
}
