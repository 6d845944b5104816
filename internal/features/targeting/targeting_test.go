package targeting

import (
	"net/http"
	"net/netip"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/features/pack"
	"example.com/urlshort/internal/storage/wire"
	"example.com/urlshort/internal/testkit/linktest"
	"example.com/urlshort/shortener"
)

func TestVisitorsDivideByWeightAndKeepTheirTarget(t *testing.T) {
	change, err := Split().Parse(`[{"longUrl":"https://a.example/","weight":3},{"longUrl":"https://b.example/","weight":1}]`)
	require.NoError(t, err)
	draft := shortener.Link{Settings: shortener.Settings{URL: "https://example.com/"}}
	change(&draft)
	service := linktest.New(Split())
	l, err := service.Shorten(linktest.Alice, "", draft.Settings)
	require.NoError(t, err)
	require.NotEqual(t, blankKey, l.Extras.Get(field.TagSplit)[:keySize])

	// Another server, which has only what was stored, and the same split sent again.
	var stored shortener.Link
	wire.Decode(&pack.Reader{Rest: string(wire.Append(nil, &l, ""))}, &stored)
	change(&stored)
	counts := map[string]int{}
	for i := range 10_000 {
		v := field.Visit{Method: "GET", Code: l.Code, Addr: netip.AddrFrom4([4]byte{10, 0, byte(i >> 8), byte(i)}), Agent: "a"}
		to, err := service.Follow(t.Context(), v)
		require.NoError(t, err)
		elsewhere, err := Split().Route(t.Context(), stored.Extras.Get(field.TagSplit), &v)
		require.NoError(t, err)
		require.Equal(t, to.Location, elsewhere)
		counts[to.Location]++
	}
	assert.InDelta(t, 7500, counts["https://a.example/"], 200) // 4.6 standard deviations
	assert.Len(t, counts, 2)
}

func TestMembersAreReadInAnyCase(t *testing.T) {
	want, err := packShares(`[{"longUrl":"https://a.example/","weight":3},{"longUrl":"https://b.example/","weight":1}]`)
	require.NoError(t, err)
	got, err := packShares(`[{"LongURL":"https://a.example/","Weight":3},{"longurl":"https://b.example/","WEIGHT":1}]`)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestTheTopLanguage(t *testing.T) {
	for header, want := range map[string]string{
		"de,en;q=0.9": "de", "en;q=0.5, DE-at ; Q=0.8": "de-AT", "fr,de": "fr", "iw": "he", "en;q=0": "und", "": "und", "*,en;q=0.5": "und",
		"de-DE,xx;q=0.5": "de-DE", "de,en;q=high": "de", "de,en-US.UTF-8;q=0.1": "de", "xx,de;q=0.9": "und",
	} {
		assert.Equal(t, want, topLanguage(header).String(), header)
	}
}

func TestALanguageMatchesByScriptAndByItsCommonTag(t *testing.T) {
	for header, want := range map[string][]string{
		"zh-TW": {"zh", "zh-Hant", "zh-TW"}, "zh-Hant-TW": {"zh", "zh-Hant", "zh-TW"}, "zh-HK": {"zh", "zh-Hant"}, "zh-CN": {"zh", "zh-Hans"}, "zh": {"zh", "zh-Hans"},
		"nb-NO": {"no", "nb"}, "no": {"no", "nb"}, "nn": {"no", "nn"}, "de": {"de"}, "de-AT": {"de", "de-AT"}, "": nil, "*": nil,
	} {
		var matched []string
		for _, rule := range []string{"zh", "zh-Hant", "zh-Hans", "zh-TW", "no", "nb", "nn", "de", "de-AT", "de-DE", "en"} {
			if speaks(languageOf(header), rule) {
				matched = append(matched, rule)
			}
		}
		assert.Equal(t, want, matched, header)
	}
}

func TestAHeaderIsReadOnceAndNeverTakenForAnother(t *testing.T) {
	reads := 0
	read := remember(func(header string) string { reads++; return header })
	for i := range 10_000 { // more than are remembered
		header := strconv.Itoa(i)
		require.Equal(t, [2]string{header, header}, [2]string{read(header), read(header)})
	}
	assert.Equal(t, 10_000, reads)
}

func FuzzWhatIsReadIsWrittenBackTheSame(f *testing.F) {
	f.Add(`[{"if":{"system":["IOS"],"country":["de"],"language":["pt-br"],"query":{"a":"b"},"from":"2030-01-01T00:00:00+0530"},"longUrl":"x"}]`, "de;q=0.5")
	f.Add(`[{"longUrl":"a","weight":3},{"longUrl":"b","weight":1000}]`, "")
	f.Fuzz(func(t *testing.T, text, header string) {
		for _, in := range []field.Field{Rules(nil, time.Now), Split()} {
			change, err := in.Parse(text)
			if err != nil {
				require.Equal(t, shortener.InvalidField, shortener.ReasonOf(err))
				continue
			}
			var first, second field.View
			change(&first.Link)
			change, err = in.Parse(in.Text(&first))
			require.NoError(t, err)
			change(&second.Link)
			require.Equal(t, in.Text(&first), in.Text(&second))
			if value := first.Extras.Get(in.Tag); value != "" {
				_, _ = in.Route(t.Context(), value, &field.Visit{Link: first.Link, Query: header, Agent: header, Header: http.Header{"Accept-Language": {header}}})
			}
		}
	})
}
