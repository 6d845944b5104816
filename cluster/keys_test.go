package main

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/urlshort/cluster/internal/valkeytest"
)

func TestAKeyWorksOnEveryNodeAtOnceAndEndsWithinASecond(t *testing.T) {
	valkeytest.OnBoth(t, func(t *testing.T, url string) {
		main := nodeOf(url, valkeytest.Prefix())
		a, b := startTwo(t, main, []string{"-public"})
		key := a.AsFirst().AddKey(`{"owner":"sales"}`)
		assert.Equal(t, "sales", b.As(key.Secret).Create("https://example.com/").Owner)

		assert.Equal(t, http.StatusNoContent, a.AsFirst().Revoke(key.ID).Status)
		b.Advance(time.Second)
		b.As(key.Secret).Get("/api/v1/urls").Refused(http.StatusUnauthorized, "unauthorized")
	})
}
