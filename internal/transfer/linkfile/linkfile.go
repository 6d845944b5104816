// Package linkfile reads links from the files that shorteners export and that
// people keep in spreadsheets, and writes the two formats of our own.
//
// There is no parser for each product. A table and a JSON document both come
// down to rows of named cells, and one table of names says what each cell is:
//
//	bytes ─ encoding.go ─┬─ csv.go, header.go, headless.go ─┬─ columns.go ─ row.go ─→ Record
//	                     └─ json.go, jsonscan.go ───────────┘
//
// A file is read twice. Open surveys it, so that whatever is wrong or ambiguous
// about the whole is known before one link is used; Records then yields the
// links. Neither pass holds more than one row.
package linkfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"iter"
	"time"
	"unicode/utf8"

	"example.com/urlshort/shortener"
)

const (
	// maxRow bounds a row of a table, and a string or list in JSON. It is far
	// above any link, so that validation gets to say what is too long.
	maxRow = 1 << 20
	// headSize is how much of a file decides its format and its columns.
	headSize = 256 << 10
)

// Options say what a file cannot say for itself.
type Options struct {
	Zone  *time.Location // of times that name none; nil is UTC
	Order DateOrder      // of dates such as 03/04/2025; if zero, the file must tell
	Now   time.Time      // without a header, tells a date of creation from an expiry
}

// A Record is one link of a file, or the reason why a row gave none. The link
// has been read but not validated. One without a code needs a generated key.
type Record struct {
	Line  int // the file's line, or the item's number in a JSON document
	Link  shortener.Link
	Err   error // a *shortener.Error
	Extra bool  // a further code of the row before
}

// A File is a file whose format is known, and which can be read to its end.
type File struct {
	data *Buffer
	scan scanner
	dialect
}

// A scanner calls each for every row of a text, until each returns an error.
// The row is valid for that call alone.
type scanner func(text *bufio.Reader, each func(*row) error) error

// Open detects the format of data and surveys all of it. The text of an error
// is fit to show: it names the cause and the remedy.
func Open(data *Buffer, opts Options) (*File, error) {
	if opts.Zone == nil {
		opts.Zone = time.UTC
	}
	text := decodedText(data.reader(false), data.Len())
	head, err := text.Peek(min(headSize, text.Size()))
	f := &File{data: data}
	if f.scan, err = detect(head, err != nil, opts.Now); err != nil {
		return nil, err
	}
	s := survey{zone: opts.Zone}
	if err := f.scan(text, s.add); err != nil {
		return nil, err
	}
	if f.dialect, err = s.conclude(opts); err != nil {
		return nil, err
	}
	return f, nil
}

// Records yields the file's links in order. It frees the buffer as it goes, and
// so can be used once.
func (f *File) Records() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		stop := errors.New("stopped")
		// The survey has met every other error that this scan could.
		_ = f.scan(decodedText(f.data.reader(true), f.data.Len()), func(r *row) error {
			if !f.records(r, yield) {
				return stop
			}
			return nil
		})
	}
}

// detect chooses a scanner by the head of a file, which may be the whole of it.
func detect(head []byte, whole bool, now time.Time) (scanner, error) {
	if err := refuseOtherFormats(head); err != nil {
		return nil, err
	}
	start := bytes.TrimSpace(head)
	switch first, rest := cutLine(start); {
	case len(start) == 0 && whole:
		return nil, errors.New("the file is empty; send it as the request's body, as curl --data-binary @FILE does")
	case startsJSON(start):
		return jsonScanner(isJSONLines(start)), nil
	case startsJSON(bytes.TrimSpace(rest)) && !isURL(string(first)):
		return nil, fmt.Errorf("the file has %s before its JSON; remove what is not JSON, such as comments and code fences", quote(string(first)))
	}
	t, err := detectTable(head, whole, now)
	if err != nil {
		return nil, err
	}
	return t.scan, nil
}

// cutLine splits text after its first line.
func cutLine(text []byte) (line, rest []byte) {
	if i := bytes.IndexAny(text, "\r\n"); i >= 0 {
		return text[:i], text[i+lineEnd(text[i:]):]
	}
	return text, nil
}

// lineEnd returns the length of the line end that text starts with, if any.
func lineEnd(text []byte) int {
	switch {
	case bytes.HasPrefix(text, []byte("\r\n")):
		return 2
	case len(text) > 0 && (text[0] == '\r' || text[0] == '\n'):
		return 1
	}
	return 0
}

// quote makes a piece of a file fit for a message.
func quote(s string) string {
	const maxRunes = 40 // enough to recognise it by
	if utf8.RuneCountInString(s) > maxRunes {
		return fmt.Sprintf("%.*q…", maxRunes, s)
	}
	return fmt.Sprintf("%q", s)
}

// rowError is the reason why one row gives no link.
func rowError(reason shortener.Reason, format string, args ...any) error {
	return &shortener.Error{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// malformed is the reason of a row that cannot be split into cells.
const malformed shortener.Reason = "invalid_body"
