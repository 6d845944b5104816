package access

import (
	"crypto/tls"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func proxies(networks ...string) Proxies {
	var p Proxies
	for _, n := range networks {
		p = append(p, netip.MustParsePrefix(n))
	}
	return p
}

func TestClient(t *testing.T) {
	p := proxies("10.0.0.0/8", "fe80::/10")
	for name, tc := range map[string]struct {
		peer  string
		lists []string
		want  string
		via   bool
	}{
		"direct":                {"192.0.2.1:1", nil, "192.0.2.1", false},
		"direct and forged":     {"192.0.2.1:1", []string{"203.0.113.9"}, "192.0.2.1", false},
		"one proxy":             {"10.0.0.1:1", []string{"203.0.113.9"}, "203.0.113.9", true},
		"forged behind a proxy": {"10.0.0.1:1", []string{"10.0.0.7, junk, 203.0.113.9"}, "203.0.113.9", true},
		"two proxies":           {"10.0.0.1:1", []string{"192.0.2.7,203.0.113.9 ,\t10.0.0.2"}, "203.0.113.9", true},
		"several lines":         {"10.0.0.1:1", []string{"192.0.2.7", "203.0.113.9", "10.0.0.2"}, "203.0.113.9", true},
		"empty items":           {"10.0.0.1:1", []string{"203.0.113.9,,", ""}, "203.0.113.9", true},
		"no header":             {"10.0.0.1:1", nil, "10.0.0.1", true},
		"all trusted":           {"10.0.0.1:1", []string{"10.0.0.3, 10.0.0.2"}, "10.0.0.3", true},
		"with a port":           {"10.0.0.1:1", []string{"203.0.113.9:4711"}, "203.0.113.9", true},
		"IPv6":                  {"[fe80::1%eth0]:1", []string{"2001:db8::1"}, "2001:db8::1", true},
		"IPv6 in brackets":      {"10.0.0.1:1", []string{"[2001:db8::1]:4711, [fe80::2]"}, "2001:db8::1", true},
		"mapped":                {"[::ffff:10.0.0.1]:1", []string{"::ffff:203.0.113.9"}, "203.0.113.9", true},
	} {
		r := request("GET", "Peer: "+tc.peer)
		r.Header["X-Forwarded-For"] = tc.lists
		addr, via := p.Client(r)
		assert.Equal(t, tc.want, addr.String(), name)
		assert.Equal(t, tc.via, via, name)
		assert.Zero(t, testing.AllocsPerRun(10, func() { p.Client(r) }), name)
	}

	addr, _ := p.Client(request("GET", "Peer: 10.0.0.1:1", "X-Forwarded-For: 192.0.2.7, unknown, 10.0.0.2"))
	assert.Equal(t, "10.0.0.2", addr.String(), "nothing left of a hop that cannot be read is believed")
	_, via := proxies("0.0.0.0/0", "::/0").Client(request("GET", "Peer: @", "X-Forwarded-For: 192.0.2.7"))
	assert.False(t, via, "a peer without an address")
}

func TestOrigin(t *testing.T) {
	p := proxies("192.0.2.1/32")
	origin := func(p Proxies, headers ...string) string {
		scheme, host := p.Origin(request("GET", headers...))
		return scheme + "://" + host
	}
	const own = "http://localhost:8080"
	forwarded := []string{"X-Forwarded-Proto: HTTPS", "X-Forwarded-Host: s.example.com"}
	assert.Equal(t, "https://s.example.com", origin(p, forwarded...))
	assert.Equal(t, own, origin(nil, forwarded...))
	assert.Equal(t, own, origin(p, append(forwarded, "Peer: 192.0.2.2:1")...))
	assert.Equal(t, own, origin(p))
	assert.Equal(t, own, origin(p, "X-Forwarded-Proto: javascript"))
	assert.Equal(t, "http://b.example:81", origin(p, "X-Forwarded-Host: forged.example, b.example:81"))

	for _, host := range []string{"my_host", "192.0.2.7:81", "[2001:db8::1]", "[2001:db8::1]:81", "a.example."} {
		r := request("GET", "X-Forwarded-Host: "+host, "X-Forwarded-Proto: https")
		_, got := p.Origin(r)
		assert.Equal(t, host, got)
		assert.Zero(t, testing.AllocsPerRun(10, func() { p.Origin(r) }), host)
	}
	for _, host := range []string{
		"a.example/path", "u@a.example", "a b", `a"<b>`, "a.example:", "a.example:99999", ":80", "2001:db8::1",
		"[192.0.2.7]", "[::1%<b>]", "[::1]:<b>]", "[::1]:1]:80", "[::1", "bücher.example", strings.Repeat("a", 255),
	} {
		assert.Equal(t, own, origin(p, "X-Forwarded-Host: "+host), host)
	}

	direct := request("GET")
	direct.TLS = &tls.ConnectionState{}
	scheme, _ := Proxies(nil).Origin(direct)
	assert.Equal(t, "https", scheme)
}

func FuzzForwardedFor(f *testing.F) {
	for _, seed := range []string{"", "192.0.2.7, 10.0.0.2", "[::1]:80,,unknown", "fe80::1%eth0", "[]", "]:"} {
		f.Add(seed)
	}
	p := proxies("10.0.0.0/8")
	f.Fuzz(func(t *testing.T, claim string) {
		client := func(peer, list string) netip.Addr {
			addr, _ := p.Client(request("GET", "Peer: "+peer, "X-Forwarded-For: "+list))
			return addr
		}
		require.Equal(t, "192.0.2.1", client("192.0.2.1:1", claim).String())
		require.Equal(t, "203.0.113.9", client("10.0.0.1:1", claim+", 203.0.113.9, 10.0.0.2").String())

		addr := client("10.0.0.1:1", claim)
		require.True(t, addr.IsValid())
		require.Equal(t, addr.Unmap().WithZone(""), addr)
	})
}

func FuzzForwardedHost(f *testing.F) {
	for _, seed := range []string{"a.example:81", "[::1]:80", "a, b", "[::ffff:1.2.3.4]"} {
		f.Add(seed)
	}
	p := proxies("192.0.2.1/32")
	f.Fuzz(func(t *testing.T, claim string) {
		_, host := p.Origin(request("GET", "X-Forwarded-Host: "+claim))
		u, err := url.Parse("http://" + host + "/key")
		require.NoError(t, err)
		require.Equal(t, url.URL{Scheme: "http", Host: host, Path: "/key"}, *u)
	})
}

func BenchmarkClient(b *testing.B) {
	p := proxies("10.0.0.0/8")
	r := request("GET", "Peer: 10.0.0.1:40000", "X-Forwarded-For: 203.0.113.9, 10.0.0.2")
	b.ReportAllocs()
	for b.Loop() {
		p.Client(r)
	}
}
