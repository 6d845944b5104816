package validate_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/validate"
)

func newSelf(t testing.TB, opts validate.SelfOptions) *validate.Self {
	t.Helper()
	self, err := validate.NewSelf(opts)
	require.NoError(t, err)
	return self
}

func TestOwnHostCases(t *testing.T) {
	type setup struct{ Flags, Refused, Accepted []string }
	for _, c := range readJSON[[]setup](t, "testdata/own-host.json") {
		opts := validate.SelfOptions{Port: 8080}
		for i, flag := range c.Flags {
			switch flag {
			case "-base-url":
				opts.BaseURL = c.Flags[i+1]
			case "-own-host":
				opts.Hosts = append(opts.Hosts, c.Flags[i+1])
			}
		}
		self := newSelf(t, opts)
		for want, urls := range map[bool][]string{true: c.Refused, false: c.Accepted} {
			for _, url := range urls {
				assert.Equal(t, want, self.Owns(stored(t, strings.ReplaceAll(url, "PORT", "8080")), ""), "%s with %s", url, c.Flags)
			}
		}
	}
}

func TestOwns(t *testing.T) {
	for _, c := range []struct {
		name, requestHost string
		opts              validate.SelfOptions
		ours, others      string
	}{{
		name: "the listener",
		opts: validate.SelfOptions{Port: 8080, Addrs: []netip.Addr{netip.MustParseAddr("::ffff:192.0.2.7"), netip.MustParseAddr("fe80::1%eth0"), {}}},
		ours: `https://localhost:8080 http://app.Localhost.:08080?q http://ⓛocalhost:8080 http://ip6-localhost:8080 http://127.9.9.9:8080
			http://0177.0.0.1:8080 http://0x7f000001:8080 http://127.0.0.1.:8080 http://0:8080 http://[::]:8080 http://[0:0:0:0:0:0:0:1]:8080
			http://[::FFFF:127.0.0.1]:8080 http://[::ffff:0:0]:8080 http://192.0.2.7:8080 http://[::ffff:c000:207]:8080 http://[fe80::1]:8080
			http://localhost:8080\x http:///localhost:8080 http://@localhost:8080`,
		others: `http://localhost http://localhost:8081 http://notlocalhost:8080 http://localhost.example:8080 http://192.0.2.8:8080 http://127.0.0.1.example:8080`,
	}, {
		name:   "listening on a web port",
		opts:   validate.SelfOptions{Port: 443},
		ours:   `http://localhost https://localhost https://127.0.0.1:80`,
		others: `http://localhost:8080`,
	}, {
		name:   "not listening",
		others: `http://localhost http://localhost:0 http://.:0 http://./`,
	}, {
		name:   "names",
		opts:   validate.SelfOptions{BaseURL: "HTTPS://Bücher.example./", Hosts: []string{"Go.Example:8443", "münchen.example", "[2001:db8:0::1]", "0xc0.0.2.1"}},
		ours:   `http://bücher.example https://XN--BCHER-KVA.example:80/x https://go.example:8443 http://münchen。example http://[2001:DB8::1] http://192.0.2.1`,
		others: `https://go.example https://www.bücher.example https://bucher.example https://other.example/bücher.example`,
	}, {
		name: "a base path", requestHost: "example.com",
		opts: validate.SelfOptions{BaseURL: "https://example.com/go/", Hosts: []string{"example.com", "s.example"}},
		ours: `https://example.com/go https://example.com/go/ https://example.com/go?x https://example.com/%67o/abc https://example.com/go%2Fabc
			https://example.com/a/%2e%2E/go/abc https://example.com/./go/abc https://example.com//go/abc https://example.com/a/..%2Fgo/abc
			https://example.com/go//../abc https://example.com/a%2Fb/../go/abc https://example.com\go\abc https://s.example/anything`,
		others: `https://example.com https://example.com/go/../blog https://example.com/Go/abc https://example.com/go.html
			https://example.com/blog/go/abc https://example.com/?/../go/abc https://example.com#/go/abc https://example.com/%2567o/abc`,
	}, {
		name:   "a base path beyond ASCII",
		opts:   validate.SelfOptions{BaseURL: "https://example.com/kısa/yol"},
		ours:   `https://example.com/kısa/yol/a https://example.com/k%c4%b1sa/yol/a`,
		others: `https://example.com/kısa/a`,
	}, {
		name: "the request's host", requestHost: "0xC0.0.2.1:443",
		ours:   `http://192.0.2.1/a`,
		others: `http://192.0.2.1:8443/a`,
	}, {
		name: "a malformed request host", requestHost: "example.com:x",
		others: `http://example.com`,
	}} {
		t.Run(c.name, func(t *testing.T) {
			self := newSelf(t, c.opts)
			for url := range strings.FieldsSeq(c.ours) {
				assert.True(t, self.Owns(stored(t, url), c.requestHost), url)
			}
			for url := range strings.FieldsSeq(c.others) {
				assert.False(t, self.Owns(stored(t, url), c.requestHost), url)
			}
		})
	}
}

func TestLoops(t *testing.T) {
	underGo := newSelf(t, validate.SelfOptions{BaseURL: "https://example.com/go", Hosts: []string{"s.example"}})
	for _, c := range []struct {
		self                *validate.Self
		target, requestHost string
		want                bool
	}{
		{nil, "https://new.example/a", "new.example", true},
		{nil, "HTTP://NEW.example.:443?a", "New.Example:80", true},
		{nil, "http://[::1]:8080/a", "[::1]:8080", true},
		{nil, "http://new.example:8080/a", "new.example", false},
		{nil, "http://new.example/a", "new.example:8080", false},
		{nil, "http://new.example.org/a", "new.example", false},
		{nil, "http://./", "", false},
		{underGo, "https://new.example/x/../%67o/a", "new.example", true},
		{underGo, "https://example.com/blog", "example.com", false},
		{underGo, "https://s.example/go/a", "example.com", false},
	} {
		assert.Equal(t, c.want, c.self.Loops(stored(t, c.target), c.requestHost), "%s asked of %s", c.target, c.requestHost)
	}
}

func TestNilSelfOwnsOnlyTheRequestHost(t *testing.T) {
	var self *validate.Self
	assert.True(t, self.Owns("https://s.example/a", "S.example"))
	assert.False(t, self.Owns("http://localhost/a", "s.example"))
	assert.False(t, self.Owns("http://localhost/a", ""))
}

func TestNewSelfNamesWhatIsMalformed(t *testing.T) {
	for _, base := range []string{"example.com", "ftp://example.com", "https://me@example.com", "https://example.com/?a", "https://example.com#a"} {
		_, err := validate.NewSelf(validate.SelfOptions{BaseURL: base})
		assert.ErrorContains(t, err, "base URL", base)
	}
	for _, host := range []string{"", "https://s.example", "s.example/go", "s.example:http", "a b", "::1", "*.s.example"} {
		_, err := validate.NewSelf(validate.SelfOptions{Hosts: []string{host}})
		assert.ErrorContains(t, err, "own host", host)
	}
}

func TestLoopsAllocatesNothing(t *testing.T) {
	self := newSelf(t, validate.SelfOptions{BaseURL: "https://example.com/go"})
	for _, target := range []string{typicalTarget, "https://example.com/blog/post?a=%20", "http://10.0.0.1:81", "http://[::1]/", "https://WWW.Example.org/"} {
		assert.Zero(t, testing.AllocsPerRun(10, func() { self.Loops(target, "example.com:443") }), target)
	}
}

func BenchmarkLoops(b *testing.B) {
	self := newSelf(b, validate.SelfOptions{BaseURL: "https://s.example.com"})
	b.ReportAllocs()
	for b.Loop() {
		self.Loops(typicalTarget, "s.example.com")
	}
}

func FuzzRequestHostIsOwnedInAnySpelling(f *testing.F) {
	for _, host := range []string{
		"Go.Example.:8080", "%67o.example", "bücher.example", "ｇｏ.example", "127.1", "0x7f000001:80", "[0::1]", "[::ffff:1.2.3.4]", ".",
	} {
		f.Add(host)
	}
	f.Fuzz(func(t *testing.T, host string) {
		target, err := validate.Target("http://"+host+"/", 1<<20)
		if err == nil && !strings.ContainsAny(host, `/\?#@*`) {
			assert.True(t, (*validate.Self)(nil).Owns(target, host))
		}
	})
}
