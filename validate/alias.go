package validate

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	maxAliasRunes, maxPathRunes, maxSegments = 64, 255, 8

	// These bound the input before it is normalised: NFC composes at most four code points into one.
	maxAliasBytes, maxPathBytes = maxAliasRunes * 4 * utf8.UTFMax, maxPathRunes * 4 * utf8.UTFMax
)

// reserved holds the first path segments that the server answers itself. It never grows, since a new
// name could take away someone's link.
var reserved = [...]string{"api", "stats", "metrics", "healthz", "-", "favicon.ico", "robots.txt", "yourls-api.php"}

var (
	errAliasLength = fmt.Errorf("%w: it must be 1 to %d characters long", ErrInvalidAlias, maxAliasRunes)
	errPathLength  = fmt.Errorf("%w, or be up to %d such segments with slashes between, and %d in all", errAliasLength, maxSegments, maxPathRunes)
)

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
	if err := checkSegment(alias, "- and _", func(rune, rune, string) bool { return false }); err != nil {
		return "", err
	}
	return unlessReserved(alias)
}

// PathAlias is [Alias] for a key that may have up to 8 segments, parted by "/", of 64 code points each
// and 255 in all. They may also hold "+", "~", "@", "=", and emoji that are joined or have a skin tone.
// Only the first cannot be one of the server's names.
func PathAlias(raw string) (string, error) {
	if raw == "" || len(raw) > maxPathBytes {
		return "", errPathLength
	}
	alias := norm.NFC.String(raw)
	if utf8.RuneCountInString(alias) > maxPathRunes || strings.Count(alias, "/") >= maxSegments {
		return "", errPathLength
	}
	for segment := range strings.SplitSeq(alias, "/") {
		if segment == "" {
			return "", fmt.Errorf("%w: it starts or ends with a slash, or has two together; use one only between segments", ErrInvalidAlias)
		} else if utf8.RuneCountInString(segment) > maxAliasRunes {
			return "", errPathLength
		} else if err := checkSegment(segment, "any of - _ + ~ @ = /", fitsInPath); err != nil {
			return "", err
		}
	}
	return unlessReserved(alias)
}

// fitsInPath allows a joiner between two emoji alone, where it leaves a trace.
func fitsInPath(previous, r rune, after string) bool {
	const joiner, firstTone, lastTone = '\u200D', '\U0001F3FB', '\U0001F3FF'
	isTone := func(r rune) bool { return firstTone <= r && r <= lastTone }
	if r == joiner {
		next, _ := utf8.DecodeRuneInString(after)
		return after != "" && unicode.Is(unicode.So, next) && (unicode.Is(unicode.So, previous) || previous == '\uFE0F' || isTone(previous))
	}
	return strings.ContainsRune("+~@=", r) || isTone(r) && unicode.Is(unicode.So, previous)
}

// checkSegment takes the characters of every alias, and those that also accepts. Its advice names signs.
func checkSegment(segment, signs string, also func(previous, r rune, after string) bool) error {
	var previous rune
	for i, r := range segment {
		if r >= utf8.RuneSelf && invisible(previous, r, segment[i:]) {
			return fmt.Errorf("%w: it holds the invisible or damaged character %U; type it afresh", ErrInvalidAlias, r)
		}
		if r != '-' && r != '_' && r != '.' && !unicode.In(r, unicode.L, unicode.M, unicode.N, unicode.So) && !also(previous, r, segment[i+utf8.RuneLen(r):]) {
			return fmt.Errorf("%w: it holds %q; use letters, digits, emoji, %s, and dots inside", ErrInvalidAlias, r, signs)
		}
		previous = r
	}
	// Browsers resolve "." and ".." away, and a last dot is taken for the end of a sentence.
	if segment[0] == '.' || previous == '.' {
		return fmt.Errorf("%w: it starts or ends with a dot; use dots only inside", ErrInvalidAlias)
	}
	return nil
}

func unlessReserved(alias string) (string, error) {
	first, _, _ := strings.Cut(alias, "/")
	for _, name := range reserved {
		if strings.EqualFold(first, name) {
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
