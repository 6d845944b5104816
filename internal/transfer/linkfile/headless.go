package linkfile

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"example.com/urlshort/validate"
)

// Without a header, only the values can say what a column is. This file takes
// them at their word where there is one reading, and else asks for a header.

const addHeader = `add a first line that names the columns, such as "url,code,title,hits", or "url" alone for a list of URLs`

func detectHeadless(samples []sample, list sample, now time.Time) (*table, error) {
	best, found := list, 0
	for _, s := range samples {
		rows := slices.DeleteFunc(slices.Clone(s.lines), func(l line) bool { return !slices.ContainsFunc(l.cells, cell.isURL) })
		isTable, err := separates(s.separator, rows)
		if err != nil {
			return nil, err
		}
		if isTable && len(rows) > found {
			best, found = sample{s.separator, rows}, len(rows)
		}
	}
	if found > 0 {
		return best.guessColumns(now)
	}

	urls := slices.DeleteFunc(columnOf(list.lines, 0), func(v string) bool { return !isURL(v) })
	switch {
	case len(urls) == 0:
		return nil, errors.New(`the file has no URL column: no header names one, and no cell starts with http:// or https://; call the column of long URLs "url"`)
	case len(urls) > 1 && all(urls, func(v string) bool { return strings.Contains(v, " ") }):
		return nil, errors.New("every URL is followed by a space and more text; separate columns by commas or tabs, and " + addHeader)
	}
	t := &table{separator: noSeparator, layout: emptyLayout(), width: 1}
	t.layout[fieldTarget] = 0
	return t, nil
}

// separates reports whether separator divides these rows, which each have a URL,
// into columns. Commas, semicolons and bars may as well be part of a URL.
func separates(separator byte, rows []line) (bool, error) {
	var split, sure, likely, wordy int
	for _, l := range rows {
		if len(l.cells) == 1 {
			continue
		}
		split++
		first, second := l.cells[0], l.cells[1]
		word := isCode(second.text) && unicode.IsLetter([]rune(strings.Trim(second.text, "/"))[0])
		switch {
		case separator == '\t' || !first.isURL() || first.exact || second.exact || strings.Contains(second.text, " "):
			sure++
		case second.text == "" || !strings.ContainsAny(first.text, "?#@") && (word || second.isURL() || isCount(second.text) || isDate(second.text)):
			likely++
		case word:
			wordy++
		}
	}
	switch {
	case sure*2 > len(rows), split == len(rows) && sure+likely > 0:
		return true, nil
	case (sure+likely)*2 > len(rows), wordy == len(rows) && wordy > 1:
		return false, fmt.Errorf("the file has no header, and %q may separate columns or be part of the URLs; %s", separator, addHeader)
	}
	return false, nil
}

func (s sample) guessColumns(now time.Time) (*table, error) {
	urls := urlColumns(s.lines)
	target := slices.Index(urls, slices.Max(urls))
	t := &table{separator: s.separator, layout: emptyLayout(), width: s.usualWidth()}
	t.layout[fieldTarget] = target
	rows := slices.DeleteFunc(s.lines, func(l line) bool { return len(l.cells) > t.width })

	for column := range t.width {
		values := columnOf(rows, column)
		if len(values) == 0 {
			t.unseen = append(t.unseen, column)
		}
		if column == target || len(values) == 0 || all(values, isIP) {
			continue
		}
		f, ok := guessField(values, now)
		hasCode := t.layout[fieldCode] != absent || t.layout[fieldShortURL] != absent
		switch {
		case f == fieldHits && column < target && !hasCode: // codes, counts or row numbers
			ok = false
		case f == fieldCode && hasCode && t.layout[fieldCode] < target && target < column: // as in YOURLS's table
			f = fieldTitle
		}
		if !ok || t.layout[f] != absent {
			return nil, fmt.Errorf("the file has no header, and nothing tells what column %d (%s) holds; %s", column+1, quote(values[0]), addHeader)
		}
		t.layout[f] = column
	}
	return t, nil
}

// usualWidth returns the commonest number of cells; of two as common, the larger.
func (s sample) usualWidth() (width int) {
	counts := map[int]int{}
	for _, l := range s.lines {
		n := len(l.cells)
		if counts[n]++; counts[n] > counts[width] || counts[n] == counts[width] && n > width {
			width = n
		}
	}
	return width
}

// guessField says what a column of these values is, or false if it may be several things.
func guessField(values []string, now time.Time) (field, bool) {
	distinct := len(slices.Compact(slices.Sorted(slices.Values(values))))
	switch {
	case most(values, isURL):
		return fieldShortURL, false // or it is the target
	case most(values, func(v string) bool { _, ok := cutHost(v); return ok }):
		return fieldShortURL, true
	case all(values, isCount):
		return fieldHits, true
	case most(values, isDate):
		return fieldCreated, all(values, func(v string) bool { // a later one may be an expiry
			t, _ := parseDate(norm.NFKC.String(v), time.UTC, DayFirst)
			return t.Before(now.Add(24 * time.Hour))
		})
	case share(values, isCode) >= 0.9: // a few may be bad
		return fieldCode, distinct*2 > len(values) // else they are kinds, and not names
	case share(values, isCode) >= 0.5: // codes, or short titles
		return fieldCode, false
	}
	return fieldTitle, true
}

func isWord(s string) bool  { _, err := validate.Alias(s); return err == nil }
func isCode(s string) bool  { return isWord(strings.Trim(s, "/")) }
func isIP(s string) bool    { _, err := netip.ParseAddr(s); return err == nil }
func isCount(s string) bool { _, ok := parseCount(norm.NFKC.String(s)); return ok }

func isDate(s string) bool {
	s = norm.NFKC.String(s)
	_, asDayFirst := parseDate(s, time.UTC, DayFirst)
	_, asMonthFirst := parseDate(s, time.UTC, MonthFirst)
	return !isCount(s) && (asDayFirst || asMonthFirst)
}

func all(values []string, is func(string) bool) bool  { return share(values, is) == 1 }
func most(values []string, is func(string) bool) bool { return share(values, is) > 0.5 }

func share(values []string, is func(string) bool) float64 {
	n := 0
	for _, v := range values {
		if is(v) {
			n++
		}
	}
	return float64(n) / float64(len(values))
}
