// Package sheet writes CSV in which a spreadsheet takes users' text as text.
package sheet

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Mark begins a file that is for people. Without it, Excel garbles whatever is not ASCII.
const Mark = "\uFEFF"

// AppendRow appends one line of guarded cells, of which there must be at least
// one. It quotes more than encoding/csv does: a spreadsheet may also split at a
// semicolon or a tab, and so find a formula in the middle of a cell.
func AppendRow(line []byte, cells ...string) []byte {
	for _, cell := range cells {
		if text := Guard(cell); strings.ContainsAny(text, "\",;\t\r\n") || strings.TrimSpace(cell) != cell {
			line = append(append(append(line, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"', ',')
		} else {
			line = append(append(line, text...), ',')
		}
	}
	line[len(line)-1] = '\n'
	return line
}

// Guard puts an apostrophe, which makes a cell text, before a formula.
func Guard(text string) string {
	if needsGuard(text) {
		return "'" + text
	}
	return text
}

// Unguard undoes Guard.
func Unguard(text string) string {
	if rest, ok := strings.CutPrefix(text, "'"); ok && needsGuard(rest) {
		return rest
	}
	return text
}

// needsGuard reports whether a spreadsheet might run text as a formula. Text
// that only looks guarded needs a guard too, or Unguard would change it.
func needsGuard(text string) bool {
	text = strings.TrimLeft(text, "'")
	if strings.HasPrefix(text, "\t") || strings.HasPrefix(text, "\r") {
		return true
	}
	r, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(text, unicode.IsSpace))
	return strings.ContainsRune("=+-@＝＋－＠", r)
}
