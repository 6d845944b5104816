package linkfile

import (
	"bufio"
	"bytes"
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

// peek returns the next byte that is not white space, and leaves it unread.
func (j *jsonReader) peek() int {
	for {
		b, err := j.text.ReadByte()
		switch {
		case err != nil:
			return endOfText
		case b == ' ' || b == '\t':
			continue
		}
		_ = j.text.UnreadByte()
		if b != '\n' && b != '\r' {
			return int(b)
		}
		if j.oneLine && j.depth > 0 {
			return endOfText
		}
		j.nextLine()
	}
}

func (j *jsonReader) nextLine() {
	skipLine(j.text)
	j.line++
}

// take reads b if it comes next.
func (j *jsonReader) take(b byte) bool {
	if j.peek() != int(b) {
		return false
	}
	_, _ = j.text.ReadByte()
	return true
}

func (j *jsonReader) expected(what string) error {
	if j.peek() == endOfText {
		return &syntaxError{j.line, "it ends too soon"}
	}
	next, _ := j.text.Peek(20)
	next, _ = cutLine(next)
	return &syntaxError{j.line, fmt.Sprintf("expected %s at %s", what, quote(string(next)))}
}

// elements reads the array or object that comes next, and calls each to read
// what is between its commas. A last comma, which editing leaves, is let pass.
func (j *jsonReader) elements(closer byte, each func() error) error {
	_, _ = j.text.ReadByte()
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
func (j *jsonReader) members(each func(key string) error) error {
	return j.elements('}', func() error {
		if j.peek() != '"' {
			return j.expected("a name in double quotes")
		}
		key, err := j.quoted()
		if err != nil {
			return err
		}
		if !j.take(':') {
			return j.expected("a colon")
		}
		return each(key.text)
	})
}

// value reads any value. Null is an empty cell, and an array or object a faulty one.
func (j *jsonReader) value() (cell, error) {
	skip := func() error { _, err := j.value(); return err }
	switch j.peek() {
	case '"':
		return j.quoted()
	case '[':
		return cell{fault: "is a list"}, j.elements(']', skip)
	case '{':
		return cell{fault: "is an object"}, j.members(func(string) error { return skip() })
	}
	const longest = 400 // digits of a float64 written out in full
	next, _ := j.text.Peek(min(longest, j.text.Size()))
	if end := bytes.IndexAny(next, ",]} \t\r\n"); end >= 0 {
		next = next[:end]
	}
	if len(next) == 0 || !json.Valid(next) {
		return cell{}, j.expected("a value")
	}
	c := cell{text: string(next)}
	_, _ = j.text.Discard(len(next))
	if c.text == "null" {
		return cell{}, nil
	}
	return c, nil
}

// quoted reads the string that comes next.
func (j *jsonReader) quoted() (cell, error) {
	data, _ := j.text.Peek(j.text.Buffered())
	if n := bytes.IndexByte(data[1:], '"'); n >= 0 { // most strings are at hand, and hold no escape
		if inside := data[1 : 1+n]; bytes.IndexByte(inside, '\\') < 0 && bytes.IndexByte(inside, '\n') < 0 && bytes.IndexByte(inside, '\r') < 0 {
			c := cell{text: string(inside), exact: true}
			_, _ = j.text.Discard(n + 2)
			return c, nil
		}
	}
	escaped := false
	for at, skipped := 1, false; ; at++ {
		if at >= len(data) {
			if len(data) == j.text.Size() { // too long to keep, so only find its end
				_, _ = j.text.Discard(len(data))
				at, skipped = at-len(data), true
			}
			if data, _ = j.text.Peek(j.text.Size()); at >= len(data) {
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
			_, _ = j.text.Discard(at + 1)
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
