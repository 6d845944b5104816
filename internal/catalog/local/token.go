package local

import (
	"encoding/base64"
	"encoding/binary"
	"strings"

	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/internal/link"
)

// A token says which request a link answered. Journals keep it, so its layout
// and the way its digests are made never change, other than with a new Version.
type token struct {
	Version  uint8
	Stranger bool // the caller had no key
	Reused   bool
	Time     int64 // of the first request, in Unix seconds
	Caller   link.Digest
	Key      link.Digest // of the caller and its Idempotency-Key together
	Request  link.Digest
}

const tokenVersion = 1

func newToken(key catalog.RetryKey, r catalog.Receipt) token {
	return token{
		Version:  tokenVersion,
		Stranger: !strings.HasPrefix(key.Scope, "owner:"), // see access.Caller.Scope
		Reused:   r.Reused,
		Time:     r.Time.Unix(),
		Caller:   link.DigestOf(key.Scope),
		Key:      link.DigestOf(key.Scope, key.Key),
		Request:  r.Request,
	}
}

// Token implements catalog.Index. Reuse needs none, since the index is built from the links.
func (*Receipts) Token(intent catalog.Intent) string {
	if intent.Key == "" {
		return ""
	}
	return newToken(intent.RetryKey, intent.Receipt).String()
}

func (t token) String() string {
	b, _ := binary.Append(nil, binary.BigEndian, t) // fails only for a type of no fixed size
	return base64.RawURLEncoding.EncodeToString(b)
}

func parseToken(text string) (t token, ok bool) {
	b, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return token{}, false
	}
	n, err := binary.Decode(b, binary.BigEndian, &t)
	return t, err == nil && n == len(b) && t.Version == tokenVersion
}
