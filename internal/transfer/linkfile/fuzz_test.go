package linkfile

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"example.com/urlshort/shortener"
)

// FuzzOpen holds for any bytes: a file is refused with a message, or each of its
// records has a line, and is either UTF-8 or a fault that can be shown.
func FuzzOpen(f *testing.F) {
	files, err := os.ReadDir("testdata")
	require.NoError(f, err)
	for _, file := range files {
		if !file.IsDir() {
			f.Add(sampleFile(f, file.Name()))
		}
	}
	f.Add("a,https://e.test/a,Some title,03/13/2025,5\n")
	f.Fuzz(func(t *testing.T, file string) {
		records, err := read(file)
		if err != nil {
			require.Less(t, len(err.Error()), 2000)
		}
		for _, r := range records {
			require.Positive(t, r.Line)
			if r.Err != nil {
				require.NotEmpty(t, shortener.ReasonOf(r.Err))
			}
			require.True(t, utf8.ValidString(r.Link.URL+r.Link.Title+r.Link.Owner+strings.Join(r.Link.Tags, "")))
		}
	})
}

// FuzzCSV checks that whatever encoding/csv reads, we split alike.
func FuzzCSV(f *testing.F) {
	f.Add("a,\"b\"\"\nc\",\n\nd")
	f.Fuzz(func(t *testing.T, file string) {
		theirs := csv.NewReader(strings.NewReader(file))
		theirs.FieldsPerRecord = -1
		rows, err := theirs.ReadAll()
		if err != nil || strings.Contains(file, "\r") || len(file) > maxColumns/2 {
			t.Skip()
		}
		rest := []byte(file)
		for _, want := range rows {
			rest = []byte(strings.TrimLeft(string(rest), "\n"))
			var l line
			require.True(t, l.split(rest, ',', true))
			require.Len(t, l.cells, len(want))
			for i, c := range l.cells {
				require.Equal(t, want[i], c.text)
			}
			rest = rest[l.size:]
		}
	})
}

// FuzzJSON checks that whatever encoding/json reads, we read to its end, and strings alike.
func FuzzJSON(f *testing.F) {
	f.Add(`{"a":[1.5e3,true,null,{"b":"\u00e9"}]}`)
	f.Add(`"\\\/\n"`)
	f.Fuzz(func(t *testing.T, file string) {
		j := jsonReader{text: bufio.NewReaderSize(strings.NewReader(file), len(file)+16)}
		c, err := j.value()
		if !json.Valid([]byte(file)) || !utf8.ValidString(file) || len(file) > maxDepth {
			return
		}
		require.NoError(t, err)
		require.Equal(t, endOfText, j.peek())
		if want := ""; json.Unmarshal([]byte(file), &want) == nil {
			require.Equal(t, want, c.text)
		}
	})
}

// FuzzValues checks that a date or count, once read, can be written and read again.
func FuzzValues(f *testing.F) {
	for _, seed := range []string{"Jan 31, 2025 3:04:05 PM GMT+1", "31.01.25", "45688.5", "1,204.0", "2025-01-31T14:04:05Z"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if date, ok := parseDate(text, time.UTC, MonthFirst); ok {
			again, ok := parseDate(date.Format(time.RFC3339), time.UTC, DayFirst)
			require.True(t, ok)
			require.True(t, date.Equal(again))
			if other, ok := parseDate(text, time.UTC, DayFirst); !ok || !other.Equal(date) {
				require.True(t, mayDependOnOrder(text), "the survey would pass over it")
			}
		}
		if n, ok := parseCount(text); ok && !strings.ContainsAny(text, "eE") {
			require.Contains(t, strings.Join(strings.FieldsFunc(text, isNotDigit), ""), strconv.FormatUint(n, 10))
		}
	})
}
