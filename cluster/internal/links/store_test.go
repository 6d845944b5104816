package links

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/cluster/internal/numbers"
	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/cluster/internal/valkeytest"
	"example.com/urlshort/internal/testkit/storetest"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

func open(t testing.TB, url, prefix string) *Store {
	db := valkeytest.Open(t, url, prefix)
	counter, err := numbers.Open(t.Context(), db)
	require.NoError(t, err)
	return New(db, counter, 64<<20)
}

func TestContract(t *testing.T) {
	valkeytest.OnBoth(t, func(t *testing.T, url string) {
		storetest.Run(t, func(t *testing.T) shortener.Store { return open(t, url, valkeytest.Prefix()) })
	})
}

// cached reads as a redirect does, except that it has Get's hits.
type cached struct{ *Store }

func (c cached) Get(ctx context.Context, code string) (store.Entry, error) {
	e, err := c.Lookup(ctx, code)
	if fresh, err := c.Store.Get(ctx, code); err == nil && e.Code != "" && e.MaxHits == 0 {
		e.Hits = fresh.Hits
	}
	return e, err
}

func TestContractThroughTheCache(t *testing.T) {
	url := valkeytest.Start(t).URL()
	storetest.Run(t, func(t *testing.T) shortener.Store { return cached{open(t, url, valkeytest.Prefix())} })
}

func TestAMissIsRememberedButNotAgainstANewKey(t *testing.T) {
	srv := valkeytest.Start(t)
	a, b := open(t, srv.URL(), "us:"), open(t, srv.URL(), "us:")
	for range 100 {
		_, err := b.Lookup(t.Context(), "nothing")
		require.ErrorIs(t, err, store.ErrNotFound)
	}
	assert.Less(t, srv.Stat("cmdstat_hgetall"), 10.0)

	key, err := a.counter.Keys.Next(t.Context())
	require.NoError(t, err)
	_, err = b.Lookup(t.Context(), key)
	require.Error(t, err)
	_, err = a.Add(t.Context(), store.Link{Code: key}, store.Claim{})
	require.NoError(t, err)
	_, err = b.Lookup(t.Context(), key)
	assert.NoError(t, err)
}

func TestAChangeThatWentUnheardIsReadAgain(t *testing.T) {
	srv := valkeytest.Start(t)
	s := open(t, srv.URL(), "us:")
	_, err := s.Add(t.Context(), linkTo("docs"), store.Claim{})
	require.NoError(t, err)
	srv.Do("DEL", s.groupKey("docs"))
	_, err = s.Lookup(t.Context(), "docs")
	require.NoError(t, err)

	srv.Do("CLIENT", "KILL", "TYPE", "pubsub")
	assert.Eventually(t, func() bool {
		_, err := s.Lookup(t.Context(), "docs")
		return errors.Is(err, store.ErrNotFound)
	}, time.Minute, 20*time.Millisecond)
}

func TestHitsAreExactWhileLedgersAreSettled(t *testing.T) {
	srv := valkeytest.Start(t)
	nodes := []*Store{open(t, srv.URL(), "us:"), open(t, srv.URL(), "us:")}
	imported := linkTo("docs")
	imported.Hits = 1000
	require.NoError(t, nodes[0].Import(t.Context(), []store.Link{imported})[0])
	hit := func(s *Store) error {
		e, err := s.Lookup(t.Context(), "docs")
		assert.NoError(t, err)
		return s.Hit(t.Context(), e)
	}
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			s := nodes[i%2]
			for j := range 500 {
				if assert.NoError(t, hit(s)); j%20 == 0 {
					s.DeliverHits(t.Context())
					s.hits.ledger.Settle(t.Context(), []valkey.Partition{PartitionOf("docs")})
				}
			}
			s.DeliverHits(t.Context())
		})
	}
	wg.Wait()

	// A limit counts the hits of the record, the counter and the ledger alike.
	link, err := nodes[0].Update(t.Context(), "docs", func(l store.Link) (store.Settings, error) {
		l.MaxHits = 5001
		return l.Settings, nil
	})
	require.NoError(t, err)
	assert.EqualValues(t, 5000, link.Hits)
	assert.NoError(t, hit(nodes[0]))
	assert.ErrorIs(t, hit(nodes[0]), store.ErrHitLimit)
}

func TestHitsOnADeletedLinkNeverReachItsSuccessor(t *testing.T) {
	srv := valkeytest.Start(t)
	a, b := open(t, srv.URL(), "us:"), open(t, srv.URL(), "us:")
	old, err := a.Add(t.Context(), linkTo("docs"), store.Claim{})
	require.NoError(t, err)
	require.NoError(t, b.Hit(t.Context(), store.Entry{Link: old}))
	_, err = a.Delete(t.Context(), "docs", func(store.Link) error { return nil })
	require.NoError(t, err)
	_, err = a.Add(t.Context(), linkTo("docs"), store.Claim{})
	require.NoError(t, err)

	require.True(t, b.DeliverHits(t.Context()))
	b.hits.ledger.Settle(t.Context(), []valkey.Partition{PartitionOf("docs")})
	e, err := a.Get(t.Context(), "docs")
	require.NoError(t, err)
	assert.Zero(t, e.Hits)
	assert.Equal(t, "2", srv.Do("HLEN", a.groupKey("docs")))
}
