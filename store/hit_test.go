package store

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/testkit/effort"
)

// A slowJournal does something while it records an edit.
type slowJournal struct{ meanwhile func() }

func (*slowJournal) Clicked(string, uint64, uint64) {}

func (j *slowJournal) Record(changes []Change) error {
	if changes[0].Op == OpPut {
		j.meanwhile()
	}
	return nil
}

func TestANewLimitBindsRedirectsThatAreUnderWay(t *testing.T) {
	journal, ctx := new(slowJournal), t.Context()
	s := New(Options{Journal: journal})
	s.Replay(Change{Link: Link{Code: "docs", Seq: 1}})
	underWay, _ := s.Get(ctx, "docs")

	var visitors sync.WaitGroup
	var started, passed atomic.Int64
	journal.meanwhile = func() {
		for range 50 {
			visitors.Go(func() {
				if started.Add(1); s.Hit(ctx, underWay) == nil {
					passed.Add(1)
				}
			})
		}
		for started.Load() < 50 {
			runtime.Gosched()
		}
	}
	_, err := edit(s, "docs", func(l *Link) { l.MaxHits = 5 })
	require.NoError(t, err)
	visitors.Wait()
	assert.EqualValues(t, 5, passed.Load())
	assert.ErrorIs(t, s.Hit(ctx, underWay), ErrHitLimit)
}

func TestANewLimitIsRecordedWithTheHitsBeforeIt(t *testing.T) {
	journal, ctx := new(fakeJournal), t.Context()
	s := New(Options{Journal: journal})
	s.Replay(Change{Link: Link{Code: "docs", Seq: 1}})
	e, _ := s.Get(ctx, "docs")
	after, err := edit(s, "docs", func(l *Link) {
		l.MaxHits = 5
		assert.NoError(t, s.Hit(ctx, e))
	})
	require.NoError(t, err)
	assert.EqualValues(t, 1, after.Hits)
	assert.Equal(t, []Change{{Link: after}}, journal.changes)
}

func TestCountsNeverWrap(t *testing.T) {
	ctx := t.Context()
	for stored, next := range map[uint64]uint64{1 << 63: 1<<63 + 1, moved - 1: moved + 1, math.MaxUint64: math.MaxUint64} {
		s := New(Options{})
		s.Replay(Change{Link: Link{Code: "docs", Seq: 1, Hits: stored}})
		e, _ := s.Get(ctx, "docs")
		assert.Equal(t, stored, e.Hits)
		require.NoError(t, s.Hit(ctx, e))
		assert.Equal(t, next, contents(s)[0].Hits)
	}
}

func TestAHitNeverReachesALaterLinkWithItsCode(t *testing.T) {
	s, ctx := New(Options{}), t.Context()
	s.Replay(Change{Link: Link{Code: "docs", Seq: 1}})
	underWay, _ := s.Get(ctx, "docs")
	s.Replay(Change{Link: Link{Code: "docs", Seq: 1, Settings: Settings{Title: "edited"}}})
	s.Replay(Change{Link: Link{Code: "docs", Seq: 2}})
	assert.ErrorIs(t, s.Hit(ctx, underWay), ErrDeleted)
	assert.Zero(t, contents(s)[0].Hits)
}

// Each edit moves its own row, and the repacking that follows moves its neighbours'.
func TestNothingIsMissedWhileRowsMove(t *testing.T) {
	s, ctx := New(Options{}), t.Context()
	var codes []string
	for i := 0; len(codes) < 8; i++ {
		if code := fmt.Sprint(i, "-in-one"); s.shard(code) == &s.shards[0] {
			codes = append(codes, code)
			s.Replay(Change{Link: Link{Code: code, Seq: uint64(len(codes)), Settings: Settings{URL: code}}})
		}
	}
	var edited atomic.Bool
	var visitors sync.WaitGroup
	passed := make([]uint64, len(codes))
	for i, code := range codes {
		visitors.Go(func() {
			for ; !edited.Load(); passed[i]++ {
				e, err := s.Get(ctx, code)
				if !assert.NoError(t, err) || !assert.Equal(t, code, e.URL) || !assert.Equal(t, passed[i], e.Hits) {
					return
				}
				runtime.Gosched()
				assert.NoError(t, s.Hit(ctx, e))
			}
		})
	}
	visitors.Go(func() {
		for !edited.Load() {
			assert.Len(t, contents(s), len(codes))
		}
	})
	for i := range effort.Repeats(2000) {
		_, err := edit(s, codes[i%2], func(l *Link) {
			l.Title = strings.Repeat("x", []int{0, 100, 3 * maxPage}[i%3])
		})
		require.NoError(t, err)
	}
	edited.Store(true)
	visitors.Wait()
}
