package shortener_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/keygen"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

const target = "https://example.com/a"

var alice = shortener.Caller{Owner: "alice"}

func shorten(t *testing.T, s *shortener.Service, settings shortener.Settings) shortener.Link {
	t.Helper()
	link, err := s.Shorten(t.Context(), alice, shortener.Request{Settings: settings})
	require.NoError(t, err)
	return link
}

func TestTheGeneratorSkipsAKeyThatAnAliasHolds(t *testing.T) {
	keys := keygen.Options{Secret: keygen.NewSecret()}
	twin := keygen.New(keys)
	var next [4]string
	for i := range next {
		next[i], _ = twin.Next(t.Context())
	}
	s := shortener.New(shortener.Options{Keys: keygen.New(keys)})
	for _, alias := range []string{next[0], next[2]} {
		_, err := s.Shorten(t.Context(), alice, shortener.Request{Alias: alias, Settings: shortener.Settings{URL: target}})
		require.NoError(t, err)
	}

	assert.Equal(t, next[1], shorten(t, s, shortener.Settings{URL: target}).Code)
	rows := []shortener.Link{{Settings: shortener.Settings{URL: target}}}
	require.NoError(t, s.Import(t.Context(), alice, rows)[0])
	assert.Equal(t, next[3], rows[0].Code)
}

func TestADeletedKeyIsGoneForGood(t *testing.T) {
	s := shortener.New(shortener.Options{})
	code := shorten(t, s, shortener.Settings{URL: target}).Code
	require.NoError(t, s.Delete(t.Context(), alice, code))

	lookalike := strings.ToLower(code)
	if lookalike == code {
		lookalike = strings.ToUpper(code)
	}
	_, _ = s.Shorten(t.Context(), shortener.Caller{Owner: "bob"}, shortener.Request{Alias: lookalike, Settings: shortener.Settings{URL: target}})

	for _, spelling := range []string{code, code + ")."} {
		_, err := s.Resolve(t.Context(), shortener.Visit{Code: spelling})
		assert.Equal(t, shortener.Gone, shortener.ReasonOf(err))
	}
	_, err := s.Shorten(t.Context(), shortener.Caller{Admin: true}, shortener.Request{Alias: code, Settings: shortener.Settings{URL: target}})
	assert.Equal(t, shortener.AliasTaken, shortener.ReasonOf(err))
}

func TestStatusIsTheFirstThatApplies(t *testing.T) {
	s := shortener.New(shortener.Options{Now: func() time.Time { return epoch }, Flagged: func(url string) bool { return url != "" }})
	link := shortener.Link{Hits: 1, Settings: shortener.Settings{URL: target, Disabled: true, ExpiresAt: epoch, MaxHits: 1, NotBefore: epoch.Add(time.Second)}}
	for _, step := range []struct {
		want shortener.Status
		lift func()
	}{
		{shortener.StatusDisabled, func() { link.Disabled = false }},
		{shortener.StatusExpired, func() { link.ExpiresAt = epoch.Add(time.Second) }},
		{shortener.StatusExhausted, func() { link.MaxHits = 2 }},
		{shortener.StatusScheduled, func() { link.NotBefore = epoch }},
		{shortener.StatusFlagged, func() { link.URL = "" }},
	} {
		assert.Equal(t, step.want, s.Status(link))
		step.lift()
	}
	assert.Equal(t, shortener.StatusActive, s.Status(link))
}

func TestAQueryIsForwardedAsSent(t *testing.T) {
	s := shortener.New(shortener.Options{})
	for tail, want := range map[string]string{
		"":         "?b=2&a&b=%2f",
		"?":        "?b=2&a&b=%2f",
		"?x=1":     "?x=1&b=2&a&b=%2f",
		"?x=1&":    "?x=1&b=2&a&b=%2f",
		"#/doc?x":  "?b=2&a&b=%2f#/doc?x",
		"?x=?#top": "?x=?&b=2&a&b=%2f#top",
	} {
		link := shorten(t, s, shortener.Settings{URL: target + tail, ForwardQuery: true})
		to, err := s.Resolve(t.Context(), shortener.Visit{Code: link.Code, Query: "b=2&a&b=%2f"})
		require.NoError(t, err)
		assert.Equal(t, target+want, to.Location)
	}
}

func TestAForwardedQueryCannotLeadToAFlaggedURL(t *testing.T) {
	s := shortener.New(shortener.Options{Flagged: func(url string) bool { return url == target+"?id=7" }})
	code := shorten(t, s, shortener.Settings{URL: target, ForwardQuery: true}).Code

	_, err := s.Resolve(t.Context(), shortener.Visit{Code: code, Query: "id=7"})
	assert.Equal(t, shortener.Flagged, shortener.ReasonOf(err))
}

func TestAPassiveVisitCannotGuessALimitedLinksHost(t *testing.T) {
	s := shortener.New(shortener.Options{})
	code := shorten(t, s, shortener.Settings{URL: target, MaxHits: 1}).Code

	to, err := s.Resolve(t.Context(), shortener.Visit{Code: code, Host: "example.com", Passive: true})
	require.NoError(t, err)
	assert.Equal(t, shortener.Redirect{Withheld: true}, to)
}

func TestSettingsPastTheirLimitsNameTheirField(t *testing.T) {
	s := shortener.New(shortener.Options{Now: func() time.Time { return epoch }})
	for _, c := range []struct {
		field string
		bad   shortener.Settings
	}{
		{"title", shortener.Settings{Title: strings.Repeat("é", 257)}},
		{"title", shortener.Settings{Title: "\xff"}},
		{"tags", shortener.Settings{Tags: strings.Split("abcdefghijklmnopq", "")}},
		{"tags", shortener.Settings{Tags: []string{strings.Repeat("é", 65)}}},
		{"tags", shortener.Settings{Tags: []string{" "}}},
		{"expiresAt", shortener.Settings{ExpiresAt: epoch}},
		{"expiresAt", shortener.Settings{ExpiresAt: time.Date(9999, 12, 31, 23, 0, 0, 0, time.FixedZone("", -7200))}},
		{"notBefore", shortener.Settings{NotBefore: epoch.Add(2 * time.Hour), ExpiresAt: epoch.Add(time.Hour)}},
		{"redirectStatus", shortener.Settings{RedirectStatus: 303}},
		{"cacheSeconds", shortener.Settings{CacheSeconds: 86_401}},
		{"cacheSeconds", shortener.Settings{CacheSeconds: -1}},
	} {
		c.bad.URL = target
		_, err := s.Shorten(t.Context(), alice, shortener.Request{Settings: c.bad})
		var e *shortener.Error
		require.ErrorAs(t, err, &e, c.field)
		assert.Equal(t, shortener.InvalidField, e.Reason)
		assert.Equal(t, c.field, e.Field)
	}

	link := shorten(t, s, shortener.Settings{URL: target, Title: strings.Repeat("é", 256), Tags: []string{" a", "b", "a "}})
	assert.Equal(t, []string{"a", "b"}, link.Tags)
}

func TestAnEditDoesNotUndoOneMadeWhileItWaited(t *testing.T) {
	var s *shortener.Service
	s = shortener.New(shortener.Options{Admit: func(ctx context.Context, p shortener.Proposal) (err error) {
		if p.Link.Title == "slow" {
			_, err = s.Edit(ctx, alice, p.Link.Code, func(s *shortener.Settings) { s.Disabled = true })
		}
		return err
	}})
	code := shorten(t, s, shortener.Settings{URL: target}).Code

	link, err := s.Edit(t.Context(), alice, code, func(s *shortener.Settings) { s.Title = "slow" })
	require.NoError(t, err)
	assert.Equal(t, shortener.Settings{URL: target, Title: "slow", Disabled: true}, link.Settings)
}

func TestAnImportedLinkMayHaveExpiredAndIsKeptFromItsImport(t *testing.T) {
	s := shortener.New(shortener.Options{Now: func() time.Time { return epoch }})
	rows := []shortener.Link{
		{Code: "old", Kind: store.Alias, Hits: 7, Settings: shortener.Settings{URL: target, ExpiresAt: epoch.AddDate(-1, 0, 0)}},
		{Code: "bad", Settings: shortener.Settings{URL: "not a url"}},
	}
	errs := s.Import(t.Context(), alice, rows)
	require.NoError(t, errs[0])
	assert.Equal(t, shortener.InvalidURL, shortener.ReasonOf(errs[1]))

	link, err := s.Get(t.Context(), "old")
	require.NoError(t, err)
	assert.Equal(t, rows[0], link)
	assert.Equal(t, "alice", link.Owner)
	assert.Error(t, s.DeleteExpired(t.Context(), "old", epoch.Add(-time.Second)))
	assert.NoError(t, s.DeleteExpired(t.Context(), "old", epoch))
}

func TestHooksSeeEachWriteAndEachCountedClick(t *testing.T) {
	var seen []string
	s := shortener.New(shortener.Options{
		Changed: func(before, after shortener.Link) { seen = append(seen, before.Title+"→"+after.Title) },
		Clicked: func(link shortener.Link, v shortener.Visit) { seen = append(seen, v.Agent+" clicked "+link.Title) },
		Preview: func(agent string) bool { return agent == "chat" },
	})
	code := shorten(t, s, shortener.Settings{URL: target, Title: "a", MaxHits: 1}).Code
	for _, agent := range []string{"chat", "first", "second"} {
		_, _ = s.Resolve(t.Context(), shortener.Visit{Code: code, Agent: agent})
	}
	_, _ = s.Edit(t.Context(), alice, code, func(s *shortener.Settings) { s.Title = "b" })
	require.NoError(t, s.Delete(t.Context(), alice, code))

	assert.Equal(t, []string{"→a", "first clicked a", "a→b", "b→"}, seen)
}
