package numbers

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/cluster/internal/valkeytest"
)

func open(t *testing.T, srv *valkeytest.Server) *Counter {
	c, err := Open(t.Context(), valkeytest.Open(t, srv.URL(), "us:"))
	require.NoError(t, err)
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

func TestABlockIsReservedAtNeedAndServesWithoutValkey(t *testing.T) {
	srv := valkeytest.Start(t)
	c := open(t, srv)
	assert.Empty(t, srv.Do("GET", c.key))
	take(t, c, 1)
	assert.Equal(t, valkey.Int(c.seen.Load()), srv.Do("GET", c.key))

	srv.Kill()
	take(t, c, blockSize-1)
	_, err := c.Keys.Next(t.Context())
	assert.Error(t, err)
}

func TestNodesShareOneSequence(t *testing.T) {
	srv := valkeytest.Start(t)
	a, b := open(t, srv), open(t, srv)
	numbers := map[uint64]bool{}
	first, _ := a.Keys.Number(take(t, a, 1)[0])
	for range 3 {
		for _, key := range append(take(t, a, 7000), take(t, b, 7000)...) {
			n, _ := a.Keys.Number(key)
			require.Less(t, n-first, uint64(8*blockSize), "the secret is the same, and a further node costs no leap")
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

// Each way begins with a copy, and returns how to go back to it. A sound counter repeats a key
// once in some 3,000 tries of 10,000 keys; with 100 on each side, that is once in 300,000.
func TestGoingBackIssuesNoKeyAgain(t *testing.T) {
	for name, way := range map[string]func(*testing.T, *valkeytest.Server) (goBack func()){
		"older files": func(t *testing.T, srv *valkeytest.Server) func() {
			older := t.TempDir()
			require.NoError(t, os.CopyFS(older, os.DirFS(srv.Dir)))
			return func() {
				srv.Kill()
				srv.Restart("--dir", older)
			}
		},
		"keys restored into a running server": func(_ *testing.T, srv *valkeytest.Server) func() {
			dumps := map[string]string{}
			for _, key := range []string{"us:{ax}counter", "us:{ax}counter:life"} {
				dumps[key] = srv.Do("DUMP", key)
			}
			return func() {
				for key, dump := range dumps {
					srv.Do("RESTORE", key, "0", dump, "REPLACE")
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			srv := valkeytest.Start(t)
			take(t, open(t, srv), 1)
			goBack := way(t, srv)
			printed := take(t, open(t, srv), 100)
			goBack()
			for _, key := range take(t, open(t, srv), 100) {
				require.NotContains(t, printed, key)
			}
		})
	}
}

func TestACounterThatRolledBackIsRaised(t *testing.T) {
	srv := valkeytest.Start(t)
	c := open(t, srv)
	first := take(t, c, 1)[0]
	srv.Do("DEL", c.key)
	assert.NotContains(t, take(t, c, 2*blockSize), first)
}
