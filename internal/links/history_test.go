package links_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/features/gate"
	"example.com/urlshort/internal/features/history"
	"example.com/urlshort/internal/features/names"
	"example.com/urlshort/internal/features/targeting"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/internal/testkit/linktest"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

func withTrash() linktest.Service {
	s := linktest.New(slices.Concat(gate.New(nil).Fields(), names.Fields(), []field.Field{targeting.Split(), targeting.Fallback(), field.Locked()})...)
	s.KeepDeleted = time.Hour
	return s
}

func export(t require.TestingT, s linktest.Service) (lines []string) {
	for l, err := range s.All(context.Background(), links.Query{Caller: admin.Caller}) {
		require.NoError(t, err)
		view := s.View(context.Background(), l)
		lines = append(lines, string(view.AppendJSON(nil, field.Exported)))
	}
	return lines
}

func TestAnyRunOfChangesUndoneInReverseGivesBackTheFirstExport(t *testing.T) {
	values := map[string][]string{
		"longUrl": {"https://example.com/1", "https://example.com/2"}, "title": {"", "Tea"}, "tags": {"", "a|b", `["a,b"]`},
		"expiresAt": {"", "2999-01-01T00:00:00Z"}, "maxHits": {"", "1000"}, "disabled": {"", "true"}, "locked": {"", "true"},
		"owner": {"alice", "bob"}, "fallbackUrl": {"", "https://example.com/ended"},
		"passwordHash": {"", "$pbkdf2-sha256$i=1$c2FsdHNhbHQ$" + strings.Repeat("A", 43)},
		"split":        {"", `[{"longUrl":"https://example.com/a","weight":1},{"longUrl":"https://example.com/b","weight":2}]`},
	}
	rapid.Check(t, func(t *rapid.T) {
		ctx, s := context.Background(), withTrash()
		codes := []string{"a", "b", "name"}
		for _, code := range codes[:2] {
			_, err := s.Shorten(alice, code, store.Settings{URL: target})
			require.NoError(t, err)
		}
		var name links.Link
		names.For(links.Link{Code: "a"})(&name)
		_, err := s.Shorten(alice, "name", name.Settings)
		require.NoError(t, err)
		first, hits := export(t, s), 0

		var changes []history.ID
		for step := range rapid.IntRange(1, history.Shown).Draw(t, "steps") {
			job := links.Job{Codes: rapid.SliceOfN(rapid.SampledFrom(codes), 1, 3).Draw(t, "codes"), Reserve: anyRoom}
			switch rapid.IntRange(0, 7).Draw(t, "kind") {
			case 0:
				job.Delete = true
			case 1:
				job.Restore = true
			case 2:
				c := s.Begin(admin, links.Import)
				codes = append(codes, fmt.Sprint("imported", step))
				require.NoError(t, c.Write(ctx, links.Request{Links: []links.Link{{Code: codes[len(codes)-1], Settings: store.Settings{URL: target}}}})[0])
				c.End(ctx)
				changes = append(changes, c.ID())
				continue
			case 3:
				if _, err := s.Core.Resolve(ctx, shortener.Visit{Code: "b"}); err == nil {
					hits++
				}
				continue
			default:
				f, _ := s.Fields.Field(rapid.SampledFrom(slices.Sorted(maps.Keys(values))).Draw(t, "field"))
				job.Set, err = f.Parse(rapid.SampledFrom(values[f.Name]).Draw(t, "value"))
				require.NoError(t, err)
			}
			result, err := s.Bulk(ctx, admin, job)
			require.NoError(t, err)
			changes = append(changes, result.Change)
		}

		for _, change := range slices.Backward(slices.DeleteFunc(changes, func(id history.ID) bool { return id == "" })) {
			for range 2 {
				result, err := s.Bulk(ctx, admin, links.Job{Undo: change, Reserve: anyRoom})
				require.NoError(t, err)
				require.Empty(t, result.Errors)
			}
		}
		first[1] = strings.Replace(first[1], `"hits":0`, fmt.Sprint(`"hits":`, hits), 1)
		require.Equal(t, first, export(t, s))
	})
}

func TestAnUndoSentAgainFailsNoNameThatWentWithItsLink(t *testing.T) {
	s := withTrash()
	shorten(t, s, "a", store.Settings{URL: target})
	var name links.Link
	names.For(links.Link{Code: "a"})(&name)
	shorten(t, s, "name", name.Settings)
	require.NoError(t, s.Delete(t.Context(), alice, "name"))
	require.NoError(t, s.Delete(t.Context(), alice, "a"))
	restored, err := s.Bulk(t.Context(), alice, links.Job{Codes: []string{"name", "a"}, Restore: true, Reserve: anyRoom})
	require.NoError(t, err)
	for _, changed := range []int{2, 0} {
		result, err := s.Bulk(t.Context(), alice, links.Job{Undo: restored.Change, Reserve: anyRoom})
		require.NoError(t, err)
		assert.Equal(t, []int{changed, 0}, []int{result.Changed, result.Failed})
	}
}

func TestUndoingARestoreLeavesANameDeletedInItsOwnRight(t *testing.T) {
	for _, code := range []string{"name", strings.Repeat("é", 200)} { // the long one is found by a walk
		ctx, s := t.Context(), withTrash()
		shorten(t, s, "a", store.Settings{URL: target})
		var name links.Link
		names.For(links.Link{Code: "a"})(&name)
		shorten(t, s, code, name.Settings)
		require.NoError(t, s.Delete(ctx, alice, code))
		require.NoError(t, s.Delete(ctx, alice, "a"))
		restored, err := s.Bulk(ctx, alice, links.Job{Codes: []string{code, "a"}, Restore: true, Reserve: anyRoom})
		require.NoError(t, err)
		for _, dryRun := range []bool{true, false} {
			undone, err := s.Bulk(ctx, alice, links.Job{Undo: restored.Change, DryRun: dryRun, Reserve: anyRoom})
			require.NoError(t, err)
			assert.Equal(t, []int{2, 2}, []int{undone.Matched, undone.Changed})
		}

		_, err = s.Apply(ctx, alice, links.Restore, "a", links.Request{Change: links.Revive})
		require.NoError(t, err)
		_, err = s.Get(ctx, code)
		assert.Equal(t, shortener.Gone, shortener.ReasonOf(err), "it was in the trash before the restore")
	}
}

func TestAHistoryHasAsManyEntriesAsFitIn64KiB(t *testing.T) {
	s := withTrash()
	shorten(t, s, "long", store.Settings{URL: target})
	var l links.Link
	for i := range 12 {
		var err error
		l, err = s.Edit(t.Context(), alice, "long", func(l *links.Link) { l.URL = fmt.Sprintf("%s/%08000d", target, i) })
		require.NoError(t, err)
	}
	items := history.Items(s.Fields, l)
	require.Len(t, items, 8)
	for _, item := range items {
		result, err := s.Bulk(t.Context(), alice, links.Job{Undo: item.Change, Reserve: anyRoom})
		require.NoError(t, err)
		assert.Equal(t, 1, result.Changed, "no undo pushes out an entry that was shown")
	}
}

// A crash comes before End.
func TestAChangeThatWasCutShortIsListedAndCanBeUndone(t *testing.T) {
	s := withTrash()
	a, b := shorten(t, s, "a", store.Settings{URL: target}), shorten(t, s, "b", store.Settings{URL: target})
	cut := s.Begin(alice, links.Bulk)
	require.Equal(t, []error{nil, nil}, cut.Write(t.Context(), links.Request{Links: []links.Link{a, b}, Change: links.Remove}))
	s.Store = intercepted{s.Memory, func() error { return errors.New("killed") }}
	c := shorten(t, s, "c", store.Settings{URL: target})
	require.Error(t, s.Begin(alice, links.Delete).Write(t.Context(), links.Request{Links: []links.Link{c}, Change: links.Remove})[0])
	s.Store = s.Memory

	changes, _, err := s.Changes(t.Context(), alice, "", 10)
	require.NoError(t, err)
	require.Len(t, changes, 1, "the second never reached its link")
	assert.Equal(t, 2, changes[0].Links)
	result, err := s.Bulk(t.Context(), alice, links.Job{Undo: changes[0].ID, Reserve: anyRoom})
	require.NoError(t, err)
	assert.Equal(t, 2, result.Changed)
}

func TestTheTrashGivesWayOldestFirstBeforeACreateIsRefused(t *testing.T) {
	s := withTrash()
	now := time.Now()
	s.Core.Now = func() time.Time { return now }
	for i := range 150 {
		now = now.Add(time.Second)
		require.NoError(t, s.Delete(t.Context(), alice, shorten(t, s, fmt.Sprint("link", i), store.Settings{URL: target}).Code))
	}
	inTrash := func() int {
		trashed, err := s.Index.Trashed(t.Context(), now, 1000)
		require.NoError(t, err)
		return len(trashed)
	}
	room := 100
	s.Fits = func(_, _ links.Link, _ bool) error {
		if inTrash() > room {
			return shortener.Errorf(shortener.OutOfMemory, "", "Full.")
		}
		return nil
	}

	shorten(t, s, "new", store.Settings{URL: target})
	assert.Equal(t, 50, inTrash())
	_, err := s.OwnOrTrashed(t.Context(), alice, "link149")
	assert.NoError(t, err)

	room = -1
	_, err = s.Shorten(alice, "", store.Settings{URL: target})
	assert.Equal(t, shortener.OutOfMemory, shortener.ReasonOf(err))
	assert.Zero(t, inTrash())
	_, err = s.Edit(t.Context(), admin, "new", field.Set(field.TagLocked, "true"))
	assert.NoError(t, err, "a takedown goes on")
	assert.NoError(t, s.Delete(t.Context(), admin, "new"))
}

func TestAFullServerBoundsHistoryButKeepsItsTrashAndTakesLinksDown(t *testing.T) {
	s := withTrash()
	for _, code := range []string{"a", "b", "spam"} {
		shorten(t, s, code, store.Settings{URL: target})
	}
	s.Fits = func(_, _ links.Link, _ bool) error { return shortener.Errorf(shortener.OutOfMemory, "", "Full.") }
	bulk := func(job links.Job) links.Result {
		job.Codes, job.Reserve = []string{"a", "b"}, anyRoom
		result, err := s.Bulk(t.Context(), alice, job)
		require.NoError(t, err)
		return result
	}
	require.NoError(t, s.Delete(t.Context(), alice, "a"))
	require.NoError(t, s.Delete(t.Context(), alice, "b"))
	assert.Equal(t, 2, bulk(links.Job{Restore: true}).Changed, "no create has needed their room")

	s.SpendOverdraft()
	assert.Equal(t, 2, bulk(links.Job{Set: func(l *links.Link) { l.Disabled = true }}).Failed)
	_, err := s.Edit(t.Context(), admin, "spam", field.Set(field.TagLocked, "true"))
	assert.NoError(t, err)
	require.NoError(t, s.Delete(t.Context(), alice, "a"))
	assert.Equal(t, shortener.OutOfMemory, bulk(links.Job{Restore: true}).Errors[0].Reason)
}

func heapInUse() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkHistory changes one small field of 100,000 links, follows them, and undoes it.
func BenchmarkHistory(b *testing.B) {
	const n = 100_000
	ctx, editor := context.Background(), alice
	editor.KeyID, editor.Label = "c81d44e06a3f", "Olga"
	for b.Loop() {
		plain, edited := withTrash(), withTrash()
		all := make([]links.Link, n)
		for _, s := range []linktest.Service{plain, edited} {
			for i := range all {
				all[i] = links.Link{Code: fmt.Sprintf("%08d", i), Settings: store.Settings{URL: fmt.Sprintf("%s/%070d", target, i)}}
			}
			require.NoError(b, errors.Join(s.Write(ctx, alice, links.Import, links.Request{Links: all})...))
		}
		timed := func(job links.Job) (links.Result, float64) {
			began := time.Now()
			result, err := edited.Bulk(ctx, editor, job)
			require.NoError(b, err)
			require.Equal(b, n, result.Changed)
			return result, time.Since(began).Seconds()
		}
		before := heapInUse()
		change, changing := timed(links.Job{Filter: &links.Filter{}, Set: func(l *links.Link) { l.RedirectStatus = 307 }, Reserve: anyRoom})
		b.ReportMetric((heapInUse()-before)/n, "B/link")

		rand.Shuffle(n, func(i, j int) { all[i], all[j] = all[j], all[i] })
		var following [2]time.Duration
		for turn := range 20 {
			began := time.Now()
			for i := range all {
				if _, err := []linktest.Service{plain, edited}[turn%2].Follow(ctx, field.Visit{Code: all[i].Code, Method: "GET"}); err != nil {
					b.Fatal(err)
				}
			}
			following[turn%2] += time.Since(began)
		}
		b.ReportMetric(float64(following[1]-following[0])/10/n, "more-ns/redirect")
		_, undoing := timed(links.Job{Undo: change.Change, Reserve: anyRoom})
		b.ReportMetric(undoing/changing, "undo/change")
	}
}
