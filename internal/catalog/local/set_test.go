package local

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func comparePositions(a, b position) int {
	return cmp.Or(cmp.Compare(a.key, b.key), strings.Compare(a.code, b.code))
}

func members(s *set) []position { return slices.Collect(s.from(position{})) }

func TestSetAgreesWithAMap(t *testing.T) {
	codes := []string{"a", "aZ3kP9qB", "aZ3kP9qBx", "a-longer-alias", strings.Repeat("🙂", 64)}
	rapid.Check(t, func(t *rapid.T) {
		// Rapid draws the outline alone: it would be slow to draw enough to split chunks.
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		base := rapid.SampledFrom([]uint64{0, 1<<bucketBits - 100, 1<<32 - 100}).Draw(t, "base")
		pick := func() position { return position{base + random.Uint64N(400), codes[random.IntN(len(codes))]} }

		model := map[position]bool{}
		var loaded pile
		for range rapid.IntRange(0, 1500).Draw(t, "loaded") {
			if p := pick(); !model[p] {
				model[p] = true
				loaded.add(p)
			}
		}
		s := loaded.sort()
		for _, share := range rapid.SliceOfN(rapid.SampledFrom([]float64{0, 0.5, 1}), 1, 3).Draw(t, "shares of inserts") {
			for range random.IntN(4000) {
				p, member := pick(), random.Float64() < share
				if s.put(p, member); member {
					model[p] = true
				} else {
					delete(model, p)
				}
			}
			want, cut := slices.SortedFunc(maps.Keys(model), comparePositions), pick()
			n, _ := slices.BinarySearchFunc(want, cut, comparePositions)
			earlier := slices.Collect(s.before(cut))
			slices.Reverse(earlier)
			require.True(t, slices.Equal(want[:n], earlier), "before %v", cut)
			require.True(t, slices.Equal(want[n:], slices.Collect(s.from(cut))), "from %v", cut)
			for _, c := range s.chunks {
				require.NotEmpty(t, c.entries)
				require.LessOrEqual(t, cap(c.entries), min(chunkSize, 2*len(c.entries)+1))
			}
		}
	})
}

func TestSetMemory(t *testing.T) {
	const n = 100_000
	start := liveHeap()
	var s set
	for seq := range uint64(n) {
		s.put(position{seq, "aZ3kP9qB"}, true)
	}
	assert.Less(t, float64(liveHeap()-start)/n, 13.0, "bytes an entry")

	for seq := range uint64(n) {
		s.put(position{seq, "aZ3kP9qB"}, seq%1000 == 0)
	}
	assert.Len(t, members(&s), n/1000)
	assert.LessOrEqual(t, len(s.chunks), 2, "chunks that are nearly empty are joined")
	assert.Less(t, liveHeap()-start, int64(n), "deleting frees")
	runtime.KeepAlive(s)
}

func TestBatchesSplitARunOfEqualKeys(t *testing.T) {
	var x index
	for i := range 30 {
		x.set.put(position{uint64(i / 10), fmt.Sprint("code", i)}, true)
	}
	all := members(&x.set)
	for _, size := range []int{1, 3, 10, 11} {
		assert.Equal(t, all[10:20], slices.Concat(slices.Collect(x.batches(1, 1, size))...))
		assert.Equal(t, all, slices.Concat(slices.Collect(x.batches(0, math.MaxUint64, size))...))
	}
}
