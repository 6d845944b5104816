package access

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/shortener"
)

func (f *fixture) signIn(t *testing.T, key string, headers ...string) *http.Cookie {
	t.Helper()
	w := httptest.NewRecorder()
	_, err := f.SignIn(w, request("POST", headers...), key)
	require.NoError(t, err)
	cookie, err := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
	require.NoError(t, err)
	return cookie
}

func cookieHeader(value string) string { return "Cookie: " + cookieName + "=" + value }

func TestCookieStandsForItsKey(t *testing.T) {
	value := newFixture(t, Options{}).signIn(t, " "+aliceKey+"\n").Value
	cookie := cookieHeader(value)
	f := newFixture(t, Options{}) // a restart, or another node

	assert.Equal(t, f.identify(t, bearer(aliceKey)), f.identify(t, cookie))
	assert.Equal(t, "alice", f.identify(t, cookieHeader("junk"), cookie).Owner, "beside another server's cookie")
	assert.Equal(t, "ops", f.identify(t, cookie, bearer(opsKey)).Owner, "a key comes first")

	c, err := f.Identify(request("GET", cookie), false)
	require.NoError(t, err)
	assert.False(t, c.Known, "the API takes no cookie")

	_, err = f.Identify(request("POST", cookie, "Sec-Fetch-Site: same-site"), true)
	assert.Equal(t, shortener.Forbidden, shortener.ReasonOf(err))

	_, err = f.IdentifyKey(request("GET"), value)
	assert.Equal(t, shortener.Unauthorized, shortener.ReasonOf(err), "a cookie is not a key")

	hash := tokenOf(aliceKey).hash()
	for _, forged := range []string{hash.String(), base64.RawURLEncoding.EncodeToString(hash[:])} {
		assert.False(t, f.identify(t, cookieHeader(forged)).Known, "the key file yields no cookie")
	}

	f.keys = new(Keys)
	assert.False(t, f.identify(t, cookie).Known, "the key was removed")
}

func TestCookieAttributes(t *testing.T) {
	https := Options{BaseURL: "https://example.com/go"}
	cookie := newFixture(t, https).signIn(t, aliceKey)
	assert.True(t, cookie.HttpOnly)
	assert.Equal(t, http.SameSiteLaxMode, cookie.SameSite)
	assert.Equal(t, "/go", cookie.Path)
	assert.Equal(t, "/", newFixture(t, Options{}).signIn(t, aliceKey).Path)

	for name, tc := range map[string]struct {
		opts    Options
		headers []string
		secure  bool
	}{
		"plain":                  {Options{}, nil, false},
		"the base URL":           {https, nil, true},
		"a trusted proxy":        {Options{Proxies: proxies("192.0.2.1/32")}, []string{"X-Forwarded-Proto: https"}, true},
		"a stranger's claim":     {Options{}, []string{"X-Forwarded-Proto: https"}, false},
		"the browser":            {Options{}, []string{"Host: a.example", "Origin: https://a.example"}, true},
		"a plain second name":    {https, []string{"Host: nas:8080", "Origin: http://nas:8080"}, false},
		"the base host, by HTTP": {https, []string{"Host: example.com", "Origin: http://example.com"}, true},
	} {
		assert.Equal(t, tc.secure, newFixture(t, tc.opts).signIn(t, aliceKey, tc.headers...).Secure, name)
	}
}

func TestRefusedSignInSetsNoCookie(t *testing.T) {
	f := newFixture(t, Options{})
	w := httptest.NewRecorder()
	_, err := f.SignIn(w, request("POST"), "usk_wrong")
	assert.Equal(t, shortener.Unauthorized, shortener.ReasonOf(err))
	_, err = f.SignIn(w, request("POST", "Sec-Fetch-Site: cross-site"), aliceKey)
	assert.Equal(t, shortener.Forbidden, shortener.ReasonOf(err))
	assert.Empty(t, w.Header())
}

func TestSignOut(t *testing.T) {
	f := newFixture(t, Options{BaseURL: "http://example.com/go"})
	w := httptest.NewRecorder()
	f.SignOut(w, request("POST", "Sec-Fetch-Site: cross-site"))
	assert.Empty(t, w.Header())

	f.SignOut(w, request("POST"))
	assert.Equal(t, cookieName+"=; Path=/go; Max-Age=0; HttpOnly; SameSite=Lax", w.Header().Get("Set-Cookie"))
}
