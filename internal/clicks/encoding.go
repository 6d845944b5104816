package clicks

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
)

// A stored rollup is, in varints unless it says otherwise:
//
//	version (1), time of the latest click
//	number of spans; for each: minutes since the end of the one before, width, clicks, bots
//	number of words in the sketch; each in four bytes, low byte first
//	the open page, then the archive's pages to the end (see archive)
const rollupVersion = 1

var errDamaged = errors.New("the analytics record is damaged")

func errVersion(version uint64) error {
	return fmt.Errorf("the analytics record has version %d, which this urlshort cannot read; use the version that wrote it", version)
}

// AppendBinary appends the stored form of r, which is under 512 KiB. It never fails.
func (r *Rollup) AppendBinary(b []byte) ([]byte, error) { return r.appendTo(b), nil }

// MarshalBinary is AppendBinary to a new slice.
func (r *Rollup) MarshalBinary() ([]byte, error) { return r.appendTo(nil), nil }

func (r *Rollup) appendTo(b []byte) []byte {
	b = appendNumbers(b, rollupVersion, uint64(r.last), uint64(len(r.series)))
	var end int32
	for _, sp := range r.series {
		b = appendNumbers(b, uint64(sp.start-end), uint64(sp.width), sp.clicks, sp.bots)
		end = sp.end()
	}
	b = appendNumbers(b, uint64(len(r.visitors)))
	for _, word := range r.visitors {
		b = binary.LittleEndian.AppendUint32(b, word)
	}
	return append(r.openPage().appendTo(b), r.archive...)
}

// UnmarshalBinary replaces r with a copy of a stored rollup. After an error, r is as it was.
func (r *Rollup) UnmarshalBinary(data []byte) error {
	d := decoder{rest: data}
	if version := d.number(); version != rollupVersion && !d.failed {
		return errVersion(version)
	}
	read := Rollup{last: int64(d.upTo(math.MaxInt64)), series: d.series(), visitors: d.sketch()}
	open := d.page()
	read.day, read.trimmed = open.day, open.trimmed
	d.checkRows(open)
	read.archive = append(archive(nil), d.rest...)
	for before := int32(-1); d.more(); {
		p := d.page()
		d.require(p.day > before && p.day != open.day)
		d.checkRows(p)
		before = p.day
	}
	if d.failed {
		return errDamaged
	}
	for row := range open.rows() {
		read.open.add(row)
	}
	*r = read
	return nil
}

func (d *decoder) series() series {
	s := make(series, d.upTo(uint64(len(d.rest)/4)))
	var end uint64
	for i := range s {
		start, width := end+d.upTo(maxMinute), d.number()
		d.require((width == minuteWide || width == quarterWide || width == dayWide) && start%width == 0 && start <= maxMinute)
		s[i], end = span{int32(start), int32(width), d.number(), d.number()}, start+width
	}
	return s
}

func (d *decoder) sketch() sketch {
	words := d.take(4 * d.upTo(denseLen))
	s := make(sketch, len(words)/4)
	for i := range s {
		s[i] = binary.LittleEndian.Uint32(words[4*i:])
	}
	d.require(s.dense() || len(s) <= maxExact && slices.IsSorted(s))
	return s
}

func (d *decoder) checkRows(p page) {
	rows := decoder{rest: p.packed}
	for rows.more() {
		rows.row()
	}
	d.require(!rows.failed)
}

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

func appendBytes[T string | []byte](b []byte, text T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

// A decoder reads fields in turn. After a fault it gives zeros, so that its
// user need look at failed only once.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) more() bool { return len(d.rest) > 0 }

func (d *decoder) require(ok bool) bool {
	if !ok {
		d.rest, d.failed = nil, true
	}
	return ok
}

func (d *decoder) number() uint64 { return d.upTo(math.MaxUint64) }

func (d *decoder) upTo(most uint64) uint64 {
	n, size := binary.Uvarint(d.rest)
	if !d.require(size > 0 && n <= most) {
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) bytes() []byte { return d.take(d.number()) }

func (d *decoder) take(n uint64) (b []byte) {
	if d.require(n <= uint64(len(d.rest))) {
		b, d.rest = d.rest[:n:n], d.rest[n:]
	}
	return b
}
