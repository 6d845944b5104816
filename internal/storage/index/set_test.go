package index

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/testkit/effort"
	"example.com/urlshort/store"
)

func members(s *set) []entry { return slices.Collect(s.from(entry{})) }

func TestSetAgreesWithAMap(t *testing.T) {
	values := []string{"", "a", "sixsix", strings.Repeat("🙂", 80)}
	for seed := range uint64(effort.Repeats(12)) {
		random := rand.New(rand.NewPCG(seed, 0))
		lists, keys := 1+random.IntN(40), uint64(1)<<(3+random.IntN(2)*50)
		pick := func() entry {
			return entry{"list" + strconv.Itoa(random.IntN(lists)), keys + random.Uint64N(60), values[random.IntN(len(values))]}
		}
		var s set
		model := map[entry]bool{}
		for _, share := range []float64{1, 0.5, 0} { // of inserts
			for range 6000 {
				e, member := pick(), random.Float64() < share
				if s.put(e, member); member {
					model[e] = true
				} else {
					delete(model, e)
				}
			}
			batch := make([]entry, int(share*600))
			for i := range batch {
				batch[i] = pick()
				model[batch[i]] = true
			}
			s.absorb(batch)
			want, cut := slices.SortedFunc(maps.Keys(model), compare), pick()
			n, _ := slices.BinarySearchFunc(want, cut, compare)
			earlier := slices.Collect(s.before(cut))
			slices.Reverse(earlier)
			require.True(t, slices.Equal(want[:n], earlier), "seed %d, before %v", seed, cut)
			require.True(t, slices.Equal(want[n:], slices.Collect(s.from(cut))), "seed %d, from %v", seed, cut)
		}
	}
}

func FuzzPackCode(f *testing.F) {
	for _, code := range []string{"a", "sixsix", "aZ3kP9qB", "aZ3kP9q.", "aZ3\nP9qB", "a-longer-alias"} {
		f.Add(code)
	}
	f.Fuzz(func(t *testing.T, code string) {
		if !strings.Contains(code, "\x00") { // as no code does
			require.Equal(t, code, unpackCode(packCode(code)))
		}
	})
}

// A restart must fit under the ceiling that the links were admitted under, whatever their shape.
func TestIndexMemory(t *testing.T) {
	const n = 10_000
	for name, c := range map[string]struct {
		shape func(*store.Link, string)
		bytes float64
	}{
		"plain":         {func(*store.Link, string) {}, 12},
		"an owner each": {func(l *store.Link, own string) { l.Owner = own }, 26},
		"own tags":      {func(l *store.Link, own string) { l.Tags = []string{own + "a", own + "b"} }, 105},
	} {
		f := newFixture(nil)
		for i := range n {
			l := store.Link{Code: fmt.Sprintf("%08x", i), Seq: uint64(i + 1), Owner: "alice"}
			c.shape(&l, l.Code)
			f.links.Replay(store.Change{Op: store.OpPut, Link: l})
		}
		start := liveHeap()
		f.restart()
		assert.Less(t, float64(liveHeap()-start)/n, c.bytes, name)

		for i, e := range members(&f.index.set) {
			f.index.set.put(e, i%1000 == 0)
		}
		assert.Less(t, liveHeap()-start, int64(n), "deleting frees")
		runtime.KeepAlive(f)
	}
}
