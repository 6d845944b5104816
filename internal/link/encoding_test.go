package link

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/store"
)

func FuzzDecode(f *testing.F) {
	l := store.Link{Code: "a", Seq: 3, Kind: store.Alias, CreatedAt: time.Unix(1e9, 0).UTC(), Settings: store.Settings{
		URL: "https://example.com/", Tags: []string{"a"}, Disabled: true, Extras: store.Extras{}.With(900, "later").With(2, "x"),
	}}
	var back store.Link
	require.Equal(f, "token", Decode(&Reader{Rest: string(Append(nil, &l, "token"))}, &back))
	require.Equal(f, l, back)

	f.Add(string(Append(nil, &l, "token")))
	f.Fuzz(func(t *testing.T, raw string) {
		var first, second store.Link
		r := Reader{Rest: raw}
		if token := Decode(&r, &first); r.Done() {
			assert.Equal(t, token, Decode(&Reader{Rest: string(Append(nil, &first, token))}, &second))
			assert.Equal(t, Append(nil, &first, token), Append(nil, &second, token))
		}
	})
}

func FuzzAViewIsJSONThatHoldsItsText(f *testing.F) {
	f.Add("a\"\\\x00\n\u2028<&>", "[|")
	f.Fuzz(func(t *testing.T, title, tag string) {
		title, tag = strings.ToValidUTF8(title, ""), strings.ToValidUTF8(tag, "")+"."
		v := View{Link: store.Link{Settings: store.Settings{Title: title, Tags: []string{tag, "b"}}}, Fields: NewSchema()}
		var got store.Settings
		require.NoError(t, json.Unmarshal(v.AppendJSON(nil, Shown), &got))
		assert.Equal(t, v.Settings, got)
	})
}

func TestSizeCountsExtras(t *testing.T) {
	assert.Equal(t, 5, Size(store.Link{Settings: store.Settings{URL: "ab", Extras: store.Extras{}.With(900, "cde")}}))
}
