package local

import (
	"context"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
	"example.com/urlshort/validate"
)

func reusing(url string) shortener.Request {
	req := to(url)
	req.Reusable = true
	return req
}

func (f *fixture) create(t *testing.T, key string, req shortener.Request) catalog.Created {
	t.Helper()
	created, err := f.Create(t.Context(), f.creation(alice, key, req))
	require.NoError(t, err)
	return created
}

// equivalents has a row for each target, with its spellings. The first is the canonical one.
var equivalents = [][]string{
	{"https://example.com/", "HTTPS://EXAMPLE.com", "https://example.com:443", "https://example.com:/", "https://example.com:0443/"},
	{"http://example.com/", "http://example.com:80/"},
	{"http://example.com:443/", "http://example.com:0443"},
	{"https://example.com:80/"},
	{"https://example.com./"},
	{"https://example.com/?"},
	{"https://example.com/?a=~#b", "https://example.com?a=%7e#%62"},
	{"https://example.com/?a=1&b=2"},
	{"https://example.com/?b=2&a=1"},
	{"https://example.com/a/b"},
	{"https://example.com/a/b/"},
	{"https://example.com/A/b"},
	{"https://example.com/a%2Fb", "https://example.com/%61%2fb"},
	{"https://example.com/%257E"},
	{"https://example.com/100%"},
	{"https://example.com/%a"},
	{"https://example.com/%~", "https://example.com/%%7E"},
	{"https://[2001:db8::80]/", "https://[2001:DB8::80]:443"},
}

func TestCanonicalURL(t *testing.T) {
	for _, spellings := range equivalents {
		for _, spelling := range spellings {
			assert.Equal(t, spellings[0], CanonicalURL(spelling), spelling)
		}
	}
}

// The canonical form must lead where the target does, or reuse would hand out a wrong link.
func FuzzCanonicalURL(f *testing.F) {
	for _, spellings := range equivalents {
		f.Add(spellings[len(spellings)-1])
	}
	f.Fuzz(func(t *testing.T, raw string) {
		CanonicalURL(raw)
		target, err := validate.Target(raw, 8192)
		if err != nil {
			return
		}
		was, err := url.Parse(target)
		if _, badQuery := url.PathUnescape(target); err != nil || badQuery != nil {
			return
		}
		canonical := CanonicalURL(target)
		require.Equal(t, canonical, CanonicalURL(canonical))
		is, err := url.Parse(canonical)
		require.NoError(t, err)
		require.Equal(t, strings.ToLower(was.Hostname()), is.Hostname())
		require.Equal(t, strings.TrimPrefix(was.Path, "/"), strings.TrimPrefix(is.Path, "/"))
		require.Equal(t, was.Query(), is.Query())
		require.Equal(t, was.Fragment, is.Fragment)
	})
}

func TestReuseOutlastsARestart(t *testing.T) {
	f := newFixture(nil)
	first := f.create(t, "", reusing("https://example.com/a"))
	f.restart()
	assert.Equal(t, catalog.Created{Link: first.Link, Reused: true}, f.create(t, "", reusing("https://EXAMPLE.com/a")))
}

func TestReuseForgetsSpentLinksUntilAnEdit(t *testing.T) {
	f := newFixture(nil)
	req := reusing("https://example.com/a")
	var codes []string
	for range 10 {
		req.ExpiresAt = f.now().Add(time.Minute)
		created := f.create(t, "", req)
		assert.False(t, created.Reused)
		codes = append(codes, created.Link.Code)
		f.advance(time.Minute)
	}
	assert.Len(t, members(&f.targets.set), 1)

	_, err := f.service.Edit(t.Context(), alice, codes[3], func(s *store.Settings) { s.ExpiresAt = time.Time{} })
	require.NoError(t, err)
	assert.Equal(t, codes[3], f.create(t, "", reusing(req.URL)).Link.Code)

	_, err = f.Create(t.Context(), f.creation(alice, "", req))
	assert.Equal(t, shortener.InvalidField, shortener.ReasonOf(err), "an expiry in the past is refused, link or no link")
}

func TestReuseIsNotFooledByEqualHashes(t *testing.T) {
	f := newFixture(nil)
	f.targets.keyOf = func(link store.Link) (uint64, bool) { return 7, link.Reusable }
	f.shorten(t, bob, reusing("https://example.com/a"))
	f.shorten(t, alice, reusing("https://example.com/b"))
	assert.False(t, f.create(t, "", reusing("https://example.com/a")).Reused)
}

func TestReuseWaitsForAnEqualRequestAndNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(nil)
		slow, release := f.creation(alice, "", reusing("https://example.com/a")), make(chan struct{})
		shorten := slow.Shorten
		slow.Shorten = func(ctx context.Context, req shortener.Request) (store.Link, error) {
			<-release
			return shorten(ctx, req)
		}
		for range 50 {
			go func() {
				_, err := f.Create(t.Context(), slow)
				assert.NoError(t, err)
			}()
		}
		synctest.Wait()
		f.create(t, "", reusing("https://example.com/b"))
		close(release)
		synctest.Wait()
		assert.Equal(t, 2, f.opts.Store.Len())
		assert.Empty(t, f.reusing.running)
	})
}
