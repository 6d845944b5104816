package index

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/urlshort/internal/links"
	"example.com/urlshort/internal/testkit/effort"
	"example.com/urlshort/internal/testkit/storetest"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// However the reports of different links interleave, the indexes end as a restart
// would build them, with nothing left over, and each list is what a scan of the store gives.
func TestIndexesFollowWritesReportedInAnyInterleaving(t *testing.T) {
	tags := []string{"red", "green", "blue"}
	rapid.Check(t, func(t *rapid.T) {
		ctx, f := context.Background(), newFixture(nil)
		var pending []links.Event
		f.report = func(e links.Event) { pending = append(pending, e) }
		codeOf := func(e links.Event) string { return store.Fold(cmp.Or(e.Before.Code, e.After.Code)) }
		deliver := func(t *rapid.T) {
			if len(pending) > 0 {
				code := codeOf(rapid.SampledFrom(pending).Draw(t, "report"))
				i := slices.IndexFunc(pending, func(e links.Event) bool { return codeOf(e) == code })
				f.index.Changed(pending[i])
				pending = slices.Delete(pending, i, i+1)
			}
		}
		alias := rapid.SampledFrom([]string{"a", "A", "handbook", "a-longer-alias"})
		settings := rapid.Custom(func(t *rapid.T) store.Settings {
			return store.Settings{
				URL:       rapid.SampledFrom([]string{"https://example.com/1", "https://example.com/2"}).Draw(t, "url"),
				Tags:      rapid.SliceOfN(rapid.SampledFrom(tags), 0, 2).Draw(t, "tags"),
				ExpiresAt: rapid.SampledFrom([]time.Time{{}, f.now().Add(time.Hour), f.now().AddDate(500, 0, 0)}).Draw(t, "expiry"),
			}
		})
		// Refusals, such as an alias that is taken, are part of the mix.
		t.Repeat(map[string]func(*rapid.T){
			"create": func(t *rapid.T) {
				_, _ = f.add(rapid.SampledFrom([]shortener.Caller{admin, alice, bob}).Draw(t, "caller"), store.Link{
					Settings: settings.Draw(t, "settings"), Code: rapid.OneOf(alias, rapid.Just("")).Draw(t, "alias"), Reusable: rapid.Bool().Draw(t, "reuse"),
				})
			},
			"edit": func(t *rapid.T) {
				next := settings.Draw(t, "settings")
				_, _ = f.Edit(ctx, known(admin), alias.Draw(t, "alias"), func(l *store.Link) { l.Settings = next })
			},
			"delete":  func(t *rapid.T) { _ = f.Delete(ctx, known(admin), alias.Draw(t, "alias")) },
			"deliver": deliver,
		})
		for len(pending) > 0 {
			deliver(t)
		}

		found := slices.DeleteFunc(slices.Collect(f.links.All()), func(l store.Link) bool { return l.Deleted })
		slices.SortFunc(found, func(a, b store.Link) int { return cmp.Compare(a.Seq, b.Seq) })
		limit := rapid.IntRange(1, 5).Draw(t, "limit")
		check := func() {
			var entries []entry
			for _, link := range found {
				entries = f.index.appendEntries(entries, link)
			}
			slices.SortFunc(entries, compare)
			require.Equal(t, entries, f.allEntries())
			for _, caller := range []shortener.Caller{admin, alice} {
				counts := map[string]int{}
				for _, tag := range append(tags, "") {
					var want []string
					for _, link := range found {
						if caller.Owns(link) && (tag == "" || slices.Contains(link.Tags, tag)) {
							want = append(want, link.Code)
						}
					}
					if tag != "" && len(want) > 0 {
						counts[tag] = len(want)
					}
					require.Equal(t, want, f.listAll(t, links.Query{Caller: caller, Filter: links.Filter{Tag: tag}, Limit: limit, OldestFirst: true}))
					slices.Reverse(want)
					require.Equal(t, want, f.listAll(t, links.Query{Caller: caller, Filter: links.Filter{Tag: tag}, Limit: limit}))
				}
				found, err := f.Tags(ctx, caller, "", 10)
				require.NoError(t, err)
				require.Len(t, found, len(counts))
				for _, tag := range found {
					require.Equal(t, counts[tag.Name], tag.Links)
				}
			}
		}
		check()
		f.restart()
		check()

		for _, link := range found {
			require.NoError(t, f.Delete(ctx, known(admin), link.Code))
			deliver(t)
		}
		require.Empty(t, f.index.set.branches)
	})
}

func TestCursorNeitherSkipsNorRepeatsAmidCreatesAndDeletes(t *testing.T) {
	f := newFixture(nil)
	var lasting []string
	lasts := map[string]bool{}
	doomed := make(chan string, 3000)
	for i := range cap(doomed) {
		owner := []shortener.Caller{alice, bob}[i%2]
		if code := f.shorten(t, owner, to("https://example.com/")).Code; i%3 == 0 {
			lasting, lasts[code] = append(lasting, code), true
		} else {
			doomed <- code
		}
	}
	slices.Reverse(lasting)

	var writers sync.WaitGroup
	for _, owner := range []shortener.Caller{alice, bob} {
		writers.Go(func() {
			for range effort.Repeats(2000) {
				assert.NoError(t, f.Delete(t.Context(), known(admin), <-doomed))
				link, err := f.add(owner, to("https://example.com/"))
				assert.NoError(t, err)
				doomed <- link.Code
			}
		})
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		writers.Wait()
	}()
	for writing := true; writing; {
		select {
		case <-done:
			writing = false
		default:
		}
		codes := f.listAll(t, links.Query{Caller: admin, Limit: 7})
		assert.Len(t, slices.Compact(slices.Sorted(slices.Values(codes))), len(codes), "none repeats")
		assert.Equal(t, lasting, slices.DeleteFunc(codes, func(code string) bool { return !lasts[code] }), "none is skipped")
	}
}

// A stepContext runs step each time that it is asked whether it has ended.
type stepContext struct {
	context.Context
	step func()
}

func (c stepContext) Err() error {
	c.step()
	return c.Context.Err()
}

func TestSearchHoldsNoLockAndStopsWhenItsClientLeaves(t *testing.T) {
	f := newFixture(nil)
	for range 100 {
		f.shorten(t, alice, to("https://example.com/"))
	}
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	steps := 0
	_, err := f.List(stepContext{ctx, func() {
		f.shorten(t, alice, to("https://example.com/")) // would never return if the search held a lock
		if steps++; steps == 10 {
			leave()
		}
	}}, links.Query{Caller: alice, Filter: links.Filter{Text: "not-there"}, Limit: 50})
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 10, steps)
}

func TestPageReadsNoMoreThanItShows(t *testing.T) {
	f := newFixture(nil)
	f.severalDomains = true
	f.restart()
	tagged := to("https://example.com/")
	tagged.Tags = []string{"rare"}
	for range 20 {
		f.shorten(t, alice, tagged)
	}
	for i := range 1000 {
		elsewhere, err := storetest.Add(f.links, store.Link{Code: store.Join("b.example", fmt.Sprint(i)), Owner: "bob"}, store.Claim{})
		require.NoError(t, err)
		f.report(links.Event{Op: links.OpCreated, After: elsewhere})
		require.NoError(t, f.Delete(t.Context(), known(alice), f.shorten(t, alice, tagged).Code))
	}
	for _, q := range []links.Query{{Caller: alice}, {Caller: admin}, {Caller: admin, Filter: links.Filter{Tag: "rare"}}, {Caller: admin, Filter: links.Filter{Domain: new("")}}} {
		steps := 0
		q.Limit = 10
		page, err := f.List(stepContext{t.Context(), func() { steps++ }}, q)
		require.NoError(t, err)
		assert.Len(t, page.Links, 10)
		assert.Equal(t, 1+11, steps, "one before the walk, and one for each link read: %+v", q)
	}
}

func TestBadCursor(t *testing.T) {
	f := newFixture(nil)
	for _, cursor := range []string{"x", "-1", "1 ", "18446744073709551615"} {
		_, err := f.List(t.Context(), links.Query{Caller: admin, Limit: 1, Cursor: cursor, OldestFirst: true})
		assert.Equal(t, shortener.InvalidField, shortener.ReasonOf(err), cursor)
	}
}

func TestSiftingFindsWhatWalkingDoes(t *testing.T) {
	f := newFixture(nil)
	var want []string
	for i := range 3 * minWalk {
		req := to("https://example.com/")
		if i%(minWalk-1) <= 1 { // on both sides of where a walk begins to sift
			req.Title = "RARE-ONE"
			f.shorten(t, bob, req)
		}
		if i%700 == 5 {
			req.Code = fmt.Sprint("Rare-one", i)
		}
		if l := f.shorten(t, alice, req); l.Title != "" || req.Code != "" {
			want = append(want, l.Code)
		}
	}
	for _, oldestFirst := range []bool{true, false} {
		for _, limit := range []int{1, 3, 50} {
			assert.Equal(t, want, f.listAll(t, links.Query{Caller: alice, Filter: links.Filter{Search: "rare-one"}, Limit: limit, OldestFirst: oldestFirst}))
		}
		slices.Reverse(want)
	}
}

func TestAPageReservesItsMemory(t *testing.T) {
	f := newFixture(nil)
	for range 100 {
		f.shorten(t, alice, to("https://example.com/"+strings.Repeat("a", 8000)))
	}
	for byHits, want := range map[bool]int{false: 450_000, true: 850_000} { // a ranking holds two pages
		var reserved int64
		q := links.Query{Caller: alice, Limit: 50, ByHits: byHits, Reserve: func(bytes int64) error { reserved += bytes; return nil }}
		_, err := f.List(t.Context(), q)
		require.NoError(t, err)
		assert.InDelta(t, want, reserved, 50_000)

		q.Reserve = func(int64) error { return assert.AnError }
		_, err = f.List(t.Context(), q)
		assert.ErrorIs(t, err, assert.AnError)
	}
}

// filled returns a fixture with n links of ten owners, a hundredth of them tagged.
func filled(n int) *fixture {
	f := newFixture(nil)
	for i := range n {
		link := store.Link{Code: fmt.Sprintf("%08x", uint32(i)*2654435761), Seq: uint64(i + 1), Owner: fmt.Sprint("owner", rand.IntN(10))}
		link.URL = fmt.Sprintf("https://example.com/Articles/%071d", i)
		if i%100 == 0 || i < 100 {
			link.Tags = []string{"rare"}
		}
		f.links.Replay(store.Change{Op: store.OpPut, Link: link})
	}
	f.restart()
	return f
}

// BenchmarkPage reads 50 links from the middle of a list, among a thousand and among a million.
func BenchmarkPage(b *testing.B) {
	for _, n := range []int{1000, 1_000_000} {
		f, middle := filled(n), fmt.Sprint(n*4/5)
		for _, c := range []struct {
			name  string
			query links.Query
		}{
			{"owner", links.Query{Caller: shortener.Caller{Owner: "owner3"}}},
			{"admin", links.Query{Caller: admin}},
			{"tag", links.Query{Caller: admin, Filter: links.Filter{Tag: "rare"}}},
		} {
			c.query.Cursor, c.query.Limit = middle, 50
			b.Run(fmt.Sprintf("list=%s/links=%d", c.name, n), func(b *testing.B) {
				for b.Loop() {
					if page, _ := f.List(b.Context(), c.query); len(page.Links) != 50 {
						b.Fatalf("a page of %d", len(page.Links))
					}
				}
			})
		}
	}
}

// BenchmarkSearch scans a million links for text that none has.
func BenchmarkSearch(b *testing.B) {
	f := filled(1_000_000)
	for b.Loop() {
		_, err := f.List(b.Context(), links.Query{Caller: admin, Filter: links.Filter{Text: "not-there"}, Limit: 50})
		require.NoError(b, err)
	}
}

// BenchmarkChanged is the index's share of a creation or an imported row.
func BenchmarkChanged(b *testing.B) {
	f, l := newFixture(nil), store.Link{Code: "aZ3kP9qB", Owner: "alice"}
	for b.Loop() {
		l.Seq++
		f.index.Changed(links.Event{Op: links.OpCreated, After: l})
	}
}

// BenchmarkBuild builds the indexes, as a start with a data directory does.
func BenchmarkBuild(b *testing.B) {
	for _, n := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint("links=", n), func(b *testing.B) {
			f := filled(n)
			for b.Loop() {
				f.restart()
			}
			with := liveHeap()
			f.reopen()
			b.ReportMetric(float64(with-liveHeap())/float64(n), "B/link")
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*f.links.Len()), "ns/link")
		})
	}
}
