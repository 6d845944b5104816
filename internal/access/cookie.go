package access

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"strings"
	"time"
)

const (
	cookieName = "urlshort_session"
	// cookieLife spares people a daily search for their key, and still ends on a machine they have left.
	cookieLife = 30 * 24 * time.Hour
)

// SignIn checks key as IdentifyKey does and sets the cookie that stands for it.
// The cookie holds the key's token, so the server remembers nothing: it works
// after a restart and on every node, until the key is removed.
//
// A page of another origin gets Forbidden, or it could sign its visitors in
// with a key of its own and collect the links that they make.
func (g *Guard) SignIn(w http.ResponseWriter, r *http.Request, key string) (Caller, error) {
	if err := g.checkOrigin(r); err != nil {
		return g.anonymous(r), err
	}
	caller, err := g.IdentifyKey(r, key)
	if err == nil {
		err = caller.Role.Permit(Read)
	}
	if err != nil {
		return g.anonymous(r), err
	}
	t := tokenOf(strings.TrimSpace(key))
	g.setCookie(w, r, base64.RawURLEncoding.EncodeToString(t[:]), int(cookieLife.Seconds()))
	return caller, nil
}

// SignOut tells the browser to drop the cookie, unless a page of another origin asks.
func (g *Guard) SignOut(w http.ResponseWriter, r *http.Request) {
	if g.checkOrigin(r) == nil {
		g.setCookie(w, r, "", -1)
	}
}

func (g *Guard) setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name:     cookieName,
		Value:    value,
		Path:     cmp.Or(g.base.path, "/"),
		MaxAge:   maxAge,
		HttpOnly: true,
		Secure:   g.overHTTPS(r),
		SameSite: http.SameSiteLaxMode, // Strict would show the sign-in form to whoever follows a link to a page
	})
}

// overHTTPS reports whether the browser's side of the connection is encrypted.
func (g *Guard) overHTTPS(r *http.Request) bool {
	// The browser knows best. It would drop a Secure cookie from a plain second name, such as an address on the LAN.
	if scheme, host, ok := strings.Cut(r.Header.Get("Origin"), "://"); ok && host != g.base.host {
		return scheme == "https"
	}
	scheme, _ := g.opts.Proxies.Origin(r)
	return scheme == "https" || g.base.scheme == "https"
}

// signedIn returns the key that the request's cookie stands for. It tries each
// cookie of our name, since another server on the same host may have set one.
func (g *Guard) signedIn(r *http.Request) (entry, bool) {
	for _, c := range r.CookiesNamed(cookieName) {
		raw, err := base64.RawURLEncoding.DecodeString(c.Value)
		if err != nil || len(raw) != len(token{}) {
			continue
		}
		if k, ok := g.findKey(token(raw).in); ok && k.role.Permit(Read) == nil {
			return k, true
		}
	}
	return entry{}, false
}
