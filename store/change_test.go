package store

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

type fakeJournal struct {
	changes []Change
	clicked []string
	err     error
}

func (j *fakeJournal) Clicked(code string, seq, hits uint64) {
	j.clicked = append(j.clicked, fmt.Sprint(code, " ", seq, " ", hits))
}

func (j *fakeJournal) Record(changes []Change) error {
	if j.err == nil {
		j.changes = append(j.changes, changes...)
	}
	return j.err
}

func allow(Link) error { return nil }

func contents(s *Store) []Link {
	return slices.SortedFunc(s.All(), func(a, b Link) int { return strings.Compare(a.Code, b.Code) })
}

func TestAWriteThatIsNotRecordedNeverShows(t *testing.T) {
	journal, ctx := new(fakeJournal), t.Context()
	s := New(Options{Journal: journal})
	_, err := s.Add(ctx, Link{Code: "limited", Settings: Settings{MaxHits: 5}}, Claim{Token: "token"})
	require.NoError(t, err)
	assert.Equal(t, "token", journal.changes[0].Token)
	before := contents(s)

	journal.err = errors.New("disk full")
	_, err = s.Add(ctx, Link{Code: "new"}, Claim{})
	assert.ErrorIs(t, err, journal.err)
	assert.ErrorIs(t, s.Import(ctx, []Link{{Code: "new"}})[0], journal.err)
	_, err = s.Update(ctx, "limited", func(Link) (Settings, error) { return Settings{}, nil })
	assert.ErrorIs(t, err, journal.err)
	_, err = s.Delete(ctx, "limited", allow)
	assert.ErrorIs(t, err, journal.err)
	e, _ := s.Get(ctx, "limited")
	assert.ErrorIs(t, s.Hit(ctx, e), journal.err)

	assert.Equal(t, before, contents(s))
}

func TestAnUnlimitedHitDoesNotNeedTheJournal(t *testing.T) {
	journal := &fakeJournal{err: errors.New("disk full")}
	s := New(Options{Journal: journal})
	s.Replay(Change{Link: Link{Code: "Docs", Kind: Alias, Seq: 1}})

	e, _ := s.Get(t.Context(), "docs")
	assert.NoError(t, s.Hit(t.Context(), e))
	assert.NoError(t, s.Hit(t.Context(), Entry{Link: e.Link}))
	assert.Equal(t, []string{"Docs 1 1", "Docs 1 2"}, journal.clicked)
}

// A snapshot is read while writes go on, so it is later than the journal's start.
func TestReplayOverAnyLaterSnapshotEndsInTheSameState(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		journal := new(fakeJournal)
		s := New(Options{Journal: journal})
		var snapshot []Link
		for range rapid.IntRange(1, 30).Draw(t, "steps") {
			code := rapid.SampledFrom([]string{"docs", "Docs", "handbook"}).Draw(t, "code")
			switch rapid.IntRange(0, 4).Draw(t, "op") {
			case 0:
				_, _ = s.Add(ctx, Link{Code: code, Kind: Alias, Settings: Settings{MaxHits: 9}}, Claim{})
			case 1:
				_, _ = s.Delete(ctx, code, allow)
			case 2:
				_, _ = s.Update(ctx, code, func(l Link) (Settings, error) { l.Title += "x"; return l.Settings, nil })
			case 3:
				if e, err := s.Get(ctx, code); err == nil {
					_ = s.Hit(ctx, e)
				}
			case 4:
				snapshot = contents(s)
			}
		}

		again := New(Options{})
		for _, link := range snapshot {
			again.Replay(Change{Link: link})
		}
		for _, c := range journal.changes {
			again.Replay(c)
		}
		require.Equal(t, contents(s), contents(again))
		require.Equal(t, s.Len(), again.Len())
	})
}

func TestTheBytesOfDeletedLinksAreLetGo(t *testing.T) {
	s, ctx := New(Options{}), t.Context()
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const links, size = 20_000, 1000
	url := func(i int) string { return fmt.Sprint("https://example.com/", strings.Repeat("x", size), i) }
	empty := heap()
	for i := range links {
		_, err := s.Add(ctx, Link{Code: fmt.Sprint(i), Hits: uint64(i), Settings: Settings{URL: url(i)}}, Claim{})
		require.NoError(t, err)
	}
	first, err := s.Get(ctx, "0")
	require.NoError(t, err)
	for i := 1; i < links; i += 2 { // every block keeps some links, so none dies of itself
		_, err := s.Delete(ctx, fmt.Sprint(i), allow)
		require.NoError(t, err)
	}
	assert.Less(t, heap()-empty, int64(links*size*3/4))

	require.NoError(t, s.Hit(ctx, first), "a redirect that began before its record moved")
	for i := 0; i < links; i += 2 {
		e, err := s.Get(ctx, fmt.Sprint(i))
		require.NoError(t, err)
		require.Equal(t, url(i), e.URL)
		require.EqualValues(t, max(i, 1), e.Hits)
	}
}

func TestReassignKeepsTheLink(t *testing.T) {
	journal, ctx := new(fakeJournal), t.Context()
	s := New(Options{Journal: journal})
	added, err := s.Add(ctx, Link{Code: "docs", Kind: Alias, Owner: "alice", Hits: 7}, Claim{})
	require.NoError(t, err)
	underWay, _ := s.Get(ctx, "docs")

	after, err := s.Reassign(ctx, "docs", "bob", func(before Link) (Settings, error) {
		assert.Equal(t, added, before)
		return Settings{Title: "Bob's"}, nil
	})
	require.NoError(t, err)
	added.Owner, added.Title = "bob", "Bob's"
	assert.Equal(t, added, after)
	assert.Equal(t, Change{Link: after}, journal.changes[1])

	require.NoError(t, s.Hit(ctx, underWay))
	added.Hits++
	assert.Equal(t, []Link{added}, contents(s))
	_, err = s.Reassign(ctx, "Docs", "bob", nil)
	assert.ErrorIs(t, err, ErrNotFound)
}

func TestForgetFreesDeletedCodes(t *testing.T) {
	journal, ctx := new(fakeJournal), t.Context()
	s := New(Options{Journal: journal})
	for code, owner := range map[string]string{"Docs": "alice", "blog": "bob", "live": "alice"} {
		_, err := s.Add(ctx, Link{Code: code, Kind: Alias, Owner: owner}, Claim{})
		if code != "live" {
			_, err = s.Delete(ctx, code, allow)
		}
		require.NoError(t, err)
	}
	alices := func(l Link) bool { return l.Owner == "alice" }
	journal.err = errors.New("disk full")
	n, err := s.Forget(ctx, alices)
	assert.ErrorIs(t, err, journal.err)
	assert.Equal(t, []int{0, 2}, []int{n, s.Tombstones()})

	journal.err = nil
	n, err = s.Forget(ctx, alices)
	require.NoError(t, err)
	assert.Equal(t, []int{1, 1, 1}, []int{n, s.Tombstones(), s.Len()})
	_, err = s.Add(ctx, Link{Code: "docs", Kind: Alias, Owner: "carol"}, Claim{})
	assert.NoError(t, err)
	_, err = s.Add(ctx, Link{Code: "blog", Kind: Alias, Owner: "carol"}, Claim{})
	assert.ErrorIs(t, err, ErrTaken)
}

func TestReplayingWhatIsThereMovesNothing(t *testing.T) {
	s, link := New(Options{}), Link{Code: "docs", Seq: 1}
	s.Replay(Change{Link: link})
	before, _ := s.shard("docs").find("docs")
	link.Hits = 3
	s.Replay(Change{Link: link})
	after, _ := s.shard("docs").find("docs")
	assert.Equal(t, before, after)
	assert.Equal(t, []Link{link}, contents(s))
}
