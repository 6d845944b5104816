package create

import (
	"context"
	"errors"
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

func open(t *testing.T, srv *valkeytest.Server, prefix string) *Creator {
	db := valkeytest.Open(t, srv.URL(), prefix)
	counter, err := numbers.Open(t.Context(), db)
	require.NoError(t, err)
	s := links.New(db, counter, 1<<20)
	return New(db, s, shortener.New(shortener.Options{Store: s, Keys: counter.Keys}), time.Now)
}

func (c *Creator) creation(key string, req shortener.Request) catalog.Creation {
	caller := shortener.Caller{Owner: "alice"}
	req.URL = "https://example.com/a"
	return catalog.Creation{
		Caller: caller, Request: req, IdempotencyKey: key, Scope: "owner:alice",
		Shorten: func(ctx context.Context, req shortener.Request) (shortener.Link, error) {
			return c.service.Shorten(ctx, caller, req)
		},
	}
}

// die runs a request up to the point where its link has been announced, or added.
func (c *Creator) die(t *testing.T, req catalog.Creation, added bool) (code string) {
	ctx, shorten, death := t.Context(), req.Shorten, errors.New("the node died")
	ctx = links.WithIntent(ctx, func(link store.Link) error {
		if code = link.Code; !added {
			return death
		}
		return nil
	})
	req.Shorten = func(ctx context.Context, req shortener.Request) (shortener.Link, error) {
		_, _ = shorten(ctx, req)
		return shortener.Link{}, death
	}
	_, err := c.Create(ctx, req)
	require.ErrorIs(t, err, death)
	return code
}

func TestARetryFinishesWhatADeadNodeBegan(t *testing.T) {
	srv := valkeytest.Start(t)
	for _, added := range []bool{false, true} {
		for _, c := range []struct {
			key string
			req shortener.Request
		}{
			{"k", shortener.Request{}},
			{"k", shortener.Request{Alias: "docs"}},
			{"k", shortener.Request{Reusable: true}},
			{"", shortener.Request{Reusable: true}},
			{"", shortener.Request{Reusable: true, Alias: "docs"}},
		} {
			prefix := valkeytest.Prefix()
			dead, alive := open(t, srv, prefix), open(t, srv, prefix)
			code := dead.die(t, dead.creation(c.key, c.req), added)

			created, err := alive.Create(t.Context(), alive.creation(c.key, c.req))
			require.NoError(t, err, c)
			assert.Equal(t, code, created.Link.Code, c)
			assert.Equal(t, c.key != "", created.Replayed, c)
			stored, err := alive.service.Get(t.Context(), code)
			require.NoError(t, err, c)
			assert.Equal(t, stored, created.Link, c)

			require.NoError(t, alive.service.Delete(t.Context(), shortener.Caller{Admin: true}, code))
			if c.req.Alias == "" {
				_, err = alive.Create(t.Context(), alive.creation(c.key, c.req))
				require.NoError(t, err, c)
				_, err = alive.service.Get(t.Context(), code)
				assert.Equal(t, shortener.Gone, shortener.ReasonOf(err), "a retry brings no deleted link back")
			}
		}
	}
}

func TestAnAnnouncementWhoseAliasWasTakenIsWithdrawn(t *testing.T) {
	c := open(t, valkeytest.Start(t), "us:")
	req := c.creation("k", shortener.Request{Alias: "docs", Reusable: true})
	c.die(t, req, false)
	_, err := c.service.Shorten(t.Context(), shortener.Caller{Owner: "bob"}, shortener.Request{Alias: "DOCS", Settings: req.Request.Settings})
	require.NoError(t, err)

	_, err = c.Create(t.Context(), req)
	assert.Equal(t, shortener.AliasTaken, shortener.ReasonOf(err))
	created, err := c.Create(t.Context(), c.creation("k", shortener.Request{Reusable: true}))
	require.NoError(t, err)
	assert.False(t, created.Reused || created.Replayed)
}

func TestReceiptsAreBoundedInNumberAndAge(t *testing.T) {
	srv := valkeytest.Start(t)
	c := open(t, srv, "us:")
	keys := c.slotOf(c.creation("", shortener.Request{})).keys
	put := func(field string, second int) {
		require.NoError(t, c.db.Do(t.Context(), swap.Run(keys, field, "", "receipt", valkey.Int(second*1e6), "100", "3"))[0].Error())
	}
	for i, field := range []string{"a", "b", "c", "d"} {
		put(field, i)
	}
	assert.Equal(t, "[b c d]", srv.Do("HKEYS", keys[0]))
	put("e", 102)
	assert.Equal(t, "[d e]", srv.Do("HKEYS", keys[0]))
	assert.Equal(t, "2", srv.Do("ZCARD", keys[1]))
	assert.NotEqual(t, "-1", srv.Do("TTL", keys[0]))
}
