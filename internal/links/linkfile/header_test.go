package linkfile

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestEveryLineIsAccountedForAndABadRowChangesNoOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := func(label string, values ...string) string { return rapid.SampledFrom(values).Draw(t, label) }
		separator, order := pick("separator", ",", ";", "\t", "|"), rapid.Permutation([]int{0, 1, 2, 3}).Draw(t, "order")
		line := func(cells ...string) string {
			return strings.Join([]string{cells[order[0]], cells[order[1]], cells[order[2]], cells[order[3]]}, separator)
		}
		var lines []string
		for range rapid.IntRange(0, 3).Draw(t, "titles") {
			lines = append(lines, pick("title", "Links", "", "Owner:"+separator+"Ann"+separator+"Sales:", "Spring links"+strings.Repeat(separator, 3), "# from https://e.test/x", "Exported"+separator+"2025-01-01"))
		}
		codes := pick("codes", "Code", "Flyer", "Ref. no.")
		lines = append(lines, line(codes, pick("targets", "URL", "Where it goes", "Website", "Ziel"), pick("third", "Shown on", "", "Campaign/Channel"), "State"))
		headerLine := len(lines)

		good, rows := map[int]bool{}, 0
		for i, isGood := range append(rapid.SliceOfN(rapid.Bool(), 0, 8).Draw(t, "good"), true) {
			code, target, note := fmt.Sprint("c", i), fmt.Sprint("https://e.test/", i), pick("note", "Website", "Email", "", "Link")
			if !isGood {
				target = pick("target", "", "TBD", "Website", "e.test/x", "#N/A", `"open`, "see"+separator+"above")
			}
			lines = append(lines, line(code, target, note, "Active"))
			good[len(lines)] = isGood
			rows++
		}

		opts := options()
		opts.Columns = map[string]string{"code": codes}
		file := strings.Join(lines, "\n")
		f, err := Read(strings.NewReader(file), opts)
		require.NoError(t, err, file)
		require.Equal(t, headerLine, f.Summary().HeaderLine, file)
		require.Equal(t, countOf(lines, isFilled), 1+rows+f.Summary().LeftOut, file)
		records := slices.Collect(f.Records())
		require.Len(t, records, rows, file)
		for i, r := range records {
			require.Equal(t, headerLine+1+i, r.Line, file)
			require.Equal(t, good[r.Line], r.Err == nil && r.Link.Code == fmt.Sprint("c", i) && r.Link.URL == fmt.Sprint("https://e.test/", i), file)
		}
	})
}

func TestTheHeaderCanBeChosen(t *testing.T) {
	open := func(line int, file string) (*File, error) {
		opts := options()
		opts.HeaderLine = &line
		return Read(strings.NewReader(expand(file)), opts)
	}
	f, err := open(3, "Source;@x\nMade;by Ann\nKürzel;Ziel\na;@a\n")
	require.NoError(t, err)
	assert.Equal(t, []string{"Kürzel", "Ziel"}, f.Summary().Headings)
	assert.Equal(t, 1, f.Summary().LeftOut)
	assert.ErrorContains(t, slices.Collect(f.Records())[0].Err, "above the header")

	f, err = open(0, "tea,TBD\njam,@a\n")
	require.NoError(t, err)
	assert.Equal(t, 2, f.Links())

	records, err := read(expand("col1,col2\nq1,@a\n"))
	require.NoError(t, err)
	assert.ErrorContains(t, records[0].Err, "headerLine=1")

	_, err = open(9, "url\n@a\n")
	assert.ErrorContains(t, err, "headerLine")
}

func TestHeadingsAreOfferedWhenNoAddressHasItsScheme(t *testing.T) {
	f, err := Read(strings.NewReader("Links\nFlyer;Goes to\na;e.test/a\nb;e.test/b\n"), options())
	require.ErrorContains(t, err, "no URL column")
	assert.Equal(t, []string{"Flyer", "Goes to"}, f.Summary().Headings)
}
