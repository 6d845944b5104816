package journal

import (
	"encoding/binary"
	"time"

	"example.com/urlshort/keygen"
	"example.com/urlshort/store"
)

// A record is the unit that repair can save or lose:
//
//	kind  length  body    checksum
//	1     3       length  4         bytes
//
// A body is made of varints, and of texts with their length in front. The
// checksum is left blank here, and filled in by sealFrame, which knows the file.
const (
	recordHead     = 4
	recordOverhead = recordHead + checksumSize
	maxBody        = 1<<24 - 1
)

// The numbers of kinds and the bits of fields are the file format. Add to them,
// with a new formatVersion; never change one.
type kind uint8

const (
	kindHeader    kind = 1 // the first record of every file
	kindKeys      kind = 2
	kindPut       kind = 3
	kindRemove    kind = 4
	kindCount     kind = 5
	kindToken     kind = 6 // an idempotency record, apart from its Put
	kindAnalytics kind = 7
	kindEnd       kind = 8 // the last record of a snapshot
)

// A link has a bit for each field that is set. The values follow in this order.
const (
	hasURL = 1 << iota
	hasOwner
	hasCreatedAt
	hasHits
	hasKind
	hasToken
	isDeleted
	hasTitle
	hasTags
	hasNotBefore
	hasExpiresAt
	hasMaxHits
	hasRedirectStatus
	hasCacheSeconds
	hasImportedAt
	isDisabled
	isForwardQuery
	isReusable

	knownFields = 1<<iota - 1
)

// A header says which file this is, so that none can pass for another.
type header struct {
	role   role
	number uint64
	// previous is, in a journal, the length at which the one before it ends.
	// Whatever lies beyond that was refused to its writers.
	previous int64
}

type role uint8

const (
	roleJournal  role = 1
	roleSnapshot role = 2
	// roleBackup is a snapshot that has no number, and may hold changes that
	// undo each other. Restore and Repair leave one in a snapshot's place.
	roleBackup role = 3
)

// keys is what must never be lost, and so is repeated in every file.
type keys struct {
	secret   keygen.Secret
	mark     uint64 // no number from here on has been issued
	adminKey string // the hash of the first admin key, if one was made
}

// A record that has been decoded. Its kind says which field is set.
type record struct {
	kind      kind
	header    header
	keys      keys
	change    store.Change
	analytics string
}

// records is a run of encoded records.
type records []byte

func (b records) begin(k kind) records     { return append(b, byte(k), 0, 0, 0) }
func (b records) number(n uint64) records  { return binary.AppendUvarint(b, n) }
func (b records) text(s string) records    { return append(b.number(uint64(len(s))), s...) }
func (b records) time(t time.Time) records { return binary.AppendVarint(b, t.Unix()) }

// finish ends the record that begins at start.
func (b records) finish(start int) records {
	n := len(b) - start - recordHead
	b[start+1], b[start+2], b[start+3] = byte(n), byte(n>>8), byte(n>>16)
	return append(b, 0, 0, 0, 0)
}

func (b records) header(h header) records {
	return b.begin(kindHeader).number(uint64(h.role)).number(h.number).number(uint64(h.previous)).finish(len(b))
}

func (b records) keys(k keys) records {
	return b.begin(kindKeys).text(string(k.secret[:])).number(k.mark).text(k.adminKey).finish(len(b))
}

func (b records) analytics(blob []byte) records {
	return append(b.begin(kindAnalytics).number(uint64(len(blob))), blob...).finish(len(b))
}

func (b records) end() records { return b.begin(kindEnd).finish(len(b)) }

func (b records) change(c *store.Change) records {
	l := &c.Link
	switch c.Op {
	case store.OpRemove:
		return b.begin(kindRemove).text(l.Code).number(l.Seq).finish(len(b))
	case store.OpCount:
		return b.begin(kindCount).text(l.Code).number(l.Seq).number(l.Hits).finish(len(b))
	}
	return b.link(kindPut, l, c.Token)
}

func (b records) link(k kind, l *store.Link, token string) records {
	start := len(b)
	has := bit(l.URL != "", hasURL) | bit(l.Owner != "", hasOwner) | bit(!l.CreatedAt.IsZero(), hasCreatedAt) |
		bit(l.Hits != 0, hasHits) | bit(l.Kind != store.Generated, hasKind) | bit(token != "", hasToken) |
		bit(l.Deleted, isDeleted) | bit(l.Title != "", hasTitle) | bit(len(l.Tags) != 0, hasTags) |
		bit(!l.NotBefore.IsZero(), hasNotBefore) | bit(!l.ExpiresAt.IsZero(), hasExpiresAt) |
		bit(l.MaxHits != 0, hasMaxHits) | bit(l.RedirectStatus != 0, hasRedirectStatus) |
		bit(l.CacheSeconds != 0, hasCacheSeconds) | bit(!l.ImportedAt.IsZero(), hasImportedAt) |
		bit(l.Disabled, isDisabled) | bit(l.ForwardQuery, isForwardQuery) | bit(l.Reusable, isReusable)

	b = b.begin(k).text(l.Code).number(l.Seq).number(has)
	for rest := has; rest != 0; rest &= rest - 1 {
		switch rest & -rest {
		case hasURL:
			b = b.text(l.URL)
		case hasOwner:
			b = b.text(l.Owner)
		case hasCreatedAt:
			b = b.time(l.CreatedAt)
		case hasHits:
			b = b.number(l.Hits)
		case hasKind:
			b = b.number(uint64(l.Kind))
		case hasToken:
			b = b.text(token)
		case hasTitle:
			b = b.text(l.Title)
		case hasTags:
			b = b.number(uint64(len(l.Tags)))
			for _, tag := range l.Tags {
				b = b.text(tag)
			}
		case hasNotBefore:
			b = b.time(l.NotBefore)
		case hasExpiresAt:
			b = b.time(l.ExpiresAt)
		case hasMaxHits:
			b = b.number(l.MaxHits)
		case hasRedirectStatus:
			b = b.number(uint64(l.RedirectStatus))
		case hasCacheSeconds:
			b = b.number(uint64(l.CacheSeconds))
		case hasImportedAt:
			b = b.time(l.ImportedAt)
		}
	}
	return b.finish(start)
}

func bit(set bool, field uint64) uint64 {
	if set {
		return field
	}
	return 0
}

// recordSize returns the size of the record that b begins with, or 0 if b is
// too short to hold it.
func recordSize[T ~string | ~[]byte](b T) int {
	if len(b) < recordOverhead {
		return 0
	}
	if n := recordOverhead + (int(b[1]) | int(b[2])<<8 | int(b[3])<<16); n <= len(b) {
		return n
	}
	return 0
}

// decode reads one whole record, and reports whether it makes sense. Strings in
// r are parts of raw: clone those that are to be kept.
func (r *record) decode(raw string) bool {
	*r = record{kind: kind(raw[0])}
	d := decoder{rest: raw[recordHead : len(raw)-checksumSize]}
	c := &r.change
	switch r.kind {
	case kindHeader:
		r.header = header{role(d.upTo(uint64(roleBackup))), d.number(), int64(d.upTo(1<<63 - 1))}
	case kindKeys:
		secret := d.text()
		copy(r.keys.secret[:], secret)
		r.keys.mark, r.keys.adminKey = d.upTo(keygen.Space), d.text()
		d.bad = d.bad || len(secret) != len(r.keys.secret) || r.keys.secret == keygen.Secret{}
	case kindPut, kindToken:
		d.link(c)
	case kindRemove:
		c.Op, c.Link.Code, c.Link.Seq = store.OpRemove, d.text(), d.number()
	case kindCount:
		c.Op, c.Link.Code, c.Link.Seq, c.Link.Hits = store.OpCount, d.text(), d.number(), d.number()
	case kindAnalytics:
		r.analytics = d.text()
	case kindEnd:
	default:
		return false
	}
	return !d.bad && d.rest == ""
}

// A decoder takes values from the front of a body. Once it is bad it gives zeros.
type decoder struct {
	rest string
	bad  bool
}

func (d *decoder) fail() uint64 {
	d.rest, d.bad = "", true
	return 0
}

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint([]byte(d.rest[:min(len(d.rest), binary.MaxVarintLen64)]))
	if size <= 0 {
		return d.fail()
	}
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) upTo(most uint64) uint64 {
	if n := d.number(); n <= most {
		return n
	}
	return d.fail()
}

// length reads a count of things that each take at least a byte.
func (d *decoder) length() uint64 {
	if n := d.number(); n <= uint64(len(d.rest)) {
		return n
	}
	return d.fail()
}

func (d *decoder) text() (s string) {
	n := d.length()
	s, d.rest = d.rest[:n], d.rest[n:]
	return s
}

func (d *decoder) time() time.Time {
	n := d.number()
	return time.Unix(int64(n>>1)^-int64(n&1), 0).UTC()
}

func (d *decoder) link(c *store.Change) {
	l := &c.Link
	l.Code, l.Seq = d.text(), d.number()
	for rest := d.upTo(knownFields); rest != 0; rest &= rest - 1 {
		switch rest & -rest {
		case hasURL:
			l.URL = d.text()
		case hasOwner:
			l.Owner = d.text()
		case hasCreatedAt:
			l.CreatedAt = d.time()
		case hasHits:
			l.Hits = d.number()
		case hasKind:
			l.Kind = store.Kind(d.upTo(uint64(store.Alias)))
		case hasToken:
			c.Token = d.text()
		case isDeleted:
			l.Deleted = true
		case hasTitle:
			l.Title = d.text()
		case hasTags:
			for n := d.length(); n > 0 && !d.bad; n-- {
				l.Tags = append(l.Tags, d.text())
			}
		case hasNotBefore:
			l.NotBefore = d.time()
		case hasExpiresAt:
			l.ExpiresAt = d.time()
		case hasMaxHits:
			l.MaxHits = d.number()
		case hasRedirectStatus:
			l.RedirectStatus = int(d.number())
		case hasCacheSeconds:
			l.CacheSeconds = int(d.number())
		case hasImportedAt:
			l.ImportedAt = d.time()
		case isDisabled:
			l.Disabled = true
		case isForwardQuery:
			l.ForwardQuery = true
		case isReusable:
			l.Reusable = true
		}
	}
}
