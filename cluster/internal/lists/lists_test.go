package lists

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/cluster/internal/links"
	"example.com/urlshort/cluster/internal/numbers"
	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/cluster/internal/valkeytest"
	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

func open(t *testing.T, srv *valkeytest.Server) *Catalog {
	db := valkeytest.Open(t, srv.URL(), "us:")
	counter, err := numbers.Open(t.Context(), db)
	require.NoError(t, err)
	c := &Catalog{DB: db, Store: links.New(db, counter, 1<<20)}
	c.Settle = func(ctx context.Context) error { return c.Store.HandleNotes(ctx, c.follow) }
	return c
}

func (c *Catalog) follow(ctx context.Context, notes []links.Note) error {
	return valkey.FirstError(c.DB.Commit(ctx, c.Commands(notes)...))
}

func (c *Catalog) all(t *testing.T, q catalog.Query) (codes []string) {
	for {
		page, err := c.List(t.Context(), q)
		require.NoError(t, err)
		for _, link := range page.Links {
			codes = append(codes, link.Code)
		}
		if q.Cursor = page.Next; page.Next == "" {
			return codes
		}
		require.Len(t, page.Links, q.Limit)
	}
}

func TestPagesCrossMinutesAndDays(t *testing.T) {
	c := open(t, valkeytest.Start(t))
	at, random := time.Now(), rand.New(rand.NewPCG(1, 2))
	var everyones, alices []string
	for i := range 200 {
		at = at.Add([]time.Duration{time.Microsecond, time.Second, time.Minute, 5 * time.Minute, 5 * time.Minute, 9 * time.Hour}[random.IntN(6)])
		link := store.Link{Code: fmt.Sprint("k", i), Owner: "bob", Seq: uint64(at.UnixMicro()) << 10}
		if everyones = append(everyones, link.Code); i%3 == 0 {
			link.Owner, alices = "alice", append(alices, link.Code)
		}
		require.NoError(t, c.Store.Finish(t.Context(), link, store.Claim{}))
	}
	for _, limit := range []int{1, 7, 200, 1000} {
		for caller, want := range map[shortener.Caller][]string{{Admin: true}: everyones, {Owner: "alice"}: alices} {
			assert.Equal(t, want, c.all(t, catalog.Query{Caller: caller, Limit: limit, OldestFirst: true}))
			newestFirst := c.all(t, catalog.Query{Caller: caller, Limit: limit})
			slices.Reverse(newestFirst)
			assert.Equal(t, want, newestFirst)
		}
	}
}

func TestWhatADeadNodeLeftIsMended(t *testing.T) {
	srv := valkeytest.Start(t)
	dead, alive := open(t, srv), open(t, srv)
	admin := catalog.Query{Caller: shortener.Caller{Admin: true}, Limit: 10}
	link, err := dead.Store.Add(t.Context(), store.Link{Code: "docs", Owner: "alice"}, store.Claim{})
	require.NoError(t, err)
	require.Empty(t, alive.all(t, admin))
	alive.Store.SuspectNotes()
	assert.Equal(t, []string{"docs"}, alive.all(t, admin))
	assert.NotContains(t, srv.Do("KEYS", "*"), "notes")

	// The note of the add is handled again, after that of the delete.
	_, err = alive.Store.Delete(t.Context(), "docs", func(store.Link) error { return nil })
	require.NoError(t, err)
	require.NoError(t, alive.Settle(t.Context()))
	require.NoError(t, dead.follow(t.Context(), []links.Note{{Kind: links.Added, Name: "alice", Ref: links.RefOf(link)}}))
	assert.Empty(t, alive.all(t, admin))
	assert.Equal(t, "0", srv.Do("EXISTS", alive.DB.Spread(nodeName(everyone, string(links.RefOf(link)), leafDepth))))
}
