package links

import (
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/urlshort/cluster/internal/numbers"
	"example.com/urlshort/cluster/internal/valkeytest"
	"example.com/urlshort/internal/storetest"
	"example.com/urlshort/shortener"
)

func open(t testing.TB, url, prefix string) *Store {
	db := valkeytest.Open(t, url, prefix)
	counter, err := numbers.Open(t.Context(), db)
	require.NoError(t, err)
	return New(db, counter, 64<<20)
}

func TestContract(t *testing.T) {
	valkeytest.OnBoth(t, func(t *testing.T, url string) {
		storetest.Run(t, func(t *testing.T) shortener.Store { return open(t, url, valkeytest.Prefix()) })
	})
}
