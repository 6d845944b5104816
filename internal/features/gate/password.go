package gate

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"

	"golang.org/x/text/unicode/norm"

	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/store"
)

// rounds is what OWASP advises for PBKDF2 with SHA-256. A hash that is hard on
// memory would let visitors push the server past -max-memory.
const rounds = 600_000

// Cost is the rounds of a new hash. Only a TestMain may lower it.
var Cost = rounds

// A hash is stored and exported as $pbkdf2-sha256$i=ROUNDS$SALT$SUM.
type hash struct {
	rounds    int
	salt, sum []byte
}

var (
	hashSyntax = regexp.MustCompile(`^\$pbkdf2-sha256\$i=([1-9]\d{0,8})\$([A-Za-z0-9+/]{11,86})\$([A-Za-z0-9+/]{43})$`)
	b64        = base64.RawStdEncoding
)

func newHash(password string) hash {
	h := hash{rounds: Cost, salt: make([]byte, 16)}
	rand.Read(h.salt)
	h.sum = h.of(password)
	return h
}

// parseHash refuses a hash that would cost more to try than one of ours.
func parseHash(text string) (h hash, ok bool) {
	parts := hashSyntax.FindStringSubmatch(text)
	if parts == nil {
		return hash{}, false
	}
	h.rounds, _ = strconv.Atoi(parts[1])
	h.sum, _ = b64.DecodeString(parts[3])
	var err error
	h.salt, err = b64.DecodeString(parts[2])
	return h, err == nil && h.rounds <= rounds
}

func (h hash) String() string {
	return fmt.Sprintf("$pbkdf2-sha256$i=%d$%s$%s", h.rounds, b64.EncodeToString(h.salt), b64.EncodeToString(h.sum))
}

// of takes "é" for the same letter however a keyboard composed it.
func (h hash) of(password string) []byte {
	sum, _ := pbkdf2.Key(sha256.New, norm.NFC.String(password), h.salt, h.rounds, sha256.Size) // fails only for a bad size
	return sum
}

func (h hash) matches(password string) bool {
	return subtle.ConstantTimeCompare(h.of(password), h.sum) == 1
}

// Opens reports whether l has this password. It counts no try, so it is only for the link's owner.
func Opens(l store.Link, password string) bool {
	h, ok := parseHash(l.Extras.Get(field.TagPassword))
	return ok && h.matches(password)
}
