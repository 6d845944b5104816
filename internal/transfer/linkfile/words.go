package linkfile

import (
	"encoding/binary"
	"unicode/utf8"
)

// Most of a file is long URLs, and every byte of it is searched in both passes.
// These two searches therefore take eight bytes at a time.

const (
	wordSize = 8
	eachByte = 0x0101010101010101 // times a byte, has it in every place of a word
	topBits  = eachByte * utf8.RuneSelf
)

// skipOrdinary returns an index before which data has no a, b or control
// character, and which is less than a word short of the first. A and b are ASCII.
func skipOrdinary(data []byte, a, b byte) (at int) {
	for ; at+wordSize <= len(data); at += wordSize {
		w := binary.LittleEndian.Uint64(data[at:])
		// Subtracting sets the top bit of an ASCII byte only if it was too small.
		borrows := (w - eachByte*' ') | ((w ^ eachByte*uint64(a)) - eachByte) | ((w ^ eachByte*uint64(b)) - eachByte)
		if borrows&^w&topBits != 0 {
			break
		}
	}
	return at
}

func isASCII(s string) bool {
	var bits uint64
	for ; len(s) >= wordSize; s = s[wordSize:] {
		bits |= binary.LittleEndian.Uint64([]byte(s[:wordSize]))
	}
	for i := range len(s) {
		bits |= uint64(s[i])
	}
	return bits&topBits == 0
}
