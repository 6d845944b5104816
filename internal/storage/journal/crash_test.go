package journal

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/testkit/effort"
	"example.com/urlshort/internal/testkit/faulty"
	"example.com/urlshort/internal/testkit/storetest"
)

// A ledger is what a node has answered, and so owes after any crash.
type ledger struct {
	links    view
	hits     map[string]uint64 // the least for each code; links has the most
	tokens   map[string]string // to codes
	issued   []string
	adminKey string
	// unsure are the codes of writes that failed, and may have happened or not.
	unsure map[string]bool
}

// workload makes every kind of write, around two compactions, and carries on
// after errors as a server would. It returns nil if the node does not start.
func workload(dir *faulty.Dir) (*node, *ledger) {
	n, err := tryStart(dir)
	if err != nil {
		return nil, &ledger{}
	}
	owed := &ledger{hits: map[string]uint64{}, tokens: map[string]string{}, unsure: map[string]bool{}}
	wrote := func(err error, codes ...string) bool {
		if errors.Is(err, faulty.ErrInjected) {
			for _, code := range codes {
				owed.unsure[code] = true
			}
			if n.recover() == nil { // what failed is now known not to have happened
				clear(owed.unsure)
			}
		}
		return err == nil
	}
	generate := func(token string) string {
		code, err := n.generate(token)
		if wrote(err, code) {
			owed.tokens[token], owed.issued = code, append(owed.issued, code)
		}
		return code
	}
	saveHits := func() {
		if wrote(n.saveHits()) {
			for code, l := range n.view() {
				owed.hits[code] = l.Hits
			}
		}
	}

	if wrote(replace(n, "keys", map[string]string{"id": "hash"})) {
		owed.adminKey = "hash"
	}
	first := generate("first")
	wrote(n.add(alias("Docs")), "Docs")
	limited := alias("limited")
	limited.MaxHits = 2
	wrote(n.add(limited), "limited")
	_, _ = n.hit("Docs"), n.hit(first)
	saveHits()
	wrote(n.out.seal())
	wrote(n.compact(ctx))

	for range 3 {
		if wrote(n.hit("limited"), "limited") {
			owed.hits["limited"]++
		}
	}
	wrote(n.retitle(first, "edited"), first)
	if wrote(n.remove("Docs"), "Docs") {
		delete(owed.hits, "Docs")
	}
	wrote(n.add(alias("docs")), "docs", "Docs")
	wrote(errors.Join(storetest.Import(n.links, alias("a"), alias("b"))...), "a", "b")
	last := generate("last")
	wrote(n.remove(last), last)
	n.analytics.set("a", "1")
	wrote(n.saveHits())
	wrote(n.compact(ctx))

	_ = n.hit("a")
	saveHits()
	wrote(n.retitle("b", "edited"), "b")
	owed.links = n.view()
	return n, owed
}

func (owed *ledger) check(t *testing.T, n *node) {
	t.Helper()
	got, want := n.view(), maps.Clone(owed.links)
	for code, l := range got {
		if most, ok := want[code]; ok && !owed.unsure[code] {
			require.LessOrEqual(t, l.Hits, most.Hits, "hits of %s were counted twice", code)
			require.GreaterOrEqual(t, l.Hits, owed.hits[code], "saved hits of %s were lost", code)
			l.Hits = most.Hits
			got[code] = l
		}
	}
	for code := range owed.unsure {
		if before, ok := want[code]; ok && before.Seq == got[code].Seq && !before.Deleted && !got[code].Deleted {
			require.Equal(t, before.URL, got[code].URL)
		}
		delete(got, code)
		delete(want, code)
	}
	if len(want)+len(got) > 0 {
		require.Equal(t, want, got)
	}
	for token, code := range owed.tokens {
		require.Equal(t, code, n.tokens.links[token].Code, "token %s", token)
	}
	for _, code := range owed.issued {
		require.True(t, n.keys.Issued(code), "%s could be issued again", code)
	}
	if owed.adminKey != "" {
		require.Equal(t, owed.adminKey, n.named.values("keys")["id"])
	}
}

// everyCall runs test once for each call that the workload makes.
func everyCall(t *testing.T, test func(t *testing.T, nth int, rng *rand.Rand)) {
	t.Parallel()
	calls := 0
	dir := faulty.New(nil)
	dir.Fail(func(faulty.Call) bool { calls++; return false })
	n, _ := workload(dir)
	require.EqualValues(t, 3, n.Status().Compactions)
	for nth := 1; nth <= calls+1; nth++ {
		t.Run(fmt.Sprint(nth), func(t *testing.T) { test(t, nth, rand.New(rand.NewPCG(uint64(nth), 0))) })
	}
}

func TestPowerCutAtEveryCall(t *testing.T) {
	everyCall(t, func(t *testing.T, nth int, rng *rand.Rand) {
		dir := faulty.New(nil)
		cut := sync.OnceValue(func() []*faulty.Dir {
			cuts := make([]*faulty.Dir, effort.Repeats(20))
			for i := range cuts {
				cuts[i] = dir.PowerCut(rng)
			}
			return cuts
		})
		dir.Fail(func(c faulty.Call) bool {
			if c.N >= nth {
				cut()
			}
			return c.N >= nth
		})
		_, owed := workload(dir)
		for _, after := range cut() {
			require.NoError(t, verify(after))
		}
		owed.check(t, start(t, cut()[0]))
	})
}

func TestEveryCallFailsOnce(t *testing.T) {
	everyCall(t, func(t *testing.T, nth int, rng *rand.Rand) {
		dir := faulty.New(nil)
		dir.Fail(func(c faulty.Call) bool { return c.N == nth })
		_, owed := workload(dir)
		require.Empty(t, owed.unsure, "the journal did not recover")
		owed.check(t, start(t, dir.PowerCut(rng)))
	})
}

// A restart shows what the killed process had written and not synced. That must
// then outlast a power cut, along with what is written after it.
func TestKillAtEveryCallAndThenAPowerCut(t *testing.T) {
	everyCall(t, func(t *testing.T, nth int, rng *rand.Rand) {
		dir := faulty.New(nil)
		killed := make(chan struct{})
		dir.Fail(func(c faulty.Call) bool {
			if c.N == nth {
				runtime.Goexit()
			}
			return false
		})
		go func() {
			defer close(killed)
			workload(dir)
		}()
		<-killed
		dir.Kill()

		n := start(t, dir)
		shown, err := surveyDir(dir)
		require.NoError(t, err)
		for range 5 {
			kept, err := surveyDir(dir.PowerCut(rng))
			require.NoError(t, err)
			require.Equal(t, shown, kept)
		}
		require.NoError(t, n.add(alias("later")))
		require.Equal(t, n.view(), start(t, dir.PowerCut(rng)).view())
		assert.LessOrEqual(t, len(dir.Files()), 4, "old files were left behind")
	})
}

// Writers go on while snapshots are taken, so each snapshot is a blur of many
// moments. With its journal it must still give exactly the last.
func TestCompactionUnderWriters(t *testing.T) {
	n, dir := fresh(t)
	var writers sync.WaitGroup
	for w := range 8 {
		writers.Go(func() {
			rng := rand.New(rand.NewPCG(uint64(w), 0))
			for i := range 400 {
				code := fmt.Sprintf("%c%d", "aA"[rng.IntN(2)], rng.IntN(10))
				switch rng.IntN(5) { // the errors are those of codes that are taken or gone
				case 0:
					_ = n.add(alias(code))
				case 1:
					_ = n.retitle(code, fmt.Sprint(i))
				case 2:
					_ = n.remove(code)
				case 3:
					_ = n.hit(code)
				case 4:
					_, _ = n.generate(fmt.Sprint(w, "/", i))
				}
			}
		})
	}
	done := make(chan struct{})
	go func() { writers.Wait(); close(done) }()
	for running := true; running; {
		require.NoError(t, n.compact(ctx))
		select {
		case <-done:
			running = false
		default:
		}
		require.NoError(t, n.saveHits())
	}
	after := start(t, dir.PowerCut(rand.New(rand.NewPCG(1, 1))))
	assert.True(t, reflect.DeepEqual(n.view(), after.view()), "the links differ")
	assert.True(t, reflect.DeepEqual(n.tokens.links, after.tokens.links), "the tokens differ")
}
