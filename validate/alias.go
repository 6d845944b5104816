package validate

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	maxAliasRunes = 64

	// maxAliasBytes bounds the input before it is normalised: NFC composes at most four code points
	// into one.
	maxAliasBytes = maxAliasRunes * 4 * utf8.UTFMax
)

// reserved holds the first path segments that the server answers itself. It never grows, since a new
// name could take away someone's link.
var reserved = [...]string{"api", "stats", "metrics", "healthz", "-", "favicon.ico", "robots.txt", "yourls-api.php"}

var errAliasLength = fmt.Errorf("%w: it must be 1 to %d characters long", ErrInvalidAlias, maxAliasRunes)

// Alias checks a key that someone chose, and returns it in Unicode normal form C. An alias has 1 to 64
// code points: letters, marks, numbers, symbols such as emoji, "-", "_", and "." inside. It holds
// nothing invisible, and is not, in any letter case, a name that the server uses itself.
func Alias(raw string) (string, error) {
	if raw == "" || len(raw) > maxAliasBytes {
		return "", errAliasLength
	}
	alias := norm.NFC.String(raw)
	if utf8.RuneCountInString(alias) > maxAliasRunes {
		return "", errAliasLength
	}
	var previous rune
	for i, r := range alias {
		if r != '-' && r != '_' && r != '.' && !unicode.In(r, unicode.L, unicode.M, unicode.N, unicode.So) {
			return "", fmt.Errorf("%w: it holds %q; use letters, digits, emoji, - and _, and dots inside", ErrInvalidAlias, r)
		}
		if r >= utf8.RuneSelf && invisible(previous, r, alias[i:]) {
			return "", fmt.Errorf("%w: it holds the invisible or damaged character %U; type it afresh", ErrInvalidAlias, r)
		}
		previous = r
	}
	// Browsers resolve "." and ".." away, and a last dot is taken for the end of a sentence.
	if alias[0] == '.' || previous == '.' {
		return "", fmt.Errorf("%w: it starts or ends with a dot; use dots only inside", ErrInvalidAlias)
	}
	for _, name := range reserved {
		if strings.EqualFold(alias, name) {
			return "", fmt.Errorf("%w: %q is reserved for the server itself; choose another", ErrInvalidAlias, name)
		}
	}
	return alias, nil
}

// invisible reports whether r, a letter, mark or symbol that opens rest, would leave no readable trace,
// so that two aliases could look the same.
func invisible(previous, r rune, rest string) bool {
	if unicode.Is(unicode.Variation_Selector, r) {
		// A selector picks the form of an emoji or an ideograph; among ASCII only a keycap has one.
		keycap := unicode.IsDigit(previous) && strings.HasPrefix(rest, "\uFE0F\u20E3")
		return !keycap && (previous < utf8.RuneSelf || unicode.Is(unicode.Variation_Selector, previous))
	}
	const blanks = "\u2800\U0001D159\uFFFC\uFFFD" // empty braille cell, null notehead, replacement characters
	return unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r) || strings.ContainsRune(blanks, r)
}
