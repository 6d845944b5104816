package gate

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestANewHashHasTheRoundsThatOWASPAdvises(t *testing.T) {
	h, ok := parseHash(newHash("sesame").String())
	require.True(t, ok)
	require.Equal(t, 600_000, h.rounds)
	require.True(t, h.matches("sesame"))
}

func FuzzAHashThatIsTakenIsNoDearerThanOurs(f *testing.F) {
	for _, start := range []string{"1$c2FsdHNhbHQ", "600000$c2FsdHNhbHQ", "600001$c2FsdHNhbHQ", "0$c2FsdHNhbHQ", "1$c2FsdHNhbHQxx"} {
		f.Add("$pbkdf2-sha256$i=" + start + "$" + strings.Repeat("A", 43))
	}
	f.Fuzz(func(t *testing.T, text string) {
		h, ok := parseHash(text)
		if !ok {
			return
		}
		require.True(t, h.rounds >= 1 && h.rounds <= rounds && len(h.salt) >= 8 && len(h.salt) <= 64 && len(h.sum) == 32, "%+v", h)
		again, ok := parseHash(h.String())
		require.True(t, ok)
		require.Equal(t, h, again)
	})
}
