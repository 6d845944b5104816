package linkfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const byteOrderMark = "\uFEFF"

// decodedText returns a file of this size with UTF-16 and UTF-32 turned into
// UTF-8, and without its byte-order mark. The reader can Peek at maxRow bytes,
// or past the end. Windows-1252 is left to toUTF8: it shares its separators
// with UTF-8, and so a file that was pasted together from both can be read.
func decodedText(raw io.Reader, size int) *bufio.Reader {
	const slack = 16
	peeked := bufio.NewReaderSize(raw, slack)
	start, _ := peeked.Peek(4)
	raw = peeked
	if wide := wideEncoding(start); wide != nil {
		raw = wide.NewDecoder().Reader(raw)
	}
	text := bufio.NewReaderSize(raw, min(maxRow, 2*size+2*slack)) // UTF-16 grows by half at most
	for {
		if start, _ := text.Peek(len(byteOrderMark)); string(start) != byteOrderMark {
			return text
		}
		_, _ = text.Discard(len(byteOrderMark))
	}
}

// wideEncoding knows an encoding by its byte-order mark or, without one, by the
// zero bytes beside the first two characters.
func wideEncoding(start []byte) encoding.Encoding {
	if len(start) < 4 {
		return nil
	}
	switch s := string(start); {
	case s == "\xFF\xFE\x00\x00":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case s == "\x00\x00\xFE\xFF":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case s[:2] == "\xFF\xFE", s[0] != 0 && s[1] == 0 && s[3] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case s[:2] == "\xFE\xFF", s[0] == 0 && s[1] != 0 && s[2] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// toUTF8 returns s as it is if it is UTF-8, and else reads it as Windows-1252.
// Nearly any bytes are valid in that, so it reports false for those that no
// Western text has: they are damaged UTF-8, or Cyrillic, Greek or Asian text.
func toUTF8(s string) (string, bool) {
	if utf8.ValidString(s) {
		return s, true
	}
	const maxRun = 3 // of accented letters, as in Finnish "ääö"
	var text strings.Builder
	run := 0
	for i := range len(s) {
		r := charmap.Windows1252.DecodeByte(s[i])
		if r < utf8.RuneSelf {
			run = 0
		} else if !isTypographic(s[i]) {
			run++
		}
		_, size := utf8.DecodeRuneInString(s[i:])
		if size > 1 && strings.ContainsRune("ßÉéà", r) && isTypographic(s[i+1]) && isTypographic(s[i+size-1]) {
			size = 1 // the ends of „Gruß“ and « café » are UTF-8 by chance
		}
		unassigned := r == utf8.RuneError || 0x80 <= r && r < 0xA0
		if size > 1 || run > maxRun || unassigned || r == 'ƒ' { // the last leads katakana in Shift JIS
			return s, false
		}
		text.WriteRune(r)
	}
	return text.String(), true
}

// isTypographic reports whether a byte of Windows-1252 is a quote, a dash or
// such a mark as word processors put beside a word.
func isTypographic(b byte) bool {
	return strings.ContainsRune("\u00A0«»„“”‘’…–—®™", charmap.Windows1252.DecodeByte(b))
}

// refuseOtherFormats names what people send by mistake.
func refuseOtherFormats(head []byte) error {
	const workbook = "the file is a workbook (.xlsx, .xls or .ods) or a zip archive; save the sheet as CSV, or unpack the archive, and send that"
	const dump = "the file is a database or its SQL dump; export the table of links as CSV, and send that"
	const markup = "the file is HTML or XML; export the links as CSV or JSON, and send that"
	start := bytes.ToLower(bytes.TrimLeft(head[:min(len(head), 256)], " \t\r\n"))
	for _, format := range []struct{ magic, advice string }{
		{"pk\x03\x04", workbook},
		{"sqlite format 3", dump},
		{"-- mysql dump", dump},
		{"-- mariadb dump", dump},
		{"-- phpmyadmin sql", dump},
		{"insert into ", dump},
		{"<?xml", markup},
		{"<!doctype", markup},
		{"<html", markup},
		{"%pdf-", "the file is a PDF; export the links as CSV, and send that"},
	} {
		if bytes.HasPrefix(start, []byte(format.magic)) {
			return errors.New(format.advice)
		}
	}
	switch {
	case bytes.HasPrefix(head, []byte("\xD0\xCF\x11\xE0")):
		return errors.New(workbook)
	case bytes.HasPrefix(head, []byte("\x1F\x8B")):
		return errors.New("the file is compressed with gzip; unpack it, and send that")
	case bytes.HasPrefix(start, []byte("--")) && bytes.Contains(start, []byte("content-disposition: form-data")):
		return errors.New("the body is a form; send the file itself as the body, as curl --data-binary @FILE does")
	}
	return nil
}
