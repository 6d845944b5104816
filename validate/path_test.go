package validate_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/validate"
)

func TestPathAliasTakesWhatAliasDoesNot(t *testing.T) {
	longest := strings.Repeat(strings.Repeat("é", 63)+"/", 3) + strings.Repeat("x", 63)
	for _, alias := range []string{"a/b", "a/api", "1/2/3/4/5/6/7/8", "c++", "~jo", "@jo", "a=b", "👨\u200d👩\u200d👧", "🏳\ufe0f\u200d🌈", "👩🏽\u200d💻", longest} {
		got, err := validate.PathAlias(alias)
		assert.NoError(t, err, alias)
		assert.Equal(t, alias, got)
		_, err = validate.Alias(alias)
		assert.ErrorIs(t, err, validate.ErrInvalidAlias, alias)
	}
	for _, alias := range []string{
		"", "/", "/a", "a/", "a//b", "a/./b", "a/..", "a./b", "a/.b", "API/x", "-/x", "1/2/3/4/5/6/7/8/9", longest + "x", "a/" + strings.Repeat("x", 65),
		"a b", "a&b", "a%2Fb", `a\b`, "a\u200db", "\u200d🎉", "🎉\u200d", "🎉\u200d\u200d🎉", "a🏽", "a\xff",
	} {
		_, err := validate.PathAlias(alias)
		assert.ErrorIs(t, err, validate.ErrInvalidAlias, "%+q", alias)
	}
	_, err := validate.PathAlias("a&b")
	assert.ErrorContains(t, err, "+ ~ @ = /")
}

func FuzzPathAlias(f *testing.F) {
	for _, seed := range []string{"a/b", "e\u0301", "🎉\u200d\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		wide, err := validate.PathAlias(raw)
		if narrow, narrowErr := validate.Alias(raw); narrowErr == nil {
			require.Equal(t, narrow, wide)
		}
		if err == nil {
			again, _ := validate.PathAlias(wide)
			require.Equal(t, wide, again)
			require.False(t, strings.ContainsAny(wide, ` ?#%&\`) || strings.Contains("/"+wide, "/."))
		}
	})
}

func TestAFurtherNameLoopsOutsideTheBasePathToo(t *testing.T) {
	self, err := validate.NewSelf(validate.SelfOptions{BaseURL: "https://a.example/go", Hosts: []string{"b.example"}})
	require.NoError(t, err)
	assert.False(t, self.Loops("https://a.example/x", "a.example"))
	assert.True(t, self.Loops("https://b.example/x", "b.example"))
}

func TestATargetOfAnotherSchemeIsNeverOursAndMayBeBlocked(t *testing.T) {
	self, err := validate.NewSelf(validate.SelfOptions{})
	require.NoError(t, err)
	list, err := validate.ParseBlocklist(strings.NewReader("bad.example"))
	require.NoError(t, err)
	for target, blocked := range map[string]bool{"mailto:jo@bad.example": false, "app://a.example/": false, "ftp://bad.example/x": true, "app://": false} {
		assert.False(t, self.Owns(target, "a.example"), target)
		assert.Equal(t, blocked, list.Match(target), target)
	}
}
