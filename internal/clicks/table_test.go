package clicks

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/testkit/storetest"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// A world is a table and what it depends on.
type world struct {
	*Table
	store *store.Store
	links []shortener.Link
	room  int64
	now   time.Time
	log   bytes.Buffer

	trashed string // a code
}

func newWorld(links int, room int64) *world {
	w := &world{store: store.New(store.Options{}), room: room, now: epoch}
	for i := range links {
		link := shortener.Link{Code: fmt.Sprintf("%08d", i), Owner: "admin", Settings: shortener.Settings{URL: "https://example.com/"}}
		link, _ = storetest.Add(w.store, link, store.Claim{})
		w.links = append(w.links, link)
	}
	w.restart()
	return w
}

func (w *world) restart() {
	w.Table = NewTable(TableOptions{
		Find: func(code string) (shortener.Link, bool) {
			e, err := w.store.Get(context.Background(), code)
			e.Deleted = code == w.trashed
			return e.Link, err == nil
		},
		Flush:  func() {},
		Room:   func() int64 { return w.room },
		Now:    func() time.Time { return w.now },
		Steady: func() time.Time { return w.now },
		Log:    slog.New(slog.NewTextHandler(&w.log, nil)),
	})
}

func (w *world) click(i int, when time.Time) {
	c := person(when, "news.ycombinator.com")
	c.Code, c.Seq = []byte(w.links[i].Code), w.links[i].Seq
	w.Add([]Click{*c})
}

func (w *world) delete(i int) {
	_, _ = storetest.Delete(w.store, w.links[i].Code)
	w.Forget(w.links[i])
}

func (w *world) report(t require.TestingT, i int, hits uint64, query string) Report {
	link := w.links[i]
	link.Hits = hits
	h, err := w.History(context.Background(), link)
	require.NoError(t, err)
	return h.Report(rangeOf(t, query, w.now))
}

func (w *world) top(t *testing.T, window time.Duration) []HotLink {
	top, err := w.Top(t.Context(), shortener.Caller{Admin: true}, window, 10)
	require.NoError(t, err)
	return top
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pool of scratch, which is no link's
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestALinkClickedOnceTakesUnder500Bytes(t *testing.T) {
	const links = 15_000 // just after the maps have doubled
	w := newWorld(links, math.MaxInt64)
	before := liveHeap()
	for i := range links {
		c := person(epoch, "news.ycombinator.com")
		c.Code, c.Seq, c.Target = []byte(w.links[i].Code), w.links[i].Seq, []byte("https://example.com/spring/b")
		w.Add([]Click{*c})
	}
	w.age() // which is when it is largest
	used := liveHeap() - before
	_, counted := w.Size()
	t.Logf("%d bytes a link, counted as %d", used/links, counted/links)
	assert.LessOrEqual(t, used, int64(500*links))
	assert.InEpsilon(t, used, counted, 0.15)

	for _, link := range w.links {
		w.Forget(link)
	}
	w.pruneRecent()
	assert.Less(t, liveHeap()-before, used/50, "after forgetting")
	runtime.KeepAlive(w)
}

// Links fill the room that is measured, so what a later read adds comes on top of a full server.
func TestReadingClicksAddsLittleToTheirSize(t *testing.T) {
	for _, clicks := range []int{1, 2, 5} {
		w := newWorld(1, math.MaxInt64)
		for i := range clicks {
			w.click(0, epoch.Add(-time.Duration(i)*17*time.Minute))
		}
		_, fresh := w.Size()
		w.age()
		_, read := w.Size()
		assert.LessOrEqual(t, read, fresh*4/3, "%d clicks", clicks)

		w.click(0, epoch)
		w.coarsen(0)
		assert.NotZero(t, w.Losses().Detail)
	}
}

func TestALateClickBringsNoLinkBack(t *testing.T) {
	w := newWorld(2, math.MaxInt64)
	w.click(0, epoch)
	w.delete(0)
	w.click(0, epoch)
	w.links[1].Seq += 10 // as if another link had had this code
	w.click(1, epoch)

	links, bytes := w.Size()
	assert.Zero(t, links)
	assert.Zero(t, bytes)
	assert.Empty(t, w.top(t, time.Hour))
}

func TestALinkInTheTrashIsKeptButNotListed(t *testing.T) {
	w := newWorld(2, math.MaxInt64)
	w.clickAll(2, 0)
	w.trashed = w.links[0].Code
	records := w.dump(t, true)
	w.restart()
	w.load(t, records)
	assert.Equal(t, []HotLink{{Code: "00000001", Clicks: 1}}, w.top(t, time.Hour))
	assert.EqualValues(t, 1, w.summary(t, "").Clicks)

	w.trashed = ""
	assert.Len(t, w.top(t, time.Hour), 2)
	assert.EqualValues(t, 2, w.summary(t, "").Clicks)
}

// clickAll clicks each of the first links once on each of these days ago.
func (w *world) clickAll(links int, daysAgo ...int) {
	for i := range links {
		for _, ago := range daysAgo {
			w.click(i, epoch.Add(-time.Duration(ago)*day))
		}
	}
	w.age()
}

func TestLinksThatFillTheServerCostNoClicks(t *testing.T) {
	w := newWorld(2000, 64<<20)
	w.clickAll(1000, 0, 100)
	const past = "from=2026-01-01&to=2027-03-20"
	before := w.summary(t, past)

	w.room = -64 << 20
	w.click(0, epoch.Add(day)) // a few more fit even now
	assert.Equal(t, before, w.summary(t, past))

	w.room = 0 // links are refused from here on
	w.clickAll(2000, 0)
	assert.EqualValues(t, 4000, w.summary(t, past).Clicks)
	assert.Zero(t, w.Losses())
	assert.Empty(t, w.log.String())
}

func TestClicksThatOutgrowTheirRoomAreCoarsenedAndThenLeftOut(t *testing.T) {
	const old, links = 1000, 5000
	w := newWorld(links, 64<<20)
	w.clickAll(old, 0, 3, 100)
	const past = "from=2026-01-01&to=2027-03-19"
	before := w.summary(t, past)
	_, held := w.Size()
	w.room, w.budget.limit = -64<<20, 0 // as after a restart, with the overdraft spent

	next := old
	for ; w.Losses().Detail == 0; next++ {
		w.click(next, epoch)
	}
	assert.True(t, w.summary(t, past).Partial)
	assert.False(t, w.summary(t, "").Partial, "the oldest detail goes first")

	for ; w.Losses().Totals == 0; next++ {
		w.click(next, epoch)
	}
	after := w.summary(t, past)
	assert.Equal(t, before.Series, after.Series)
	assert.Equal(t, before.Visitors, after.Visitors)
	assert.Equal(t, []Share{{nameOther, 2 * old}}, after.Countries)
	assert.EqualValues(t, next-1, w.summary(t, "from=2027-03-20").Clicks)
	assert.Len(t, w.top(t, time.Minute), 10)
	_, grown := w.Size()
	assert.Less(t, grown, held+2*headroom)
	assert.Regexp(t, `^[^\n]*WARN.*-max-memory.*\n$`, w.log.String())

	leftOut := next - 1
	assert.True(t, w.report(t, leftOut, 1, "").Partial)
	assert.False(t, w.report(t, leftOut+1, 0, "").Partial, "it lacks no click")

	w.room = 1 << 20
	w.click(leftOut, epoch)
	records := w.dump(t, false)
	w.restart()
	w.load(t, records)
	report := w.report(t, leftOut, 2, "")
	assert.EqualValues(t, 1, report.Clicks)
	assert.True(t, report.Partial, "also after a restart")
}

func TestClicksGetTheirOverdraftWhateverACollectionUnderLoadReads(t *testing.T) {
	const room, links = 32 << 20, 5000
	w := newWorld(links, room)
	w.click(0, epoch)
	w.room = -room
	for i := 0; w.Losses() == (Losses{}); i++ {
		w.click(i, epoch)
	}
	_, held := w.Size()
	assert.InEpsilon(t, room/overdraftShare, held, 0.1)
}

func TestClicksLeaveHalfTheRoomToLinks(t *testing.T) {
	w := newWorld(5000, 1<<20)
	w.clickAll(5000, 0)
	_, held := w.Size()
	assert.InDelta(t, 1<<19, held, 2*headroom)
}

// run runs the table in a synctest bubble.
func (w *world) run(d time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	w.Run(ctx)
}

func TestAClockThatJumpsDestroysNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1, math.MaxInt64)
		w.click(0, epoch.Add(-3*time.Hour))
		w.click(0, epoch)
		const query = "granularity=minute&from=2027-03-20T11:00:00Z"
		before := w.report(t, 0, 0, query)

		w.opts.Steady, w.now = func() time.Time { return epoch }, epoch.Add(365*day)
		w.click(0, w.now)
		w.run(firstAgeing + time.Second)
		w.now = epoch
		assert.Equal(t, before, w.report(t, 0, 0, query))
		assert.Equal(t, []HotLink{{Code: "00000000", Clicks: 1}}, w.top(t, time.Hour))
	})
}

func TestTopSlides(t *testing.T) {
	w := newWorld(2, math.MaxInt64)
	w.click(0, epoch.Add(-10*time.Minute))
	w.click(0, epoch)
	w.click(1, epoch.Add(30*time.Second))
	w.now = epoch.Add(61 * time.Second)
	assert.Equal(t, []HotLink{{Code: "00000001", Clicks: 1}}, w.top(t, time.Minute))
	assert.Equal(t, []HotLink{{Code: "00000000", Clicks: 2}, {Code: "00000001", Clicks: 1}}, w.top(t, time.Hour))

	w.now = epoch.Add(2 * time.Hour)
	w.pruneRecent()
	assert.Empty(t, w.recent)
	w.click(1, w.now)
	assert.Equal(t, []HotLink{{Code: "00000001", Clicks: 1}}, w.top(t, time.Hour))
}

func TestRunAgesIdleLinksAndOutlivesAPanic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1, math.MaxInt64)
		for i := range 100 {
			w.click(0, epoch.Add(time.Duration(i)*time.Minute))
		}
		_, before := w.Size()
		w.now = epoch.Add(40 * day)
		calls := 0
		w.opts.Steady = func() time.Time {
			calls++
			if calls == 2 {
				panic("fault")
			}
			return w.now
		}
		w.run(firstAgeing + time.Second)

		_, after := w.Size()
		assert.Less(t, after, before/4)
		assert.Empty(t, w.recent)
		assert.EqualValues(t, 100, w.report(t, 0, 100, "from=2027-03-20").Clicks)
	})
}

func TestTableUnderConcurrentUse(t *testing.T) {
	const links = 512
	w := newWorld(links, math.MaxInt64)
	var group sync.WaitGroup
	group.Go(func() {
		for i := range 4 * links {
			w.click(i%links, epoch)
		}
	})
	group.Go(func() {
		for i := 1; i < links; i++ {
			w.delete(i)
		}
	})
	group.Go(func() {
		for range 20 {
			w.coarsen(math.MaxInt64)
			w.age()
			w.pruneRecent()
			w.summary(t, "")
			assert.NoError(t, w.Dump(false, func([]byte) error { return nil }))
		}
	})
	group.Wait()

	assert.Equal(t, []HotLink{{Code: "00000000", Clicks: 4}}, w.top(t, time.Hour))
	w.delete(0)
	_, bytes := w.Size()
	assert.Zero(t, bytes)
}

func BenchmarkTop(b *testing.B) {
	for _, recent := range []int{100, 100_000} {
		w := newWorld(100_000, math.MaxInt64)
		for i := range w.links {
			if w.click(i, epoch.Add(-day)); i < recent {
				w.click(i, epoch)
			}
		}
		w.pruneRecent()
		b.Run(fmt.Sprint("recent=", recent), func(b *testing.B) {
			for b.Loop() {
				_, _ = w.Top(b.Context(), shortener.Caller{Admin: true}, time.Hour, 10)
			}
		})
	}
}
