package linkfile

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"example.com/urlshort/shortener"
)

const addHeader = `add a first line that names the columns, such as "url,code,title,hits", or "url" alone for a list of URLs`

// A top is what the first rows of a sheet show.
type top struct {
	header row   // its line is 0 if there is none
	known  bool  // the header has a known heading for the URLs
	doubt  int   // without a header, the line that would be one if it were not like a link's row
	links  []row // those that hold a URL
	width  int   // the usual number of cells in them
}

// topOf finds the header above the first row that holds a URL. It is the first line that has
// a known heading over a column of URLs, or else the first that has words over most columns.
func (f *File) topOf(rows iter.Seq[row]) (t top) {
	var above []row
	cells := 0
	for r := range rows {
		switch {
		case f.opts.HeaderLine != nil && r.line <= *f.opts.HeaderLine:
			above = []row{r}
		case r.err != nil || !slices.ContainsFunc(r.cells, isFilled):
		case slices.ContainsFunc(r.cells, isURL) && !strings.HasPrefix(r.cells[0], "# "):
			t.links = append(t.links, r)
			cells += len(r.cells)
		case len(t.links) == 0:
			above = append(above, r)
			cells += len(r.cells)
		}
		if len(above)+len(t.links) == sampleValues || cells > 2*maxColumns {
			break
		}
	}
	body := t.links
	if len(body) == 0 {
		body = above
	}
	if len(body) == 0 {
		return t
	}
	body = slices.SortedFunc(slices.Values(body), func(a, b row) int { return len(a.cells) - len(b.cells) })
	usual := body[len(body)/2]
	overURLs := func(r row, is func(string) bool) bool {
		for i, cell := range r.cells {
			if is(cell) && (len(t.links) == 0 || slices.ContainsFunc(t.links, func(link row) bool { return isURL(link.at(i)) })) {
				return true
			}
		}
		return false
	}
	named := func(r row) bool {
		return overURLs(r, f.namesURLs) && (countOf(r.cells, isFilled) > 1 || countOf(usual.cells, isFilled) == 1 && len(r.cells) >= len(usual.cells))
	}
	worded := func(r row) bool {
		words := countOf(r.cells, isHeading)
		return overURLs(r, isHeading) && !isRemark(r.cells[0]) && words > 1 && (2*words > countOf(usual.cells, isFilled) || countOf(r.cells, f.means) > 1)
	}
	i := slices.IndexFunc(above, named)
	t.known = i >= 0
	if i < 0 {
		i = slices.IndexFunc(above, func(r row) bool { return worded(r) && !f.isLike(r, t.links) })
	}
	if f.opts.HeaderLine != nil {
		i = slices.IndexFunc(above, func(r row) bool { return r.line == *f.opts.HeaderLine })
	} else if first := slices.IndexFunc(above, worded); i < 0 && first >= 0 {
		t.doubt = above[first].line
	}
	if i >= 0 {
		t.header, usual = above[i], body[(len(body)-1)/2]
	}
	if i > 0 {
		t.header.inheritGuards(above[i-1])
	}
	t.width = len(usual.cells)
	return t
}

// isLike reports whether a line is a link's row that lacks its URL, as "a,soon" above "b,https://…" is.
// It has no known heading, and its first other cell is a code that cannot be a word.
func (f *File) isLike(r row, links []row) bool {
	if slices.ContainsFunc(r.cells, f.means) || slices.ContainsFunc(r.cells, mayHeadGuards) {
		return false
	}
	return slices.ContainsFunc(links, func(link row) bool {
		i := max(slices.IndexFunc(link.cells, func(cell string) bool { return !isURL(cell) }), 0)
		code, below := r.at(i), link.at(i)
		return plainCode.MatchString(code) && strings.ContainsFunc(code, unicode.IsDigit) == strings.ContainsFunc(below, unicode.IsDigit)
	})
}

// inheritGuards fills a header's blanks with the headings above them that speak of
// secrets. A cell that is merged over two rows is saved in the upper one.
func (r *row) inheritGuards(upper row) {
	for i, heading := range upper.cells {
		if i > 0 && !isFilled(r.at(i)) && speaksOfSecrets(heading) {
			r.cells = append(r.cells, make([]string, max(i+1-len(r.cells), 0))...)
			r.cells[i] = heading
		}
	}
}

// namesURLs reports whether a heading is that of long or short URLs. "Website" is as often a cell's value.
func (f *File) namesURLs(heading string) bool {
	name := columnName(heading)
	return isNameOf("longUrl", name) && name != "website" || isNameOf("shortUrl", name) || !isCount(heading) && heading != "" && heading == f.opts.Columns["longUrl"]
}

var (
	address     = regexp.MustCompile(`^/|://|^\S+\.\pL{2,}(/|$)`)
	secondURL   = regexp.MustCompile(`(?i)\shttps?://`)
	secondCell  = regexp.MustCompile(`(?i)\s|^[^?#]*[;,|]https?://`)
	placeholder = regexp.MustCompile(`^(tb[acd]|to ?do|\?+|)$`)
	plainCode   = regexp.MustCompile(`^(/\S+|\p{Ll}|(\p{Ll}\S*)?\d\S*)$`) // as /tea, a and q1 are
	formulaFail = regexp.MustCompile(`^#(N/A|NAME\?|[A-Z/0]+!)?$`)
)

// isHeading reports whether a cell may be one. "Owner:" is the label of a line above the table.
func isHeading(s string) bool {
	return !placeholder.MatchString(plainValue(s)) && !strings.HasSuffix(s, ":") && !isCount(s) && !isDate(s) && !address.MatchString(s)
}

// isRemark reports whether a line or a first cell begins a comment. "#N/A" is a formula's, and "#" a heading.
func isRemark(s string) bool {
	s = trim(s)
	return strings.HasPrefix(s, "#") && !formulaFail.MatchString(s)
}

// loadSheet adds the rows below the header, and leaves out the titles above it.
func (f *File) loadSheet(t top, rows iter.Seq[row]) error {
	f.headerLine = t.header.line
	if f.opts.HeaderLine != nil && *f.opts.HeaderLine != f.headerLine {
		return shortener.Errorf(shortener.InvalidField, "headerLine", "headerLine is %d, and no row begins in that line near the top of the file.", *f.opts.HeaderLine)
	}
	f.unnamed = !slices.ContainsFunc(t.header.cells, f.means)
	width := max(len(t.header.cells), t.width)
	for _, heading := range t.header.cells {
		f.addColumn(heading)
	}
	for r := range rows {
		hasURL, filled := slices.ContainsFunc(r.cells, isURL), countOf(r.cells, isFilled)
		switch first := r.at(0); {
		case r.line == f.headerLine, r.err == nil && (filled == 0 || first == "\x1A"):
			continue
		case r.line < f.headerLine && (!hasURL || isRemark(first)),
			!hasURL && filled == 1 && (first == "#" || strings.HasPrefix(first, "```") || r.line == 1 && strings.HasPrefix(first, "sep=")),
			!hasURL && f.headerLine != 0 && slices.EqualFunc(r.cells, t.header.cells, sameName): // two exports were joined
			f.leftOut++
			continue
		case r.line < f.headerLine:
			r.fail(malformed, "This row is above the header, in line %d. Move it below, if it is a link.", f.headerLine)
		case r.line == t.doubt:
			r.fail(malformed, "This row has no URL, and was not taken for the header since it has a code like those below. If it is the header, %s%d.", f.say("add headerLine=", "set the header's line to "), r.line)
		case f.format == "csv" && (len(r.cells) > width || f.headerLine != 0 && filled > countOf(r.cells[:min(len(r.cells), len(f.columns))], isFilled)):
			r.fail(malformed, "This row has %d cells, which is more than the table has columns. Put quotes around a cell that holds the separator.", len(r.cells))
		case f.format == "list" && hasURL && hasSecondCell(first, f.headerLine != 0):
			r.fail(malformed, "This line has more than one URL, or a space, or a second cell that the other lines lack. Give each URL a line of its own, or give the file a header.")
		}
		for r.err == nil && len(f.columns) < len(r.cells) && (f.format != "csv" || f.headerLine == 0) {
			f.addColumn("")
		}
		if err := f.add(r); err != nil {
			return err
		}
	}
	return nil
}

// hasSecondCell reports whether a line of a list is more than a URL. Under a header, any separator is part of one.
func hasSecondCell(url string, hasHeader bool) bool {
	if strings.Count(url, ":") == 1 && !strings.ContainsAny(url, " \t") {
		return false // as nearly every line is
	}
	return secondURL.MatchString(url) || !hasHeader && secondCell.MatchString(url)
}
