package api

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/urlshort/shortener"
)

// The routes are tested in apitest, on both binaries.

func TestMembersAreReadInAnyCase(t *testing.T) {
	req, err := parseBulk([]byte(`{"Codes":["a"],"dryrun":true}`))
	require.NoError(t, err)
	require.Equal(t, []string{"a"}, req.codes)
	require.True(t, req.DryRun)
}

func FuzzParseRequest(f *testing.F) {
	for _, body := range []string{`{"codes":["a"],"set":{"title":null}}`, `{"filter":{"q":1}}`, `[]`, `{"x":1}`, `{}{}`, "\v{}"} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if _, err := parseBulk(body); err == nil {
			require.True(t, json.Valid(trimBody(body)))
		} else {
			require.True(t, slices.Contains([]shortener.Reason{shortener.InvalidField, "invalid_body"}, shortener.ReasonOf(err)))
		}
	})
}
