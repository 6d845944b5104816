package links

import (
	"encoding/binary"
	"errors"
	"time"

	"example.com/urlshort/store"
)

// A record is a link as Valkey holds it. This layout is a stored format:
//
//	version  flags  seq  four times, hits and three settings  code, owner, URL, title  tags
//	1 byte   1      8    a varint each                        each after its length    after their number
//
// Its hits are those that the link came with. The ones since are in a counter.
const recordVersion = 1

// The low two bits of the flags are the Kind.
const (
	flagDeleted = 1 << (iota + 2)
	flagReusable
	flagDisabled
	flagForwardQuery

	kindMask = 3
)

// zeroTime is subtracted from times, so that an unset one takes a single byte.
const zeroTime = -62_135_596_800

var errRecord = errors.New("links: a record is damaged, or from a newer version")

// Encode returns the record of a link.
func Encode(l store.Link) string {
	flags := byte(l.Kind)
	for i, set := range [...]bool{l.Deleted, l.Reusable, l.Disabled, l.ForwardQuery} {
		if set {
			flags |= flagDeleted << i
		}
	}
	b := binary.BigEndian.AppendUint64(append(make([]byte, 0, 256), recordVersion, flags), l.Seq)
	for _, t := range [...]time.Time{l.CreatedAt, l.NotBefore, l.ExpiresAt, l.ImportedAt} {
		b = binary.AppendUvarint(b, uint64(t.Unix()-zeroTime))
	}
	for _, n := range [...]uint64{l.Hits, l.MaxHits, uint64(l.RedirectStatus), uint64(l.CacheSeconds)} {
		b = binary.AppendUvarint(b, n)
	}
	b = appendTexts(b, l.Code, l.Owner, l.URL, l.Title)
	return string(appendTexts(binary.AppendUvarint(b, uint64(len(l.Tags))), l.Tags...))
}

// Decode returns the link of a record. Its strings are parts of the record.
func Decode(record string) (l store.Link, err error) {
	if len(record) < 2+seqSize || record[0] != recordVersion {
		return l, errRecord
	}
	flags := record[1]
	l.Kind, l.Deleted, l.Reusable = store.Kind(flags&kindMask), flags&flagDeleted != 0, flags&flagReusable != 0
	l.Disabled, l.ForwardQuery = flags&flagDisabled != 0, flags&flagForwardQuery != 0
	l.Seq = Ref(record[2:]).Seq()

	r := reader{rest: record[2+seqSize:]}
	l.CreatedAt, l.NotBefore, l.ExpiresAt, l.ImportedAt = r.time(), r.time(), r.time(), r.time()
	l.Hits, l.MaxHits, l.RedirectStatus, l.CacheSeconds = r.number(), r.number(), int(r.number()), int(r.number())
	l.Code, l.Owner, l.URL, l.Title = r.text(), r.text(), r.text(), r.text()
	for n := r.number(); n > 0 && !r.failed; n-- {
		l.Tags = append(l.Tags, r.text())
	}
	if r.failed || r.rest != "" {
		return store.Link{}, errRecord
	}
	return l, nil
}

func appendTexts(b []byte, texts ...string) []byte {
	for _, s := range texts {
		b = append(binary.AppendUvarint(b, uint64(len(s))), s...)
	}
	return b
}

// A reader gives zeros once it has failed.
type reader struct {
	rest   string
	failed bool
}

func (r *reader) number() uint64 {
	n, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if size <= 0 {
		*r = reader{failed: true}
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) time() time.Time { return time.Unix(int64(r.number())+zeroTime, 0).UTC() }

func (r *reader) text() (s string) {
	if n := r.number(); n > uint64(len(r.rest)) {
		*r = reader{failed: true}
	} else {
		s, r.rest = r.rest[:n], r.rest[n:]
	}
	return s
}

const seqSize = 8

// A Ref names one link for good, where a code may pass to another. It is the
// link's Seq and then its code, so that refs sort in the order of adding.
type Ref string

// RefOf returns the ref of a link.
func RefOf(l store.Link) Ref { return Ref(binary.BigEndian.AppendUint64(nil, l.Seq)) + Ref(l.Code) }

// Valid reports whether r is long enough for its other methods to be called.
func (r Ref) Valid() bool { return len(r) > seqSize }

// Seq returns the Seq of the link.
func (r Ref) Seq() uint64 { return binary.BigEndian.Uint64([]byte(r[:seqSize])) }

// Code returns the code of the link.
func (r Ref) Code() string { return string(r[seqSize:]) }
