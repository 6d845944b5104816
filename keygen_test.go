package main

// What the key generator promises, seen from outside.

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/keygen"
)

var secret = keygen.Secret([]byte("a secret of thirty-two bytes, ok"))

func TestKeysAreEightBase62Characters(t *testing.T) {
	for _, key := range take(t, keygen.New(keygen.Options{}), 1000) {
		assert.Regexp(t, `^[0-9a-zA-Z]{8}$`, key)
	}
}

func TestKeysFromManyGoroutinesAreAllDistinct(t *testing.T) {
	g := keygen.New(keygen.Options{})
	batches := make([][]string, 64)

	inParallel(64, func(i int) { batches[i] = take(t, g, 2000) })
	assert.Len(t, distinct(slices.Concat(batches...)), 64*2000)
}

func TestKeysTellNothingOfTheirNeighbours(t *testing.T) {
	keys := take(t, keygen.New(keygen.Options{Secret: secret}), 6201)

	// By chance alone, a key shares a given character with the next 1 time in 62.
	for place := range keygen.Length {
		shared := 0
		for i := range 6200 {
			if keys[i][place] == keys[i+1][place] {
				shared++
			}
		}
		assert.InDelta(t, 100, shared, 40, "character %d", place)
	}
}

func TestKeysDifferFromServerToServer(t *testing.T) {
	assert.NotEqual(t, take(t, keygen.New(keygen.Options{}), 3), take(t, keygen.New(keygen.Options{}), 3))
}

// Saved data depends on this sequence: it must never change.
func TestKeysOfASecretArePinned(t *testing.T) {
	assert.Equal(t, []string{"kM0ND0Uk", "dlBOJox6", "Ma8fCgvr"}, take(t, keygen.New(keygen.Options{Secret: secret}), 3))
}

func TestKeysResumeFromASavedSecretAndPosition(t *testing.T) {
	unbroken := take(t, keygen.New(keygen.Options{Secret: secret}), 10)

	resumed := keygen.New(keygen.Options{Secret: secret, Position: 7})
	assert.Equal(t, unbroken[7:], take(t, resumed, 3))
}

func TestKeysComeFromASourceInBlocksWithNoneWasted(t *testing.T) {
	g := keygen.New(keygen.Options{Secret: secret, Source: new(blocksOfTen)})
	batches := make([][]string, 16)

	inParallel(16, func(i int) { batches[i] = take(t, g, 100) })
	want := take(t, keygen.New(keygen.Options{Secret: secret}), 1600)
	assert.Equal(t, distinct(want), distinct(slices.Concat(batches...)))
}

func TestKeysRunOutWithAnErrorAndNeverWrap(t *testing.T) {
	g := keygen.New(keygen.Options{Position: keygen.Space - 2})
	take(t, g, 2)

	for range 3 {
		_, err := g.Next(t.Context())
		assert.ErrorIs(t, err, keygen.ErrExhausted)
	}
}

func TestKeysAreKnownAsIssuedWithoutAList(t *testing.T) {
	keys := take(t, keygen.New(keygen.Options{Secret: secret}), 3)

	g := keygen.New(keygen.Options{Secret: secret, Position: 2})
	assert.True(t, g.Issued(keys[1]))
	assert.False(t, g.Issued(keys[2]))
	assert.False(t, g.Issued("not-base62"))
}

func TestKeysCostOneAllocation(t *testing.T) {
	g, ctx := keygen.New(keygen.Options{}), t.Context()
	var key string

	assert.EqualValues(t, 1, testing.AllocsPerRun(1000, func() { key, _ = g.Next(ctx) }))
	require.Len(t, key, keygen.Length)
}

type blocksOfTen struct{ end uint64 }

func (b *blocksOfTen) Reserve(context.Context) (keygen.Block, error) {
	b.end += 10
	return keygen.Block{First: b.end - 10, End: b.end}, nil
}

func take(t *testing.T, g *keygen.Generator, n int) []string {
	keys := make([]string, n)
	for i := range keys {
		var err error
		keys[i], err = g.Next(t.Context())
		assert.NoError(t, err)
	}
	return keys
}

func distinct(keys []string) []string { return slices.Compact(slices.Sorted(slices.Values(keys))) }
