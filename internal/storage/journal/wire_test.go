package journal

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/features/pack"
	"example.com/urlshort/internal/storage/wire"
	"example.com/urlshort/store"
)

func FuzzWireDecode(f *testing.F) {
	l := store.Link{Code: "a", Seq: 3, Kind: store.Alias, CreatedAt: time.Unix(1e9, 0).UTC(), Settings: store.Settings{
		URL: "https://example.com/", Tags: []string{"a"}, Disabled: true, Extras: store.Extras{}.With(900, "later").With(2, "x"),
	}}
	var back store.Link
	require.Equal(f, "token", wire.Decode(&pack.Reader{Rest: string(wire.Append(nil, &l, "token"))}, &back))
	require.Equal(f, l, back)

	f.Add(string(wire.Append(nil, &l, "token")))
	f.Fuzz(func(t *testing.T, raw string) {
		var first, second store.Link
		r := pack.Reader{Rest: raw}
		if token := wire.Decode(&r, &first); r.Done() {
			assert.Equal(t, token, wire.Decode(&pack.Reader{Rest: string(wire.Append(nil, &first, token))}, &second))
			assert.Equal(t, wire.Append(nil, &first, token), wire.Append(nil, &second, token))
		}
	})
}
