package numbers

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/cluster/internal/valkeytest"
)

func open(t *testing.T, srv *valkeytest.Server) *Counter {
	c, err := Open(t.Context(), valkeytest.Open(t, srv.URL(), "us:"))
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { c.Run(ctx) })
	t.Cleanup(func() {
		cancel()
		running.Wait()
	})
	return c
}

func take(t *testing.T, c *Counter, n int) (keys []string) {
	for range n {
		key, err := c.Keys.Next(t.Context())
		require.NoError(t, err)
		keys = append(keys, key)
	}
	return keys
}

func TestTheNextBlockIsFetchedAtHalf(t *testing.T) {
	srv := valkeytest.Start(t)
	c := open(t, srv)
	assert.Empty(t, srv.Do("GET", c.key))
	take(t, c, blockSize/2)
	assert.Equal(t, "10000", srv.Do("GET", c.key))
	take(t, c, 1)
	srv.Await("20000", "GET", c.key)

	c.mu.Lock() // once the block has arrived
	srv.Kill()
	c.mu.Unlock()
	take(t, c, blockSize/2-1+blockSize)
	_, err := c.Keys.Next(t.Context())
	assert.Error(t, err)
}

func TestNodesShareOneSequence(t *testing.T) {
	srv := valkeytest.Start(t)
	a, b := open(t, srv), open(t, srv)
	numbers := map[uint64]bool{}
	for range 3 {
		for _, key := range append(take(t, a, 7000), take(t, b, 7000)...) {
			n, _ := a.Keys.Number(key)
			require.Less(t, n, uint64(8*blockSize), "the secret is the same")
			numbers[n] = true
		}
	}
	assert.Len(t, numbers, 6*7000)

	passed, err := a.Passed(t.Context(), take(t, open(t, srv), 1)[0])
	require.NoError(t, err)
	assert.True(t, passed)
	passed, _ = a.Passed(t.Context(), "my-alias")
	assert.False(t, passed)
}

func TestACounterThatRolledBackIsRaised(t *testing.T) {
	srv := valkeytest.Start(t)
	c := open(t, srv)
	first := take(t, c, 1)[0]
	srv.Do("DEL", c.key)
	assert.NotContains(t, take(t, c, 2*blockSize), first)
}
