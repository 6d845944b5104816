package store

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestANeighbourIsWrittenMeanwhileAndMayMoveTheRowOfALinkThatGetsALimit(t *testing.T) {
	s := New(Options{})
	neighbour := "0"
	for i := 1; s.shard(neighbour) != s.shard("docs") || hash(neighbour)%lockCount == hash("docs")%lockCount; i++ {
		neighbour = fmt.Sprint(i)
	}
	s.Replay(Change{Link: Link{Code: "docs", Seq: 1, Hits: 3}})
	s.Replay(Change{Link: Link{Code: neighbour, Seq: 2}})
	after, err := edit(s, "docs", func(l *Link) {
		l.MaxHits = 5
		_, err := edit(s, neighbour, remove) // which repacks the shard
		assert.NoError(t, err)
	})
	require.NoError(t, err)
	assert.EqualValues(t, 3, after.Hits)
	assert.EqualValues(t, 3, contents(s)[0].Hits)
}

func TestGatheringKeepsWhatIsWrittenMeanwhile(t *testing.T) {
	s := New(Options{})
	code := func(i int) string { return fmt.Sprintf("%08d", i) }
	const links = 4000
	for i := range links {
		s.Replay(Change{Link: Link{Code: code(i), Seq: uint64(i + 1)}})
	}
	var written atomic.Bool
	var gathering sync.WaitGroup
	gathering.Go(func() {
		for !written.Load() {
			s.Gather(func(int64) bool { return true })
		}
	})
	for i := 0; i < links; i += 2 {
		s.Replay(Change{Op: OpRemove, Link: Link{Code: code(i), Seq: uint64(i + 1)}})
		s.Replay(Change{Link: Link{Code: code(i + 1), Seq: uint64(i + 2), Settings: Settings{URL: code(i + 1)}}})
	}
	written.Store(true)
	gathering.Wait()

	var allocated int64
	for bytes := range s.Gather {
		allocated += bytes
	}
	assert.EqualValues(t, 16*links/2, allocated)
	for _, l := range contents(s) {
		require.Equal(t, l.Code, l.URL)
	}
}
