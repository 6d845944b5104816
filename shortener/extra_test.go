package shortener_test

import (
	"testing"
	"time"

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

func TestOnlyAnAdminHandsALinkOverAndALastingExtraOutlivesItsExpiry(t *testing.T) {
	service := shortener.New(shortener.Options{Extras: []shortener.Extra{{Tag: 100, Lasting: true}}})
	ana, expiry := shortener.Caller{Owner: "ana"}, time.Now().Add(time.Hour)
	link, err := service.Shorten(t.Context(), ana, shortener.Request{Settings: shortener.Settings{
		URL: "https://example.com/", ExpiresAt: expiry, Extras: store.Extras{}.With(100, "x"),
	}})
	require.NoError(t, err)

	toBo := shortener.Revision{Owner: "bo", Change: func(*shortener.Settings) {}}
	_, err = service.Revise(t.Context(), ana, link.Code, toBo)
	assert.Equal(t, shortener.Forbidden, shortener.ReasonOf(err))
	after, err := service.Revise(t.Context(), shortener.Caller{Admin: true}, link.Code, toBo)
	require.NoError(t, err)
	link.Owner = "bo"
	assert.Equal(t, link, after)

	assert.Equal(t, shortener.Forbidden, shortener.ReasonOf(service.DeleteExpired(t.Context(), link.Code, expiry.Add(time.Hour))))
}
