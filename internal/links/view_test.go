package links_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/store"
)

func FuzzAViewIsJSONThatHoldsItsText(f *testing.F) {
	f.Add("a\"\\\x00\n\u2028<&>", "[|")
	f.Fuzz(func(t *testing.T, title, tag string) {
		title, tag = strings.ToValidUTF8(title, ""), strings.ToValidUTF8(tag, "")+"."
		v := field.View{Link: store.Link{Settings: store.Settings{Title: title, Tags: []string{tag, "b"}}}, Fields: field.NewSchema()}
		var got store.Settings
		require.NoError(t, json.Unmarshal(v.AppendJSON(nil, field.Shown), &got))
		assert.Equal(t, v.Settings, got)
	})
}

func TestSizeCountsExtras(t *testing.T) {
	assert.Equal(t, 5, field.Size(store.Link{Settings: store.Settings{URL: "ab", Extras: store.Extras{}.With(900, "cde")}}))
}
