package linkfile

import (
	"bytes"
	"testing"
	"unicode/utf8"
)

func TestWordsFindEveryByteInEveryPlace(t *testing.T) {
	const size = 2*wordSize + 3
	for _, filler := range []byte{' ', 'a', 0x7F, 0x80, 0xFF} {
		for b := range 256 {
			for place := range size {
				data := bytes.Repeat([]byte{filler}, size)
				data[place] = byte(b)
				first := size
				if b < ' ' || b == '"' || b == '\\' {
					first = place
				}
				if at := skipOrdinary(data, '"', '\\'); at > first || at <= first-wordSize {
					t.Fatalf("skipOrdinary(%q) = %d", data, at)
				}
				if want := max(filler, byte(b)) < utf8.RuneSelf; isASCII(string(data)) != want {
					t.Fatalf("isASCII(%q) is not %t", data, want)
				}
			}
		}
	}
}
