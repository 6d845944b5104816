package access

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// storedHash is the hash of "usk_example", from sha256sum. Key files in use depend on it.
const storedHash = "369864adc23c538d24b79174dbc180e6af9e59e5aabf4fa0e1025875971db345"

func TestStoredFormat(t *testing.T) {
	keys, err := ParseKeys(strings.NewReader("\ufeff# comment\r\n\r\nurlshort-keys 1\r\n  Équipe  web\tadmin 60 " + storedHash))
	require.NoError(t, err)
	e, ok := tokenOf("usk_example").in(keys)
	require.True(t, ok)
	assert.Equal(t, "Équipe web admin 60 "+storedHash, e.String())
	assert.Equal(t, storedHash[:12], e.hash.id())
}

func TestAFileWithoutKeys(t *testing.T) {
	for _, text := range []string{"", "# none yet\n", formatLine} {
		keys, err := ParseKeys(strings.NewReader(text))
		require.NoError(t, err)
		assert.Empty(t, keys.byHash)
	}
}

func TestBrokenKeyFiles(t *testing.T) {
	const head = formatLine + "\n"
	good := keyLine("alice owner default", aliceKey)
	for text, want := range map[string]string{
		good:                 `line 1: a key file starts with "urlshort-keys 1"`,
		"usk_secret":         "line 1: a key file starts with",
		"#\nurlshort-keys 2": "line 2: this urlshort reads format 1",
		head + "usk_secret":  "line 2: expected a name",
		head + good + good:   "line 3: the same key is on line 2",

		head + "alice owner default usk_secret":             "line 2: the hash",
		head + keyLine("alice root default", aliceKey):      "line 2: the role",
		head + keyLine("alice owner -1", aliceKey):          "line 2: the rate",
		head + keyLine("Public owner 5", aliceKey):          `line 2: the name "public"`,
		head + keyLine("a\x1b[0m owner 5", aliceKey):        "line 2: a name holds printable",
		head + keyLine("a\xff owner 5", aliceKey):           "line 2: a name holds printable",
		head + strings.Repeat("a", 65) + good:               "line 2: a name has 1 to 64",
		head + good + strings.Repeat("a", maxLineLength+10): "line 3: longer than",
	} {
		_, err := ParseKeys(strings.NewReader(text))
		if assert.ErrorContains(t, err, want) {
			assert.NotContains(t, err.Error(), "secret")
		}
	}
}

func TestACutLineIsNeverAKey(t *testing.T) {
	line := strings.TrimSpace(keyLine("alice owner 600", aliceKey))
	for n := 1; n < len(line); n++ {
		_, err := ParseKeys(strings.NewReader(formatLine + "\n" + line[:n]))
		assert.Error(t, err, line[:n])
	}
}

func FuzzKeyFile(f *testing.F) {
	f.Add(newFileHeader + formatLine + "\n" + keyLine("a b admin 0", "x") + keyLine("c owner default", "y"))
	f.Add("\ufeff" + formatLine + "\r\nadmin admin +5 " + strings.ToUpper(storedHash))
	f.Add(formatLine + "\nblog yourls 5 seed:" + storedHash + " a label")
	f.Fuzz(func(t *testing.T, text string) {
		keys, err := ParseKeys(strings.NewReader(text))
		if err != nil {
			require.Regexp(t, `^line \d+: [^\n]+$`, err.Error())
			return
		}
		for _, e := range keys.inOrder() {
			again, err := parseEntry(strings.Fields(e.String()))
			require.NoError(t, err)
			again.source, again.line = e.source, e.line
			require.Equal(t, e, again)
		}
	})
}
