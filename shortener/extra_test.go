package shortener_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

func TestAnUnknownExtraIsKeptAndStopsTheLinkIfItIsBinding(t *testing.T) {
	for tag, want := range map[store.Tag]shortener.Reason{100: "", 101: shortener.Unavailable} {
		service, extras := shortener.New(shortener.Options{}), store.Extras{}.With(tag, "x")
		link, err := service.Shorten(t.Context(), shortener.Caller{}, shortener.Request{Settings: shortener.Settings{URL: "https://example.com/", Extras: extras}})
		require.NoError(t, err)
		link, err = service.Edit(t.Context(), shortener.Caller{}, link.Code, func(s *shortener.Settings) { s.Title = "edited" })
		require.NoError(t, err)
		assert.Equal(t, extras, link.Extras)

		to, err := service.Resolve(t.Context(), shortener.Visit{Code: link.Code})
		assert.Equal(t, want, shortener.ReasonOf(err))
		assert.Equal(t, want == "", to.Location != "")
	}
}
