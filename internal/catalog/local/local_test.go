package local

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

var (
	admin = shortener.Caller{Owner: "admin", Admin: true}
	alice = shortener.Caller{Owner: "alice"}
	bob   = shortener.Caller{Owner: "bob"}
)

const keep = time.Hour

// A fixture is a manager on a real service and store, with a clock that stands still.
type fixture struct {
	*Manager
	service *shortener.Service
	elapsed atomic.Int64
	report  func(before, after store.Link) // is told of writes; by default, Changed
}

func newFixture(journal store.Journal) *fixture {
	f := &fixture{}
	f.report = func(before, after store.Link) { f.Changed(before, after) }
	links := store.New(store.Options{Journal: journal})
	f.service = shortener.New(shortener.Options{Store: links, Now: f.now, Changed: func(before, after store.Link) { f.report(before, after) }})
	f.Manager = New(Options{Store: links, Service: f.service, Tokens: NewTokens(f.now, 1<<30), Now: f.now, KeepExpired: keep})
	f.build(context.Background())
	return f
}

func (f *fixture) now() time.Time {
	return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(f.elapsed.Load()))
}

func (f *fixture) advance(d time.Duration) { f.elapsed.Add(int64(d)) }

// restart builds the indexes anew from the store.
func (f *fixture) restart() {
	f.Manager = New(f.opts)
	f.build(context.Background())
}

func (f *fixture) shorten(t require.TestingT, caller shortener.Caller, req shortener.Request) store.Link {
	link, err := f.service.Shorten(context.Background(), caller, req)
	require.NoError(t, err)
	return link
}

func (f *fixture) creation(caller shortener.Caller, key string, req shortener.Request) catalog.Creation {
	return catalog.Creation{
		Caller: caller, Request: req, IdempotencyKey: key, Scope: "owner:" + caller.Owner,
		Shorten: func(ctx context.Context, req shortener.Request) (store.Link, error) {
			return f.service.Shorten(ctx, caller, req)
		},
	}
}

// listAll follows the cursor to the last page.
func (f *fixture) listAll(t require.TestingT, q catalog.Query) (codes []string) {
	for {
		page, err := f.List(context.Background(), q)
		require.NoError(t, err)
		require.True(t, len(page.Links) == q.Limit || page.Next == "", "only the last page may be short")
		for _, link := range page.Links {
			codes = append(codes, link.Code)
		}
		if q.Cursor = page.Next; page.Next == "" {
			return codes
		}
	}
}

func to(url string) shortener.Request { return shortener.Request{Settings: store.Settings{URL: url}} }

func liveHeap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// A journalFunc is a store.Journal.
type journalFunc func([]store.Change) error

func (j journalFunc) Record(changes []store.Change) error { return j(changes) }
func (journalFunc) Clicked(string, uint64, uint64)        {}

func TestWritesGoOnWhileTheIndexesAreBuilt(t *testing.T) {
	f := newFixture(nil)
	var codes []string
	for range 200 {
		codes = append(codes, f.shorten(t, alice, to("https://example.com/")).Code)
	}
	f.Manager = New(f.opts)
	steps := 0
	f.build(stepContext{t.Context(), func() { // some of these are ahead of the pass, and some behind it
		if steps++; steps <= 100 {
			require.NoError(t, f.service.Delete(t.Context(), alice, codes[0]))
			codes = append(codes[1:], f.shorten(t, alice, to("https://example.com/")).Code)
		}
	}})
	assert.Equal(t, codes, f.listAll(t, catalog.Query{Caller: alice, Limit: 50, OldestFirst: true}))
	assert.Len(t, members(f.lists.owners["alice"][everything]), len(codes))
}

func TestListsReuseAndAFullBacklogWaitForTheIndexes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(nil)
		old := f.shorten(t, alice, reusing("https://example.com/a"))
		f.Manager = New(f.opts)
		for range maxBacklog {
			f.Changed(store.Link{}, old)
		}
		var answered atomic.Int32
		for _, request := range []func(){
			func() { assert.Equal(t, []string{old.Code}, f.listAll(t, catalog.Query{Caller: alice, Limit: 50})) },
			func() { assert.True(t, f.create(t, "", reusing(old.URL)).Reused) },
			func() { f.shorten(t, bob, to(old.URL)) },
		} {
			go func() {
				request()
				answered.Add(1)
			}()
		}
		synctest.Wait()
		assert.Zero(t, answered.Load())
		go f.Run(t.Context())
		synctest.Wait()
		assert.EqualValues(t, 3, answered.Load())
		assert.Len(t, f.listAll(t, catalog.Query{Caller: admin, Limit: 50}), 2)
	})
}
