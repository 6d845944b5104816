package apitest

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// importWithPassword brings in the link x with a hash of "sesame" that is cheap to try.
func (s *Suite) importWithPassword(admin *Server, rounds int) Response {
	sum, err := pbkdf2.Key(sha256.New, "sesame", []byte("saltsalt"), 1, sha256.Size)
	s.Require().NoError(err)
	hash := fmt.Sprintf("$pbkdf2-sha256$i=%d$c2FsdHNhbHQ$%s", rounds, base64.RawStdEncoding.EncodeToString(sum))
	return admin.Do(http.MethodPost, "/api/v1/import", `{"code":"x","longUrl":"https://example.com/hidden","redirectStatus":307,"passwordHash":"`+hash+`"}`)
}

// TestAPasswordBindsEveryMethod follows a link from its form to a change of password.
func (s *Suite) TestAPasswordBindsEveryMethod() {
	srv := s.start()
	s.Contains(s.importWithPassword(srv, 600_001).Body, `"failed":1`)
	s.Require().Contains(s.importWithPassword(srv, 1).Body, `"imported":1`)
	visitor := srv.With("Content-Type", "application/x-www-form-urlencoded")
	passes := func(r Response) {
		s.T().Helper()
		s.Equal([]any{http.StatusSeeOther, "https://example.com/hidden", "no-store"}, []any{r.Status, r.Header.Get("Location"), r.Header.Get("Cache-Control")})
	}

	form := visitor.Get("/x")
	s.Equal(http.StatusOK, form.Status)
	s.Contains(form.Body, `name="password"`)
	s.NotContains(form.Header.Get("Content-Security-Policy"), "form-action")
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		visitor.Do(method, "/x", "password=wrong").Refused(http.StatusForbidden, "forbidden")
	}
	s.Zero(srv.viewOf("x").Hits)
	passes(visitor.Do(http.MethodPost, "/x", "password=sesame"))
	s.EqualValues(1, srv.viewOf("x").Hits)
	basic := func(login string) *Server {
		return visitor.With("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(login)))
	}
	passes(basic(":sesame").Get("/x"))
	passes(basic(":sesame").Do(http.MethodPost, "/x", ""))
	passes(basic("ana:for-the-proxy").Do(http.MethodPost, "/x", "password=sesame"))

	for range 12 {
		passes(visitor.Do(http.MethodPost, "/x", "password=sesame"))
	}
	for range 9 {
		visitor.Do(http.MethodPost, "/X", "password=wrong").Refused(http.StatusForbidden, "forbidden")
	}
	visitor.Do(http.MethodPost, "/x", "password=sesame").Refused(http.StatusTooManyRequests, "rate_limited")
	srv.Advance(time.Minute)

	srv.Patch("x", `{"password":""}`).Refused(http.StatusBadRequest, "invalid_field")
	srv.Patch("x", `{"password":"`+strings.Repeat("é", 129)+`"}`).Refused(http.StatusBadRequest, "invalid_field")
	s.Contains(srv.Patch("x", `{"password":" né ","confirm":true}`).Body, `"hasPassword":true`)
	visitor.Do(http.MethodPost, "/x", "password=sesame").Refused(http.StatusForbidden, "forbidden")
	passes(visitor.Do(http.MethodPost, "/x", "password=+ne%CC%81+"))

	s.NotContains(srv.Patch("x", `{"password":null}`).Body, "hasPassword")
	s.NotContains(visitor.Get("/x").Body, `name="password"`)
	visitor.Do(http.MethodPut, "/x", "").Refused(http.StatusForbidden, "forbidden")
	passes(visitor.Do(http.MethodPost, "/x", ""))
}

// TestNoRouteShowsAStrangerAProtectedTarget asks every route about links with each protection.
func (s *Suite) TestNoRouteShowsAStrangerAProtectedTarget() {
	keys := NewKeys(s.T())
	srv := s.start("-keys", keys.File, "-public", "-rate", "0")
	admin := srv.As(keys.Admin)
	s.importWithPassword(admin, 1)
	for code, field := range map[string]string{
		"confirm": "true",
		"rules":   `[{"if":{"system":["ios"]},"longUrl":"https://example.com/hidden"}]`,
		"split":   `[{"longUrl":"https://example.com/hidden","weight":1},{"longUrl":"https://example.com/hidden","weight":1}]`,
	} {
		admin.Create(fmt.Sprintf(`{"url":"https://example.com/hidden","alias":%q,%[1]q:%s}`, code, field))
	}
	srv.Post(`{"url":"https://example.com/","password":"a"}`).Refused(http.StatusUnauthorized, "unauthorized")

	showsNothing := func(stranger *Server, method, path string) {
		r := stranger.Do(method, path, "")
		answer := fmt.Sprint(r.Header, r.Body)
		s.NotContains(answer, "example.com/hidden", "%s %s", method, path)
		s.NotContains(answer, "pbkdf2", "%s %s", method, path)
	}
	for _, stranger := range []*Server{srv, srv.With("Accept", "text/html"), srv.As(keys.Bob)} {
		for _, code := range []string{"x", "confirm", "rules", "split"} {
			for _, route := range srv.Routes {
				path := strings.NewReplacer(":code", code, "*code", code).Replace(route.Path)
				for _, query := range []string{"", "?new=" + code, "?action=expand&shorturl=" + code, "?action=url-stats&shorturl=" + code} {
					showsNothing(stranger, route.Method, path+query)
				}
			}
		}
		showsNothing(stranger, http.MethodGet, "/x")
		showsNothing(stranger, http.MethodGet, "/confirm")
	}
}

// TestAOneTimeLinkWaitsForAPerson sends those who come first.
func (s *Suite) TestAOneTimeLinkWaitsForAPerson() {
	srv := s.start()
	srv.Create(`{"url":"https://example.com/","alias":"x","maxHits":3}`)
	for _, agent := range []string{"Barracuda Sentinel (EE)", "Google-Safety", "Mozilla/4.0 (compatible; ms-office; MSOffice 16)", "Mozilla/5.0 (compatible; bingbot/2.0)"} {
		s.Equal(http.StatusOK, srv.With("User-Agent", agent).Get("/x").Status, agent)
	}
	prefetch := srv.With("Sec-Purpose", "prefetch").Get("/x")
	s.Equal([]any{http.StatusServiceUnavailable, "no-store"}, []any{prefetch.Status, prefetch.Header.Get("Cache-Control")})
	srv.Do(http.MethodPost, "/x", "").Refused(http.StatusMethodNotAllowed, "method_not_allowed")
	for _, agent := range []string{"curl/8.5.0", "Newcomer/1.0", ""} {
		s.Equal(http.StatusFound, srv.With("User-Agent", agent).Get("/x").Status, agent)
	}
}

// TestASecondClickGetsTheSameAnswer sends one page's form several times at once, and once more.
func (s *Suite) TestASecondClickGetsTheSameAnswer() {
	keys := NewKeys(s.T())
	srv := s.start("-keys", keys.File, "-trusted-proxy", "127.0.0.1").As(keys.Admin)
	s.importWithPassword(srv, 1)
	srv.Patch("x", `{"maxHits":1,"fallbackUrl":"https://example.com/late"}`)
	srv.Create(`{"url":"https://example.com/hidden","alias":"once","confirm":true,"maxHits":1}`)
	srv.Create(`{"url":"https://example.com/hidden","alias":"often","confirm":true}`)
	for code, late := range map[string]int{"x": http.StatusFound, "once": http.StatusGone, "often": http.StatusSeeOther} {
		ClickTwice(s.T(), code, late, srv, srv)
	}
}

// ClickTwice checks the second click on a link with a form, on two nodes or on one given
// twice. Late is the status for any other click. The nodes must trust 127.0.0.1 as a proxy.
func ClickTwice(t *testing.T, code string, late int, a, b *Server) {
	t.Helper()
	page := func() []string { return append(inputsOf(a.Get("/"+code)), "password", "sesame") }
	send := func(node *Server, form []string) Response {
		return node.With("Content-Type", "application/x-www-form-urlencoded").submit("/"+code, form...)
	}
	mine, others := page(), page()
	passes := func(node *Server) {
		r := send(node, mine)
		assert.Equal(t, []any{http.StatusSeeOther, "https://example.com/hidden"}, []any{r.Status, r.Header.Get("Location")}, code)
	}
	var clicks sync.WaitGroup
	for _, node := range []*Server{a, b, a, b} {
		clicks.Go(func() { passes(node) })
	}
	clicks.Wait()
	advance := func(d time.Duration) {
		for _, node := range slices.Compact([]*Server{a, b}) {
			node.Advance(d)
		}
	}
	advance(59 * time.Second)
	passes(b)
	assert.Eventually(t, func() bool { return a.viewOf(code).Hits == 1 }, time.Minute, 20*time.Millisecond, code)

	for range 2 { // a click that was refused earns nothing
		assert.Equal(t, late, send(b, others).Status, code)
		assert.Equal(t, late, send(b, []string{"password", "sesame"}).Status, code)
		assert.Equal(t, late, send(b.With("X-Forwarded-For", "192.0.2.1"), mine).Status, code)
	}
	advance(2 * time.Second)
	assert.Equal(t, late, send(a, mine).Status, code)
}
