package access

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// baseURL is -base-url in the pieces that a browser compares. All are "" without the flag.
type baseURL struct {
	scheme, host string
	path         string // still escaped
}

func splitBaseURL(s string) baseURL {
	scheme, rest, _ := strings.Cut(s, "://")
	host, _, _ := strings.Cut(rest, "/")
	return baseURL{scheme, host, rest[len(host):]}
}

// checkOrigin refuses a request that changes something and that a page of
// another origin made a browser send. Such a request carries the user's cookie,
// and in local mode needs none.
func (g *Guard) checkOrigin(r *http.Request) error {
	if g.crossOrigin.Check(r) == nil {
		return nil
	}
	origin := r.Header.Get("Origin")
	if g.base.host != "" && origin == g.base.scheme+"://"+g.base.host {
		return nil
	}
	// Over plain HTTP a browser sends no Sec-Fetch-Site. Check has then compared
	// Origin with Host, which a proxy may have replaced with our own address.
	if scheme, host := g.opts.Proxies.Origin(r); r.Header.Get("Sec-Fetch-Site") == "" && strings.EqualFold(origin, scheme+"://"+host) {
		return nil
	}
	return forbidden("A page of another origin sent this request. Send an API key in Authorization or, if the page is this server's, set -base-url to its address.")
}

// looksProxied is the safety net of local mode. A proxy or tunnel put in front
// of the port must not make the internet the admin, nor may a web page whose
// own name has been pointed at 127.0.0.1. HTTP/1.0 is all that gives away an
// nginx with default settings.
func looksProxied(r *http.Request) bool {
	if !r.ProtoAtLeast(1, 1) || !isLoopbackName(r.Host) {
		return true
	}
	for name := range r.Header {
		if name == "Forwarded" || name == "Via" || name == "X-Real-Ip" || strings.HasPrefix(name, "X-Forwarded-") {
			return true
		}
	}
	return false
}

func isLoopbackName(hostport string) bool {
	host := (&url.URL{Host: hostport}).Hostname()
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.IsLoopback()
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}
