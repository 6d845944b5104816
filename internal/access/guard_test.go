package access

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/shortener"
)

const (
	aliceKey  = "usk_alice"
	alice2Key = "usk_alice2"
	opsKey    = "usk_ops"
	slowKey   = "usk_slow"
	bulkKey   = "usk_bulk"
)

func keyLine(nameRoleRate, key string) string {
	return fmt.Sprintln(nameRoleRate, tokenOf(key).hash())
}

type clock struct{ time.Time }

func (c *clock) now() time.Time          { return c.Time }
func (c *clock) advance(d time.Duration) { c.Time = c.Add(d) }

type fixture struct {
	*Guard
	clock
	keys *Keys
}

func newFixture(t *testing.T, opts Options) *fixture {
	t.Helper()
	f := &fixture{keys: new(Keys)}
	if !opts.Local {
		var err error
		f.keys, err = ParseKeys(strings.NewReader(formatLine + "\n" +
			keyLine("alice owner default", aliceKey) + keyLine("alice owner default", alice2Key) +
			keyLine("ops admin default", opsKey) + keyLine("slow owner 2", slowKey) + keyLine("bulk owner 0", bulkKey)))
		require.NoError(t, err)
	}
	opts.Keys = func() *Keys { return f.keys }
	if opts.Limiter == nil {
		opts.Limiter = NewLimiter(f.now)
	}
	f.Guard = NewGuard(opts)
	return f
}

// request comes from 192.0.2.1 to localhost:8080, unless a "Peer" or "Host" line says otherwise.
func request(method string, headers ...string) *http.Request {
	r := httptest.NewRequest(method, "http://localhost:8080/api/v1/urls", nil)
	for _, line := range headers {
		switch name, value, _ := strings.Cut(line, ": "); name {
		case "Host":
			r.Host = value
		case "Peer":
			r.RemoteAddr = value
		default:
			r.Header.Add(name, value)
		}
	}
	return r
}

func bearer(key string) string { return "Authorization: Bearer " + key }

func (f *fixture) identify(t *testing.T, headers ...string) Caller {
	t.Helper()
	c, err := f.Identify(request("POST", headers...), true)
	require.NoError(t, err)
	return c
}

func TestBearerKeys(t *testing.T) {
	f := newFixture(t, Options{})
	for header, want := range map[string]Caller{
		bearer(aliceKey):                        {Caller: shortener.Caller{Owner: "alice"}, Known: true},
		"Authorization: bearer   " + aliceKey:   {Caller: shortener.Caller{Owner: "alice"}, Known: true},
		bearer(opsKey):                          {Caller: shortener.Caller{Owner: "ops", Admin: true}, Known: true},
		"Accept: */*":                           {Caller: shortener.Caller{Owner: "public"}},
		"Authorization: Basic Zm9yOnRoZXByb3h5": {Caller: shortener.Caller{Owner: "public"}},
	} {
		c := f.identify(t, header)
		assert.Equal(t, want, Caller{Caller: shortener.Caller{Owner: c.Owner, Admin: c.Admin}, Known: c.Known}, header)
		assert.Equal(t, "192.0.2.1", c.Addr.String())
	}
	for header, want := range map[string]string{
		bearer("usk_wrong"):                       "wrong or was revoked",
		bearer(tokenOf(aliceKey).hash().String()): "wrong or was revoked",
		"Authorization: Bearer":                   "empty",
		"Authorization: " + aliceKey:              "Bearer KEY",
		"Authorization: Token " + aliceKey:        "Bearer KEY",
	} {
		c, err := f.Identify(request("GET", header), false)
		assert.Equal(t, shortener.Unauthorized, shortener.ReasonOf(err), header)
		assert.ErrorContains(t, err, want, header)
		assert.False(t, c.Known || c.Admin, header)
	}
}

func TestFirstKey(t *testing.T) {
	f, records := newFixture(t, Options{}), &flakyRecords{values: map[string]string{}}
	_, key, err := FirstKey(t.Context(), records)
	require.NoError(t, err)
	assert.NotContains(t, records.values[FirstKeyID], strings.TrimPrefix(key, keyPrefix))

	var again string
	f.keys, again, err = FirstKey(t.Context(), records)
	require.NoError(t, err)
	assert.Empty(t, again, "it is shown once")
	c := f.identify(t, bearer(key))
	assert.True(t, c.Admin && c.Known && c.Owner == "admin")
	other, _ := newKey()
	_, err = f.IdentifyKey(request("GET"), other)
	assert.Equal(t, shortener.Unauthorized, shortener.ReasonOf(err))

	records.values[FirstKeyID] = storedHash[2:]
	_, _, err = FirstKey(t.Context(), records)
	assert.ErrorContains(t, err, "damaged")

	_, unkept, err := FirstKey(t.Context(), &flakyRecords{err: assert.AnError})
	assert.ErrorIs(t, err, assert.AnError)
	assert.Empty(t, unkept)
}

func TestLocalMode(t *testing.T) {
	f := newFixture(t, Options{Local: true})
	for _, header := range []string{
		"Host: localhost", "Host: LOCALHOST.:80", "Host: app.localhost:8080", "Host: 127.0.0.2:8080", "Host: [::1]:8080", "Host: [::1]",
		bearer("left-over"),
	} {
		c := f.identify(t, header)
		assert.True(t, c.Admin && c.Known && c.Owner == "admin", header)
	}
	for _, header := range []string{
		"Host: s.example.com", "Host: localhost.example.com", "Host: 127.0.0.1.example.com", "Host: notlocalhost", "Host: 192.168.1.2:8080", "Host: ",
		"Forwarded: for=127.0.0.1", "Via: 1.1 p", "X-Real-IP: 127.0.0.1", "X-Forwarded-For: ", "x-forwarded-anything: 1",
	} {
		c := f.identify(t, header)
		assert.False(t, c.Admin || c.Known, header)
	}

	old := request("GET")
	old.ProtoMinor = 0
	c, err := f.Identify(old, false)
	require.NoError(t, err)
	assert.False(t, c.Known, "HTTP/1.0")

	_, err = f.IdentifyKey(request("GET"), "anything")
	assert.Equal(t, shortener.Unauthorized, shortener.ReasonOf(err))
}

func TestCrossOrigin(t *testing.T) {
	const (
		crossSite = "Sec-Fetch-Site: cross-site"
		other     = "Origin: https://other.example"
	)
	local := Options{Local: true}
	based := Options{BaseURL: "http://s.example.com/go", Public: true}
	proxied := Options{Proxies: proxies("192.0.2.1/32")}
	for name, tc := range map[string]struct {
		opts    Options
		headers []string
		allowed bool
	}{
		"not a browser":            {local, nil, true},
		"our own page":             {local, []string{"Sec-Fetch-Site: same-origin", "Origin: http://localhost:8080"}, true},
		"our own page, by Origin":  {local, []string{"Origin: http://localhost:8080"}, true},
		"another site":             {local, []string{crossSite, other}, false},
		"another site, by Origin":  {local, []string{other}, false},
		"another port":             {local, []string{"Sec-Fetch-Site: same-site", "Origin: http://localhost:3000"}, false},
		"a sandboxed frame":        {local, []string{"Origin: null"}, false},
		"a key that means nothing": {local, []string{crossSite, other, bearer("x")}, false},
		"a key":                    {based, []string{crossSite, other, bearer(aliceKey)}, true},
		"a proxy's password":       {based, []string{crossSite, other, "Authorization: Basic eDp5"}, false},
		"-public":                  {based, []string{crossSite, other}, false},
		"the base URL, Host lost":  {based, []string{"Origin: http://s.example.com"}, true},
		"near the base URL":        {based, []string{"Origin: http://s.example.com:81"}, false},
		"a forwarded host":         {proxied, []string{"Origin: http://go.example", "X-Forwarded-Host: go.example"}, true},
		"a stranger's claim":       {based, []string{"Origin: http://go.example", "X-Forwarded-Host: go.example"}, false},
		"the browser's word first": {proxied, []string{crossSite, "Origin: http://go.example", "X-Forwarded-Host: go.example"}, false},
	} {
		f := newFixture(t, tc.opts)
		for _, method := range []string{"POST", "PATCH", "DELETE"} {
			c, err := f.Identify(request(method, tc.headers...), true)
			if tc.allowed {
				assert.NoError(t, err, name)
			} else {
				assert.Equal(t, shortener.Forbidden, shortener.ReasonOf(err), name)
				assert.False(t, c.Known, name)
			}
		}
		_, err := f.Identify(request("GET", tc.headers...), true)
		assert.NoError(t, err, "GET: "+name)
	}
}

func TestGuessesAreLimitedButAValidKeyIsNot(t *testing.T) {
	f := newFixture(t, Options{Rate: 0})
	guess := func(peer string) error {
		_, err := f.Identify(request("GET", bearer("usk_wrong"), "Peer: "+peer), false)
		return err
	}
	for i := range guessRate {
		require.Equal(t, shortener.Unauthorized, shortener.ReasonOf(guess(fmt.Sprintf("[2001:db8::%x]:1", i))))
	}
	var limited *RateError
	require.ErrorAs(t, guess("[2001:db8::ffff]:1"), &limited)
	assert.EqualError(t, limited, "Too many wrong API keys came from this address. Try again in 3s.")
	_, err := f.IdentifyKey(request("GET", "Peer: [2001:db8::1]:1"), "usk_wrong")
	assert.ErrorAs(t, err, &limited, "every way of sending a key shares the limit")

	assert.Equal(t, "alice", f.identify(t, bearer(aliceKey), "Peer: [2001:db8::1]:1").Owner)
	assert.Equal(t, shortener.Unauthorized, shortener.ReasonOf(guess("[2001:db8:0:1::1]:1")), "another /64")
	f.advance(limited.RetryAfter)
	assert.Equal(t, shortener.Unauthorized, shortener.ReasonOf(guess("[2001:db8::1]:1")))
}

const unlimited = 2000

// burst counts the links that c may create at once, up to unlimited.
func (f *fixture) burst(c Caller) int {
	n := 0
	for n < unlimited && f.AllowCreate(context.Background(), c) == nil {
		n++
	}
	return n
}

func TestRates(t *testing.T) {
	const noKey = "Accept: */*"
	for _, tc := range []struct {
		opts   Options
		header string
		want   int
	}{
		{Options{Rate: -1}, bearer(aliceKey), 600},
		{Options{Rate: -1}, bearer(opsKey), 600},
		{Options{Rate: -1}, noKey, 20},
		{Options{Rate: -1, Local: true}, noKey, unlimited},
		{Options{Rate: 7, Local: true}, noKey, 7},
		{Options{Rate: 7}, bearer(aliceKey), 7},
		{Options{Rate: 7}, noKey, 7},
		{Options{Rate: 0}, noKey, unlimited},
		{Options{Rate: 0}, bearer(slowKey), 2},
		{Options{Rate: 7}, bearer(bulkKey), unlimited},
	} {
		f := newFixture(t, tc.opts)
		assert.Equal(t, tc.want, f.burst(f.identify(t, tc.header)), "%+v", tc)
	}
}

func TestWhoSharesAnAllowance(t *testing.T) {
	f := newFixture(t, Options{Rate: 7})
	burst := func(headers ...string) int { return f.burst(f.identify(t, headers...)) }
	assert.Equal(t, 7, burst(bearer(aliceKey)))
	assert.Equal(t, 0, burst(bearer(aliceKey), "Peer: 192.0.2.2:1"), "a key, from anywhere")
	assert.Equal(t, 7, burst(bearer(alice2Key)), "each key of an owner has its own")
	assert.Equal(t, 7, burst())
	assert.Equal(t, 0, burst("X-Forwarded-For: 192.0.2.9"), "a forged header")
	assert.Equal(t, 0, burst("Peer: [::ffff:192.0.2.1]:2"))
	assert.Equal(t, 7, burst("Peer: 192.0.2.2:1"))
	assert.Equal(t, 7, burst("Peer: [2001:db8::1]:1"))
	assert.Equal(t, 0, burst("Peer: [2001:db8::2]:1"), "one /64")

	var limited *RateError
	c := f.identify(t)
	require.ErrorAs(t, f.AllowCreate(t.Context(), c), &limited)
	assert.Equal(t, 9*time.Second, limited.RetryAfter, "60/7, rounded up")
	f.advance(limited.RetryAfter)
	assert.Equal(t, 1, f.burst(c))
}

type failingLimiter struct{ err error }

func (l failingLimiter) Take(context.Context, string, int, int) (time.Duration, error) {
	return 0, l.err
}

func TestALimiterThatFails(t *testing.T) {
	away := errors.New("the store is away")
	f := newFixture(t, Options{Rate: -1, Limiter: failingLimiter{away}})
	assert.ErrorIs(t, f.AllowCreate(t.Context(), f.identify(t, bearer(aliceKey))), away)
	_, err := f.IdentifyKey(request("GET"), "usk_wrong")
	assert.Equal(t, shortener.Unauthorized, shortener.ReasonOf(err))
}

func TestScope(t *testing.T) {
	stranger := func(addr string) string {
		return Caller{Caller: shortener.Caller{Owner: "public"}, Addr: netip.MustParseAddr(addr)}.Scope()
	}
	assert.Equal(t, "addr:192.0.2.1", stranger("192.0.2.1"))
	assert.Equal(t, "addr:2001:db8::/64", stranger("2001:db8::7"))
	assert.Equal(t, "owner:addr:192.0.2.1", Caller{Caller: shortener.Caller{Owner: "addr:192.0.2.1"}, Known: true}.Scope())

	f := newFixture(t, Options{})
	assert.Equal(t, f.identify(t, bearer(aliceKey)).Scope(), f.identify(t, bearer(alice2Key), "Peer: 192.0.2.2:1").Scope())
}
