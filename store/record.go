package store

import (
	"encoding/binary"
	"strings"
	"time"
)

// A record is a link, less its code and hits, packed into one string, with no
// pointer in it for the collector to follow.
//
//	flags  seq  created  owner  [rare fields]  origin               rest of the URL
//	1      1–4  5        1                     1–3                  …                bytes
//	                     admin                 https://example.com  /a?b=c
//
// Owner and origin are numbers in a dictionary. Most links have no rare field,
// and pay one bit for them. The layout lives in memory only, and may change.
type record string

// The low two bits of the flags are the Kind.
const (
	flagDeleted = 1 << (iota + 2)
	flagRare
	flagReusable
	flagDisabled
	flagForwardQuery

	kindMask = 3
)

type codec struct{ owners, origins dictionary }

// pack appends the record of l to w.
func (c *codec) pack(w writer, l *Link) []byte {
	rare := l.Title != "" || len(l.Tags) > 0 || l.MaxHits != 0 || l.RedirectStatus != 0 || l.CacheSeconds != 0 ||
		!l.NotBefore.IsZero() || !l.ExpiresAt.IsZero() || !l.ImportedAt.IsZero() || !l.Extras.IsZero()
	origin, rest := splitOrigin(l.URL)

	w = w.number(uint64(l.Kind) | bit(l.Deleted, flagDeleted) | bit(rare, flagRare) | bit(l.Reusable, flagReusable) |
		bit(l.Disabled, flagDisabled) | bit(l.ForwardQuery, flagForwardQuery))
	w = w.number(l.Seq).time(l.CreatedAt).word(&c.owners, l.Origin+"\x00"+l.Owner) // one word, so that an import costs a link nothing
	if rare {
		r := make(writer, 0, 128).time(l.NotBefore).time(l.ExpiresAt).time(l.ImportedAt)
		r = r.number(l.MaxHits).number(uint64(l.RedirectStatus)).number(uint64(l.CacheSeconds))
		r = r.text(l.Extras.packed).text(l.Title).number(uint64(len(l.Tags)))
		for _, tag := range l.Tags {
			r = r.text(tag)
		}
		w = append(w.number(uint64(len(r))), r...)
	}
	return append(w.word(&c.origins, origin), rest...)
}

func (c *codec) unpack(l *Link, rec record) {
	r := reader(rec)
	flags := r.number()
	l.Kind, l.Deleted, l.Reusable = Kind(flags&kindMask), flags&flagDeleted != 0, flags&flagReusable != 0
	l.Disabled, l.ForwardQuery = flags&flagDisabled != 0, flags&flagForwardQuery != 0
	l.Seq, l.CreatedAt = r.number(), r.time()
	l.Origin, l.Owner, _ = strings.Cut(r.word(&c.owners), "\x00")
	if flags&flagRare != 0 {
		r := reader(r.text())
		l.NotBefore, l.ExpiresAt, l.ImportedAt = r.time(), r.time(), r.time()
		l.MaxHits, l.RedirectStatus, l.CacheSeconds = r.number(), int(r.number()), int(r.number())
		l.Extras.packed, l.Title = r.text(), r.text()
		if n := r.number(); n > 0 {
			l.Tags = make([]string, n)
			for i := range l.Tags {
				l.Tags[i] = r.text()
			}
		}
	}
	origin := r.word(&c.origins)
	l.URL = origin + string(r)
}

// splitOrigin cuts a URL after its host.
func splitOrigin(url string) (origin, rest string) {
	host := strings.Index(url, "//") + 2
	if n := strings.IndexAny(url[min(host, len(url)):], "/?#"); n >= 0 {
		return url[:host+n], url[host+n:]
	}
	return url, ""
}

func bit(set bool, flag uint64) uint64 {
	if set {
		return flag
	}
	return 0
}

type writer []byte

func (w writer) number(n uint64) writer { return binary.AppendUvarint(w, n) }
func (w writer) text(s string) writer   { return append(w.number(uint64(len(s))), s...) }

// time writes an unset time as 0, and any other as an odd number.
func (w writer) time(t time.Time) writer { return w.number(bit(!t.IsZero(), uint64(t.Unix()<<1|1))) }

// word writes the number that s has in d or, if it has none, a zero and s itself.
func (w writer) word(d *dictionary, s string) writer {
	if n := d.number(s); n != 0 {
		return w.number(n)
	}
	return w.number(0).text(s)
}

// A reader takes back from the front of a record what a writer put there.
type reader string

func (r *reader) number() uint64 {
	n, size := binary.Uvarint([]byte((*r)[:min(len(*r), binary.MaxVarintLen64)]))
	*r = (*r)[size:]
	return n
}

func (r *reader) time() time.Time {
	if n := r.number(); n != 0 {
		return time.Unix(int64(n)>>1, 0).UTC()
	}
	return time.Time{}
}

func (r *reader) text() string {
	n := r.number()
	s := (*r)[:n]
	*r = (*r)[n:]
	return string(s)
}

func (r *reader) word(d *dictionary) string {
	if n := r.number(); n != 0 {
		return d.word(n)
	}
	return r.text()
}
