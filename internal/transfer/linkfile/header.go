package linkfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// sampleLines is how many lines decide what the columns hold.
const sampleLines = 500

// separators are tried in this order, the least likely to be part of a URL first.
const separators = "\t;,|"

// A sample is the first lines of a file, split at one separator.
type sample struct {
	separator byte
	lines     []line
}

// detectTable finds a table's separator and what its columns mean.
func detectTable(head []byte, whole bool, now time.Time) (*table, error) {
	if lostLineEnds(head) {
		return nil, errors.New("the file's lines have run together, as curl -d @FILE makes them; send it with curl --data-binary @FILE")
	}
	if end := bytes.LastIndexAny(head, "\r\n"); !whole && end >= 0 {
		head = head[:end]
	}
	var samples []sample
	for _, separator := range []byte(separators) {
		samples = append(samples, sampleOf(head, separator))
	}
	list := sampleOf(head, noSeparator)

	var best header
	for _, s := range append([]sample{list}, samples...) {
		if h := s.findHeader(); h.beats(best) {
			best = h
		}
	}
	if best.names == nil {
		return detectHeadless(samples, list, now)
	}
	// "URL" alone says that a comma is part of one. "Links" may be just a title.
	if best.separator == noSeparator && !strings.HasSuffix(best.names[0], "url") {
		if t, err := detectHeadless(samples, list, now); err == nil && t.separator != noSeparator {
			return t, nil
		}
	}
	return best.table()
}

// One URL may hold another, but after "=" or, as in a web archive, after one "/".
var (
	gluedURLs   = regexp.MustCompile(`(?i)^https?://\S*([a-z0-9]|/https?://\S*/)https?://`)
	gluedHeader = regexp.MustCompile(`(?i)^[^:]*(url|link|target)[^:]*https?://`)
)

// lostLineEnds reports whether a file is one line that was meant to be several.
func lostLineEnds(file []byte) bool {
	if bytes.ContainsAny(file, "\r\n") {
		return false
	}
	before, _, _ := bytes.Cut(file, []byte("://"))
	cells := bytes.FieldsFunc(before, func(r rune) bool { return strings.ContainsRune(separators, r) })
	oneRow := len(cells) == 2 && isURL(string(cells[1])+"://") // "my-link,https://…"
	return gluedURLs.Match(file) || gluedHeader.Match(file) && !oneRow
}

func sampleOf(head []byte, separator byte) sample {
	s := sample{separator: separator}
	// An error only ends the sample. The survey meets it again, if it matters.
	_ = eachLine(bufio.NewReaderSize(bytes.NewReader(head), len(head)+1), separator, func(l *line) error {
		kept := *l
		kept.cells = slices.Clone(l.cells)
		for i := range kept.cells {
			kept.cells[i].text, _ = toUTF8(kept.cells[i].text)
		}
		if s.lines = append(s.lines, kept); len(s.lines) == sampleLines {
			return errors.New("the sample is full")
		}
		return nil
	})
	return s
}

// urlColumns counts, for each column, the lines that have a URL in it.
func urlColumns(lines []line) (counts []int) {
	for _, l := range lines {
		for i, c := range l.cells {
			if i == len(counts) {
				counts = append(counts, 0)
			}
			if c.isURL() {
				counts[i]++
			}
		}
	}
	return counts
}

// A header is a line that may be the one that names the columns.
type header struct {
	separator byte
	line      line
	names     []string
	known     int
	late      bool // a URL stands above it
	below     []line
}

// findHeader returns the line with the most known names: a title, details of
// the export or a row of group names may stand above it.
func (s sample) findHeader() (best header) {
	late := false
	for i, l := range s.lines {
		if slices.ContainsFunc(l.cells, func(c cell) bool { return strings.Contains(c.text, "://") }) {
			late = true
			continue
		}
		h := header{separator: s.separator, line: l, names: l.names(), late: late, below: s.lines[i+1:]}
		// "URL," is a header of two columns, and not one name with a comma.
		if len(l.cells) == 1 && (s.separator != noSeparator || strings.ContainsAny(l.cells[0].text, separators)) {
			continue
		}
		if h.known = known(h.names); h.plausible() && h.beats(best) {
			best = h
		}
	}
	return best
}

// plausible tells a header from a title or a bad row that holds a known word.
func (h header) plausible() bool {
	if h.known != 1 {
		return h.known > 1
	}
	if h.late {
		return false
	}
	named := len(slices.DeleteFunc(slices.Clone(h.names), func(name string) bool { return name == "" }))
	target := bestColumn(fieldTarget, h.names, anyColumn)
	if h.separator == noSeparator { // "Links" above a table is a title
		return target != absent && (len(h.below) == 0 || !hasColumns(h.below[0]))
	}
	urls := urlColumns(h.below)
	return named > 1 || target != absent && (len(urls) <= target || urls[target] > 0)
}

// hasColumns reports whether a whole line is plainly more than a URL.
func hasColumns(l line) bool {
	if len(l.cells) == 0 {
		return true
	}
	text := trim(l.cells[0].text)
	return strings.Contains(text, "\t") || !isURL(text) && strings.ContainsAny(text, separators)
}

func (h header) beats(other header) bool {
	switch {
	case h.names == nil || other.names == nil:
		return h.names != nil
	case h.late != other.late:
		return other.late
	case h.known != other.known:
		return h.known > other.known
	}
	return !h.late && h.line.number > other.line.number
}

func (h header) table() (*table, error) {
	urls := append(urlColumns(h.below), make([]int, len(h.names))...)[:len(h.names)]
	target, err := h.target(urls)
	if err != nil {
		return nil, err
	}
	t := &table{separator: h.separator, layout: layoutOf(h.names, target), header: h.line.number, names: h.names, width: h.width()}
	for _, column := range t.layout {
		if column != absent && h.names[column] != "" && slices.Contains(h.names[column+1:], h.names[column]) {
			return nil, fmt.Errorf("the header in line %d has two columns named %s; rename or remove one", t.header, h.heading(column))
		}
	}
	return t, h.checkUnknownURLs(t.layout, urls)
}

// checkUnknownURLs refuses a table without codes if it seems to have both short
// and long URLs, one of them under a name that we do not know. It would else
// come in under new keys, perhaps with the old short links as its targets.
func (h header) checkUnknownURLs(l layout, urls []int) error {
	if l[fieldCode] != absent || l[fieldShortURL] != absent || l[fieldMoreCodes] != absent {
		return nil
	}
	target := l[fieldTarget]
	mayBeShort := slices.ContainsFunc(meanings[h.names[target]], func(m meaning) bool { return m.field == fieldShortURL })
	for i, n := range urls {
		if i == target || meanings[h.names[i]] != nil {
			continue
		}
		if areShortLinks(columnOf(h.below, i)) {
			return fmt.Errorf(`the column %s seems to hold short links; call it "shortUrl" to keep their codes, or remove it`, h.heading(i))
		}
		if n*2 > urls[target] && mayBeShort && areShortLinks(columnOf(h.below, target)) {
			return fmt.Errorf(`the columns %s and %s both hold URLs; call the one with the long URLs "longUrl"`, h.heading(target), h.heading(i))
		}
	}
	return nil
}

// areShortLinks reports whether values are several, and each a different word
// after one and the same host. A word with a dot is more likely a file.
func areShortLinks(values []string) bool {
	hosts, codes := map[string]bool{}, map[string]bool{}
	for _, v := range values {
		code, ok := cutHost(v)
		if !ok || !isWord(code) || strings.Contains(code, ".") {
			return false
		}
		hosts[v[:strings.LastIndex(v, code)]], codes[code] = true, true
	}
	return len(values) > 1 && len(hosts) == 1 && len(codes) == len(values)
}

// target chooses the column of targets: by its name or, failing that, because
// it alone holds URLs.
func (h header) target(urls []int) (int, error) {
	named := bestColumn(fieldTarget, h.names, anyColumn)
	// Beside "Destination", "Link" is the short link even if every destination is
	// bad. But "Target" may be an audience, and "Address" a street.
	if named != absent && urls[named] == 0 && h.holdsWords(named) {
		if other := bestColumn(fieldTarget, h.names, func(i int) bool { return urls[i] > 0 }); other != absent {
			return other, nil
		}
	}
	if named != absent {
		return named, nil
	}
	var candidates []int
	for i, n := range urls {
		if n > 0 && meanings[h.names[i]] == nil {
			candidates = append(candidates, i)
		}
	}
	switch len(candidates) {
	case 0:
		return absent, fmt.Errorf("the file has no URL column: the header in line %d names none; call the column of long URLs \"url\"", h.line.number)
	case 1:
		return candidates[0], nil
	}
	return absent, fmt.Errorf("the columns %s and %s both hold URLs; call the one with the long URLs \"url\"", h.heading(candidates[0]), h.heading(candidates[1]))
}

// holdsWords reports whether a column has text, and none that is like an address.
func (h header) holdsWords(column int) bool {
	values := columnOf(h.below, column)
	return len(values) > 0 && !slices.ContainsFunc(values, func(v string) bool { return strings.ContainsAny(v, "./:") })
}

// columnOf returns the cells of a column that are not empty.
func columnOf(lines []line, column int) (values []string) {
	for _, l := range lines {
		if column < len(l.cells) {
			if text := trim(unguard(l.cells[column].text)); text != "" {
				values = append(values, text)
			}
		}
	}
	return values
}

// width is the header's, unless every row has empty cells beyond that. An extra
// cell in only some rows means that a separator has shifted them.
func (h header) width() int {
	width := maxColumns
	for _, l := range h.below {
		if l.fault == "" {
			width = min(width, len(l.cells))
		}
	}
	if width == maxColumns || width <= len(h.names) {
		return len(h.names)
	}
	for column := len(h.names); column < width; column++ {
		if columnOf(h.below, column) != nil {
			return len(h.names)
		}
	}
	return width
}

func (h header) heading(column int) string { return quote(trim(h.line.cells[column].text)) }
