package store

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// maybe mostly gives the zero value, so that each field is also tried alone.
func maybe[T any](t *rapid.T, g *rapid.Generator[T]) (v T) {
	if rapid.IntRange(0, 3).Draw(t, "set") == 0 {
		v = g.Draw(t, "value")
	}
	return v
}

func repacked(c *codec, link Link) (l Link) {
	c.unpack(&l, record(c.pack(nil, &link)))
	return l
}

func roundTrip(t *rapid.T) {
	var c codec
	instant := rapid.Map(rapid.Int64Range(-1e11, 3e11), func(s int64) time.Time { return time.Unix(s, 0).UTC() })
	link := Link{
		Kind: Kind(rapid.IntRange(0, 2).Draw(t, "kind")), Seq: maybe(t, rapid.Uint64()), Owner: maybe(t, rapid.String()),
		CreatedAt: maybe(t, instant), ImportedAt: maybe(t, instant), Reusable: maybe(t, rapid.Bool()), Deleted: maybe(t, rapid.Bool()),
		Settings: Settings{
			URL:   maybe(t, rapid.StringMatching(`(https?://)?[a-z/?#]{0,80}`)) + maybe(t, rapid.String()),
			Title: maybe(t, rapid.String()), Tags: maybe(t, rapid.SliceOfN(rapid.String(), 1, 16)),
			NotBefore: maybe(t, instant), ExpiresAt: maybe(t, instant), MaxHits: maybe(t, rapid.Uint64()),
			Disabled: maybe(t, rapid.Bool()), ForwardQuery: maybe(t, rapid.Bool()),
			Extras: Extras{}.With(7, maybe(t, rapid.String())), RedirectStatus: maybe(t, rapid.Int()), CacheSeconds: maybe(t, rapid.Int()),
		},
	}
	require.Equal(t, link, repacked(&c, link))
}

func TestARecordUnpacksToItsLink(t *testing.T) { rapid.Check(t, roundTrip) }
func FuzzRecord(f *testing.F)                  { f.Fuzz(rapid.MakeFuzz(roundTrip)) }

func TestAPlainLinkPaysNothingForRareFields(t *testing.T) {
	var c codec
	link := Link{Seq: 10_000_000, Owner: "admin", CreatedAt: time.Now(), Settings: Settings{URL: "https://example.com/a?b=c"}}
	assert.Len(t, c.pack(nil, &link), 12+len("/a?b=c"))
}

func TestTheDictionaryIsBounded(t *testing.T) {
	var c codec
	assert.Zero(t, c.origins.number(strings.Repeat("x", maxWordLength+1)))
	for i := range maxWords {
		c.origins.number(fmt.Sprint(i))
	}
	link := Link{Settings: Settings{URL: "https://one-too-many.example/a"}}
	assert.Equal(t, link, repacked(&c, link))
	assert.Len(t, c.origins.numbers, maxWords)
}
