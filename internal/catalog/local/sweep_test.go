package local

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/store"
)

func (f *fixture) expiring(t *testing.T, in time.Duration) store.Link {
	req := to("https://example.com/a")
	req.ExpiresAt = f.now().Add(in)
	return f.shorten(t, alice, req)
}

func TestSweepDeletesWhatIsDueAndNothingElse(t *testing.T) {
	f := newFixture(nil)
	left := func() []string {
		f.sweepLinks(t.Context())
		return f.listAll(t, catalog.Query{Caller: admin, Limit: 1000, OldestFirst: true})
	}
	lasting, later, revived := f.shorten(t, alice, to("https://example.com/a")), f.expiring(t, time.Minute+time.Second), f.expiring(t, time.Minute)
	for range 3 * sweepBatch {
		f.expiring(t, time.Minute)
	}
	f.advance(time.Minute + keep - time.Second)
	assert.Len(t, left(), 3+3*sweepBatch)

	require.NoError(t, f.service.Import(t.Context(), admin, []store.Link{{
		Code: "old", Settings: store.Settings{URL: "https://example.com/a", ExpiresAt: time.Date(1960, 1, 1, 0, 0, 0, 0, time.UTC)},
	}})[0])
	f.report = func(_, _ store.Link) {} // the sweep gets there before the index hears of the edit
	_, err := f.service.Edit(t.Context(), alice, revived.Code, func(s *store.Settings) { s.ExpiresAt = time.Time{} })
	require.NoError(t, err)
	f.report = f.Changed
	f.advance(time.Second)
	assert.Equal(t, []string{lasting.Code, later.Code, revived.Code, "old"}, left())

	f.restart()
	f.report = f.Changed
	f.advance(keep - 2*time.Second)
	assert.Equal(t, []string{lasting.Code, revived.Code, "old"}, left(), "an import is kept from when it came")
	f.advance(time.Second)
	assert.Equal(t, []string{lasting.Code, revived.Code}, left())
	assert.True(t, f.expiries.set.empty())
}

func TestExpiredLinksCanBeKeptForGood(t *testing.T) {
	f := newFixture(nil)
	f.opts.KeepExpired = 0
	f.restart()
	f.expiring(t, time.Second)
	f.advance(100 * keep)
	f.sweepLinks(t.Context())
	assert.Equal(t, 1, f.opts.Store.Len())
}

func TestSweepRunsEachSecondAndOutlastsAFailingJournal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var broken atomic.Bool
		var refused atomic.Int32
		f := newFixture(journalFunc(func([]store.Change) error {
			if broken.Load() {
				refused.Add(1)
				return errors.New("the disk is full")
			}
			return nil
		}))
		for range 3 * sweepBatch {
			f.expiring(t, time.Second)
		}
		f.create(t, "k", to("https://example.com/a"))
		go f.sweep(t.Context())
		pass := func(d time.Duration) {
			time.Sleep(d)
			synctest.Wait()
		}

		broken.Store(true)
		f.advance(2 * tokenLifetime)
		pass(time.Second)
		assert.EqualValues(t, sweepBatch, refused.Load(), "one batch is tried")
		broken.Store(false)
		pass(time.Second)
		assert.Equal(t, 1, f.opts.Store.Len())
		pass(time.Minute)
		assert.Zero(t, f.opts.Tokens.owners.bytes)
	})
}
