package keygen

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// NIST's FF1 samples 1, 4 and 7: those in radix 10 that have no tweak.
func TestFF1MatchesNISTSamples(t *testing.T) {
	key, err := hex.DecodeString("2B7E151628AED2A6ABF7158809CF4F3CEF4359D8D580AA4F7F036D6F04FC6A94")
	require.NoError(t, err)
	for keyBytes, want := range map[int]uint64{16: 2433477484, 24: 2830668132, 32: 6657667009} {
		f := newFF1(key[:keyBytes], 10, 10)
		assert.Equal(t, want, f.encrypt(123456789))
		assert.EqualValues(t, 123456789, f.decrypt(want))
	}
}

// A map of a finite set into itself that can be undone is a bijection.
func TestFF1IsABijection(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFF1(rapid.SliceOfN(rapid.Byte(), 32, 32).Draw(t, "secret"), radix, Length)
		n := rapid.Uint64Range(0, Space-1).Draw(t, "n")
		require.Less(t, f.encrypt(n), Space)
		require.Equal(t, n, f.decrypt(f.encrypt(n)))
		require.Equal(t, n, f.encrypt(f.decrypt(n)))
	})
}

func TestFF1ReachesEveryValueOfASmallSpace(t *testing.T) {
	f, seen := newFF1(make([]byte, 32), radix, 2), map[uint64]bool{}
	for n := range radix * radix {
		seen[f.encrypt(n)] = true
	}
	assert.Len(t, seen, int(radix*radix))
}
