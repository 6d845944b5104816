package links

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/urlshort/shortener"
)

func TestRankingEqualsSortingEverything(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var reserved int64
		k := Ranking{Size: rapid.IntRange(0, 8).Draw(t, "size"), Order: MostHits, Reserve: func(bytes int64) error { reserved += bytes; return nil }}
		var newestFirst []Link
		for i, hits := range rapid.SliceOf(rapid.Uint64Range(0, 9)).Draw(t, "hits") {
			l := Link{Seq: uint64(i), Hits: hits, Settings: shortener.Settings{URL: strings.Repeat("x", 8000)}}
			newestFirst = slices.Insert(newestFirst, 0, l)
			require.NoError(t, k.Add(l))
			require.GreaterOrEqual(t, reserved, int64(len(k.links)*(linkBytes+8000)))
			require.LessOrEqual(t, len(k.links), 2*k.Size)
		}
		slices.SortStableFunc(newestFirst, MostHits)
		require.Len(t, k.First(), min(k.Size, len(newestFirst)))
		for i, l := range k.First() {
			require.Equal(t, newestFirst[i], l)
		}
	})
}
