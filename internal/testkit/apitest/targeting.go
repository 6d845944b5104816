package apitest

import (
	"fmt"
	"net/http"
	"time"
)

// TestAFallbackTakesTheVisitorsOfALinkThatIsNotActive follows one link through its life.
func (s *Suite) TestAFallbackTakesTheVisitorsOfALinkThatIsNotActive() {
	srv := s.start("-blocklist", WriteFile(s.T(), "bad.example"))
	at := func(d time.Duration) string { return srv.Now().Add(d).Format(time.RFC3339) }
	srv.Create(fmt.Sprintf(`{"url":"https://example.com/","alias":"x","fallbackUrl":"https://example.com/ended","forwardQuery":true,
		"redirectStatus":301,"cacheSeconds":60,"notBefore":%q,"expiresAt":%q}`, at(time.Minute), at(time.Hour)))
	fallsBack := func(hits uint64) {
		s.T().Helper()
		r := srv.Get("/x?a")
		s.Equal([]any{http.StatusFound, "https://example.com/ended?a", "no-store"}, []any{r.Status, r.Header.Get("Location"), r.Header.Get("Cache-Control")})
		s.Equal(hits, srv.viewOf("x").Hits)
	}
	fallsBack(0)

	srv.Advance(time.Minute)
	r := srv.Get("/x")
	s.Equal([]any{301, "https://example.com/", "private, max-age=0"}, []any{r.Status, r.Header.Get("Location"), r.Header.Get("Cache-Control")})
	srv.Patch("x", `{"maxHits":1}`)
	fallsBack(1)
	srv.Patch("x", `{"maxHits":null}`)
	srv.Advance(time.Hour)
	fallsBack(1)

	srv.Patch("x", `{"disabled":true}`)
	srv.Get("/x").Refused(http.StatusGone, "gone")
	srv.Patch("x", `{"disabled":false,"longUrl":"https://bad.example/"}`)
	srv.Get("/x").Refused(http.StatusGone, "gone")
	srv.Patch("x", `{"longUrl":"https://example.com/","fallbackUrl":"https://bad.example/"}`)
	srv.Get("/x").Refused(http.StatusForbidden, "flagged")

	s.Equal("fallbackUrl", srv.Patch("x", `{"fallbackUrl":"javascript:alert(1)"}`).Refused(http.StatusBadRequest, "invalid_url").Field)
	srv.Patch("x", `{"fallbackUrl":"`+srv.URL+`/x"}`).Refused(http.StatusBadRequest, "own_host")
}
