package keygen

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSpaceIsEveryKey(t *testing.T) {
	assert.Equal(t, "00000000", encode(0))
	assert.Equal(t, "ZZZZZZZZ", encode(Space-1))
}

type sourceFunc func() (Block, error)

func (f sourceFunc) Reserve(context.Context) (Block, error) { return f() }

func TestASourceThatFailsIsAskedAgain(t *testing.T) {
	away := errors.New("away")
	block, err := Block{}, away
	g := New(Options{Position: 5, Source: sourceFunc(func() (Block, error) { return block, err })})

	_, got := g.Next(t.Context())
	assert.ErrorIs(t, got, away)
	assert.False(t, g.Issued(encode(g.cipher.encrypt(5))), "a failure issues nothing")

	err = nil
	_, got = g.Next(t.Context())
	assert.ErrorContains(t, got, "empty block")

	block = Block{5, 6}
	key, got := g.Next(t.Context())
	require.NoError(t, got)
	n, _ := g.Number(key)
	assert.EqualValues(t, 5, n)
}

func TestABlockEndsWithTheSpace(t *testing.T) {
	g := New(Options{Source: sourceFunc(func() (Block, error) { return Block{Space - 1, Space + 9}, nil })})
	_, err := g.Next(t.Context())
	require.NoError(t, err)
	_, err = g.Next(t.Context())
	assert.ErrorIs(t, err, ErrExhausted)
}

func FuzzDecode(f *testing.F) {
	f.Add("aZ3kP9qB")
	f.Add("aZ3kP9q-")
	f.Fuzz(func(t *testing.T, key string) {
		if n, ok := decode(key); ok {
			require.Equal(t, key, encode(n))
		}
	})
}

func BenchmarkNext(b *testing.B) {
	g := New(Options{})
	b.ReportAllocs()
	for b.Loop() {
		if _, err := g.Next(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
}

func TestLeapsPartWaysAtABoundedPrice(t *testing.T) {
	const trials, keys, starts = 1_000_000, 10_000, 10_000
	var met, skipped uint64
	for range trials {
		a, b := Leap(), Leap()
		if skipped += a; max(a, b)-min(a, b) < keys {
			met++
		}
	}
	assert.Less(t, met, uint64(trials/1000))
	assert.Less(t, skipped/trials*starts, Space/500)
}
