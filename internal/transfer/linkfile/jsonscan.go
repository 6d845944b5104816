package linkfile

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strings"
)

// maxDepth is far deeper than any export, and bounds the stack.
const maxDepth = 64

// A jsonReader reads JSON a value at a time. encoding/json's Decoder holds a
// whole value, which may be the file; cannot go on after a broken line; and
// replaces Windows-1252 in silence.
type jsonReader struct {
	text    *bufio.Reader
	window  []byte // the unread part of what text last let us peek at
	peeked  int    // the length that window had then
	ended   bool   // window reaches the end of the text
	key     []byte
	line    int
	depth   int
	oneLine bool // a value ends with its line
}

// A syntaxError is JSON that is broken.
type syntaxError struct {
	line  int
	cause string
}

func (e *syntaxError) Error() string {
	return fmt.Sprintf("the JSON is broken in line %d: %s; mend it, or export the file again", e.line, e.cause)
}

// endOfText is what peek returns at the end of the file or, where a value must
// end with its line, of the line.
const endOfText = -1

// ahead returns the unread text: at least n bytes, if the text and its buffer have them.
func (j *jsonReader) ahead(n int) []byte {
	if len(j.window) < n && !j.ended {
		j.refill()
	}
	return j.window
}

func (j *jsonReader) refill() {
	_, _ = j.text.Discard(j.peeked - len(j.window))
	window, err := j.text.Peek(j.text.Size())
	j.window, j.peeked, j.ended = window, len(window), err != nil
}

func (j *jsonReader) skip(n int) { j.window = j.window[n:] }

// peek returns the next byte that is not white space, and leaves it unread.
func (j *jsonReader) peek() int {
	for len(j.ahead(1)) > 0 {
		switch b := j.window[0]; b {
		case ' ', '\t':
			j.skip(1)
		case '\n', '\r':
			if j.oneLine && j.depth > 0 {
				return endOfText
			}
			j.nextLine()
		default:
			return int(b)
		}
	}
	return endOfText
}

// nextLine reads to the start of the next line.
func (j *jsonReader) nextLine() {
	for len(j.ahead(2)) > 0 && lineEnd(j.window) == 0 {
		j.skip(1)
	}
	j.skip(lineEnd(j.window))
	j.line++
}

// take reads b if it comes next.
func (j *jsonReader) take(b byte) bool {
	if j.peek() != int(b) {
		return false
	}
	j.skip(1)
	return true
}

func (j *jsonReader) expected(what string) error {
	if j.peek() == endOfText {
		return &syntaxError{j.line, "it ends too soon"}
	}
	const shown = 20
	next := j.ahead(shown)
	next, _ = cutLine(next[:min(shown, len(next))])
	return &syntaxError{j.line, fmt.Sprintf("expected %s at %s", what, quote(string(next)))}
}

// elements reads the array or object that comes next, and calls each to read
// what is between its commas. A last comma, which editing leaves, is let pass.
func (j *jsonReader) elements(closer byte, each func() error) error {
	j.skip(1)
	if j.depth++; j.depth > maxDepth {
		return &syntaxError{j.line, "it is nested too deeply"}
	}
	for !j.take(closer) {
		if err := each(); err != nil {
			return err
		}
		if !j.take(',') && j.peek() != int(closer) {
			return j.expected(fmt.Sprintf("a comma or %c", closer))
		}
	}
	j.depth--
	return nil
}

// members reads the object that comes next, and calls each to read every value.
// The key is valid until then.
func (j *jsonReader) members(each func(key []byte) error) error {
	return j.elements('}', func() error {
		if j.peek() != '"' {
			return j.expected("a name in double quotes")
		}
		if plain, ok := j.plainString(); ok {
			j.key = append(j.key[:0], plain...)
		} else if c, err := j.quoted(); err == nil {
			j.key = append(j.key[:0], c.text...)
		} else {
			return err
		}
		if !j.take(':') {
			return j.expected("a colon")
		}
		return each(j.key)
	})
}

// value reads any value. Null is an empty cell, and an array or object a faulty one.
func (j *jsonReader) value() (cell, error) {
	skip := func() error { _, err := j.value(); return err }
	switch j.peek() {
	case '"':
		if plain, ok := j.plainString(); ok {
			return cell{text: string(plain), exact: true}, nil
		}
		return j.quoted()
	case '[':
		return cell{fault: "is a list"}, j.elements(']', skip)
	case '{':
		return cell{fault: "is an object"}, j.members(func([]byte) error { return skip() })
	}
	const longest = 400 // digits of a float64 written out in full
	next := j.ahead(longest)
	size := 0
	for size < min(longest, len(next)) && next[size] > ' ' && next[size] != ',' && next[size] != ']' && next[size] != '}' {
		size++
	}
	next = next[:size]
	if len(next) == 0 || !json.Valid(next) {
		return cell{}, j.expected("a value")
	}
	c := cell{text: string(next)}
	j.skip(size)
	if c.text == "null" {
		return cell{}, nil
	}
	return c, nil
}

// plainString reads the string that comes next if, like most, it is at hand and
// holds no escape. The bytes are valid until the next read.
func (j *jsonReader) plainString() ([]byte, bool) {
	text := j.window[1:]
	for i := skipOrdinary(text, '"', '\\'); i < len(text) && text[i] != '\\' && text[i] >= ' '; i++ {
		if text[i] == '"' {
			j.skip(i + 2)
			return text[:i], true
		}
	}
	return nil, false
}

// quoted reads the string that comes next.
func (j *jsonReader) quoted() (cell, error) {
	data, escaped := j.window, false
	for at, skipped := 1, false; ; at++ {
		if at >= len(data) {
			if len(data) == j.text.Size() { // too long to keep, so only find its end
				j.skip(len(data))
				at, skipped = at-len(data), true
			}
			if data = j.ahead(at + 1); at >= len(data) {
				return cell{}, &syntaxError{j.line, "it ends too soon"}
			}
		}
		switch data[at] {
		case '\n', '\r':
			return cell{}, &syntaxError{j.line, "a string has no closing quote"}
		case '\\':
			escaped = true
			at++
		case '"':
			c, ok := cell{fault: "is longer than 1 MiB"}, true
			if !skipped {
				c = cell{text: string(data[1:at]), exact: true}
			}
			if escaped && !skipped {
				c.text, ok = unescape(c.text)
			}
			if !ok {
				return cell{}, &syntaxError{j.line, "a string has a backslash that escapes nothing"}
			}
			j.skip(at + 1)
			return c, nil
		}
	}
}

// unescape resolves the backslashes in the inside of a JSON string.
func unescape(s string) (string, bool) {
	s, ok := toUTF8(s)
	if !ok {
		return s, true // the row fails for its encoding
	}
	if strings.Count(s, `\`) == strings.Count(s, `\/`) { // PHP writes every URL so
		return strings.ReplaceAll(s, `\/`, "/"), true
	}
	err := json.Unmarshal([]byte(`"`+s+`"`), &s)
	return s, err == nil
}
