package access

// A key is never stored. Two steps of SHA-256 lead from it to what is:
//
//	key     usk_7m2…   shown once; sent in Authorization
//	token   SHA-256("urlshort token\n" + key)   the sign-in cookie
//	hash    SHA-256(token)                      the key file
//
// Neither step can be undone, so the file yields no cookie, and a cookie no
// key. A key is 130 random bits, so a salt or a slow hash would add nothing,
// and the timing of a map lookup by hash gives away nothing of use.
//
// The exception is the role yourls, whose signatures cannot be checked without
// the key. For it a seed is stored, from which the key follows.

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strings"
)

// keyPrefix lets people and secret scanners tell what a key is.
const keyPrefix = "usk_"

type (
	token   [sha256.Size]byte
	seed    [sha256.Size]byte
	keyHash [sha256.Size]byte
)

func newKey() (string, keyHash) {
	key := keyPrefix + strings.ToLower(rand.Text())
	return key, tokenOf(key).hash()
}

func (s seed) key() string {
	sum := sha256.Sum256(append([]byte("urlshort seed\n"), s[:]...))
	return keyPrefix + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:26]) // as long as any other
}

func tokenOf(key string) token { return sha256.Sum256([]byte("urlshort token\n" + key)) }

func (t token) hash() keyHash { return sha256.Sum256(t[:]) }

func (h keyHash) String() string { return hex.EncodeToString(h[:]) }

// id names a key in public. 48 bits are short enough to type, and two keys of one file will not share them.
func (h keyHash) id() string { return hex.EncodeToString(h[:6]) }

var errBadHash = errors.New("the hash must be 64 hexadecimal digits")

func parseHash(s string) (keyHash, error) {
	raw, err := hex.DecodeString(s)
	if err != nil || len(raw) != len(keyHash{}) {
		return keyHash{}, errBadHash
	}
	return keyHash(raw), nil
}

// ownRate is a key's own limit on creations. The zero value leaves it to the server.
type ownRate struct {
	perMinute int // 0 is no limit
	set       bool
}

// An entry is all that is known of a key.
type entry struct {
	hash   keyHash
	seed   seed // zero unless the role is yourls
	owner  string
	label  string
	role   Role
	rate   ownRate
	source Source
	line   int // in the key file, from 1
}

// mint makes a new key for the entry, and returns it.
func (e *entry) mint() (key string) {
	if e.role != YOURLS {
		key, e.hash = newKey()
		return key
	}
	_, _ = rand.Read(e.seed[:]) // it never fails
	e.hash = tokenOf(e.seed.key()).hash()
	return e.seed.key()
}

// caller returns the holder of the key, who was the anonymous caller c until it was shown.
func (e entry) caller(c Caller) Caller {
	c = c.as(e.owner, e.role)
	c.KeyID, c.Label, c.rate = e.hash.id(), e.label, e.rate
	return c
}

// Keys is a set of hashed API keys that never changes. The zero value is empty.
type Keys struct {
	byHash        map[keyHash]entry
	seeded        map[string]entry // by key
	hasFormatLine bool             // of a key file
}

func (k *Keys) put(e entry) {
	if k.byHash == nil {
		k.byHash = map[keyHash]entry{}
		k.seeded = map[string]entry{}
	}
	k.byHash[e.hash] = e
	if e.seed != (seed{}) {
		k.seeded[e.seed.key()] = e
	}
}

func (k *Keys) signer(signed func(key string) bool) (entry, bool) {
	for key, e := range k.seeded {
		if signed(key) {
			return e, true
		}
	}
	return entry{}, false
}

func (k *Keys) inOrder() []entry {
	return slices.SortedFunc(maps.Values(k.byHash), func(a, b entry) int { return a.line - b.line })
}

func (t token) in(k *Keys) (entry, bool) {
	e, ok := k.byHash[t.hash()]
	return e, ok
}
