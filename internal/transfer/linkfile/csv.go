package linkfile

import (
	"bufio"
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// This file splits a table into cells. encoding/csv would not do: it knows no
// lone CR, rewrites line ends inside quotes, has no bound on a row, and loses
// the rest of the file to one quote that is never closed.

const (
	// noSeparator makes each line one cell. It is a line end, and so never met inside one.
	noSeparator = '\n'
	// maxColumns is the most that a spreadsheet has.
	maxColumns = 16384
	// maxRereads bounds the rows that run on into later lines before they prove
	// broken. Those lines are read again, which must not take quadratic time.
	maxRereads = 100
)

const (
	faultQuote   = "This row has a quote that is not closed, or text after one that is. Write a quote inside a quoted cell twice."
	faultColumns = "This row has more cells than a spreadsheet can hold."
	faultLength  = "This line is longer than 1 MiB."
)

// A line is a row of a table, before its cells have a meaning.
type line struct {
	number int
	cells  []cell
	fault  string // why it has no cells

	size   int  // in bytes, with its line end
	breaks int  // line ends inside its cells
	reread bool // it proved broken only in a later line
}

// split reads the row that data starts with. It reports false if that may go
// on beyond data, which it cannot if data is final. A broken row is taken to
// end with its first line.
func (l *line) split(data []byte, separator byte, final bool) bool {
	*l = line{number: l.number, cells: l.cells[:0]}
	for at := 0; ; at++ {
		c, size, ok := splitCell(data[at:], separator)
		at += size
		// The last byte may be half of a CRLF, or of a doubled quote.
		if at >= len(data)-1 && !final {
			return false
		}
		if !ok || len(l.cells) == maxColumns {
			first, rest := cutLine(data)
			if len(rest) == 0 && !final {
				return false
			}
			l.cells, l.fault, l.size, l.breaks, l.reread = l.cells[:0], faultQuote, len(data)-len(rest), 0, at > len(first)
			if ok {
				l.fault = faultColumns
			}
			return true
		}
		if c.exact {
			l.breaks += strings.Count(c.text, "\n") + strings.Count(c.text, "\r") - strings.Count(c.text, "\r\n")
		}
		l.cells = append(l.cells, c)
		if end := lineEnd(data[at:]); end > 0 || at == len(data) {
			l.size = at + end
			return true
		}
	}
}

// splitCell returns the cell that data starts with, and how far it read.
func splitCell(data []byte, separator byte) (c cell, size int, ok bool) {
	ends := func(b byte) bool { return b == separator || b == '\n' || b == '\r' }
	skipSpaces := func(at int) int {
		for at < len(data) && (data[at] == ' ' || data[at] == '\t') && !ends(data[at]) {
			at++
		}
		return at
	}
	plain := skipOrdinary(data, separator, separator)
	for plain < len(data) && !ends(data[plain]) {
		plain++
	}
	open := skipSpaces(0)
	if open == len(data) || data[open] != '"' {
		return cell{text: string(data[:plain])}, plain, true
	}
	for at := open + 1; ; at++ {
		n := bytes.IndexByte(data[at:], '"')
		if n < 0 {
			return cell{}, len(data), false
		}
		if at += n + 1; at < len(data) && data[at] == '"' {
			continue
		}
		switch end := skipSpaces(at); {
		case end == len(data) || ends(data[end]):
			return cell{text: strings.ReplaceAll(string(data[open+1:at-1]), `""`, `"`), exact: true}, end, true
		case at < plain: // `"Hello" world`, from a program that quotes nothing
			return cell{text: string(data[:plain])}, plain, true
		default:
			return cell{}, end, false
		}
	}
}

// blank reports whether the line says nothing: it is empty, or one of the marks
// that a file picks up in passing through Excel, DOS or a chat.
func (l *line) blank() bool {
	for i, c := range l.cells {
		text := trim(c.text)
		mark := strings.HasPrefix(text, "```") || strings.HasPrefix(text, "sep=") && l.number == 1 || text == "\x1A"
		if text != "" && (i > 0 || !mark) {
			return false
		}
	}
	return l.fault == ""
}

// eachLine calls each for every line of text that is not blank.
func eachLine(text *bufio.Reader, separator byte, each func(*line) error) error {
	rereads := 0
	for l := (line{number: 1}); ; l.number += 1 + l.breaks {
		data, _ := text.Peek(text.Buffered())
		if !l.split(data, separator, false) {
			data, err := text.Peek(text.Size())
			if len(data) == 0 {
				return nil
			}
			l.split(data, separator, true)
			if err == nil && l.size == len(data) {
				skipLine(text)
				l = line{number: l.number, fault: faultLength}
			}
		}
		_, _ = text.Discard(l.size)
		if l.reread {
			if rereads++; rereads > maxRereads {
				return fmt.Errorf("line %d and %d before it have quotes that do not pair up; save the file again as CSV from a spreadsheet", l.number, maxRereads)
			}
		}
		if !l.blank() {
			if err := each(&l); err != nil {
				return err
			}
		}
	}
}

// skipLine reads to the start of the next line.
func skipLine(text *bufio.Reader) {
	for {
		next, _ := text.Peek(2)
		if end := lineEnd(next); end > 0 || len(next) == 0 {
			_, _ = text.Discard(end)
			return
		}
		_, _ = text.Discard(1)
	}
}

// A table is how the lines of one file are read.
type table struct {
	separator byte
	layout    layout
	width     int      // the cells that a row may have
	header    int      // its line, or 0
	names     []string // of the header's columns
	unseen    []int    // without a header, the columns that the sample had empty
}

func (t *table) scan(text *bufio.Reader, each func(*row) error) error {
	var r row
	target := t.layout[fieldTarget]
	template := t.header != 0 && t.names[target] == templateColumn
	return eachLine(text, t.separator, func(l *line) error {
		for i := range l.cells {
			l.cells[i].text = unguard(l.cells[i].text)
		}
		t.layout.fill(&r, l.number, l.cells, template)
		switch {
		case l.number <= t.header && !slices.ContainsFunc(l.cells, cell.isURL):
			return nil
		case l.number < t.header:
			r = row{line: l.number, err: rowError(malformed, "This row is above the header, in line %d. Move it below, if it is a link.", t.header)}
		case l.fault != "":
			r.err = rowError(malformed, "%s", l.fault)
		case !r.cells[fieldTarget].isURL() && t.isAside(l):
			return nil
		case t.swallowsRows(l):
			r = row{line: l.number, err: rowError(malformed, "A quote joins lines %d to %d into one row, though they look like rows of their own. Remove the stray quotes, and send those lines again.",
				l.number, l.number+l.breaks)}
		case len(l.cells) > t.width:
			r = row{line: l.number, err: rowError(malformed, "This row has %d cells, and the table has %d columns. Put quotes around a cell that holds %q.",
				len(l.cells), t.width, t.separator)}
		case slices.ContainsFunc(t.unseen, func(i int) bool { return i < len(l.cells) && trim(l.cells[i].text) != "" }):
			r.err = rowError(malformed, "This row uses a column that the first rows leave empty, so nothing tells what it holds. Give the file a header.")
		case t.separator == noSeparator && slices.ContainsFunc(laterWords(l.cells[0].text), isURL):
			r.err = rowError(malformed, "This line has several URLs. Give each a line of its own.")
		case t.separator == noSeparator && t.header == 0 && r.cells[fieldTarget].isURL() && hasSecondCell(trim(l.cells[0].text)):
			r.err = rowError(malformed, "This line seems to have more than a URL, and the others do not; %s.", addHeader)
		}
		return each(&r)
	})
}

// swallowsRows reports whether a quoted cell begins in one row and ends in the
// same column of another. A program that quotes nothing writes that for the
// titles `"Best` and `TV 55"`. Our own files quote properly, and may hold any title.
func (t *table) swallowsRows(l *line) bool {
	if l.breaks == 0 || t.layout[fieldGenerated] != absent {
		return false
	}
	target, separator := t.layout[fieldTarget], string(t.separator)
	for column, c := range l.cells {
		start, end := strings.IndexAny(c.text, "\r\n"), strings.LastIndexAny(c.text, "\r\n")
		if start < 0 || strings.Count(c.text[:start], separator) != len(l.cells)-1-column || strings.Count(c.text[end+1:], separator) != column {
			continue
		}
		if target < column && isURL(strings.Split(c.text[end+1:], separator)[target]) ||
			column < target && target < len(l.cells) && isURL(strings.Split(c.text[:start], separator)[target-column]) {
			return true
		}
	}
	return false
}

// hasSecondCell reports whether a separator in a URL is followed by a space or,
// before any query, by another URL.
func hasSecondCell(url string) bool {
	if _, rest, _ := strings.Cut(url, ":"); !strings.Contains(rest, ":") && !strings.Contains(rest, " ") {
		return false // as nearly every line of a list does
	}
	path := len(url)
	if i := strings.IndexAny(url, "?#"); i >= 0 {
		path = i
	}
	for i := range len(url) - 1 {
		if strings.IndexByte(separators, url[i]) >= 0 && (url[i+1] == ' ' || i < path && hasScheme(url[i+1:])) {
			return true
		}
	}
	return false
}

// laterWords returns the words of text after the first.
func laterWords(text string) []string {
	_, rest, _ := strings.Cut(trim(text), " ")
	return strings.Fields(rest)
}

// isAside reports whether a line is a comment in a list, or the header again,
// as where two exports were joined.
func (t *table) isAside(l *line) bool {
	if t.separator == noSeparator && strings.HasPrefix(l.cells[0].text, "#") {
		return true
	}
	return t.header != 0 && slices.Equal(l.names(), t.names)
}

// names returns the line read as a header.
func (l *line) names() []string {
	names := make([]string, len(l.cells))
	for i, c := range l.cells {
		names[i] = columnName(c.text)
	}
	return names
}
