package clicks

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
)

// An archive holds the tables of past days, packed into one allocation, in
// order of day. Each is a page:
//
//	page  = day×2 + trimmed, length of rows, rows
//	row   = id×8 + facet, clicks            for a country, device, browser or system
//	      | id×8 + facet, clicks, missed    for the referrers "other" and "direct"
//	      | 2×8 + facet, clicks, missed, length of host, host
//
// Numbers are varints. This is the stored form as well.
type archive []byte

type page struct {
	day     int32 // since 1970, in UTC
	trimmed bool  // names were dropped to fit maxArchive
	packed  []byte
}

// maxArchive, with a full series (150 KiB), tally (40 KiB) and sketch (16 KiB),
// keeps a link under 512 KiB.
const maxArchive = 256 << 10

// An archive that is too big takes these steps, oldest day first, until it fits.
// The first leaves a day about 550 bytes, so that more than a year of them fit.
// The last leaves only totals.
var trimSteps = []struct {
	spareDays int // the latest, which the step leaves alone
	bytes     [facetCount]int
}{
	{7, [facetCount]int{countries: 140, devices: 30, browsers: 70, systems: 40, referrers: 240}},
	{0, [facetCount]int{}},
}

func (a archive) pages() iter.Seq[page] {
	return func(yield func(page) bool) {
		for d := (decoder{rest: a}); d.more(); {
			if !yield(d.page()) {
				return
			}
		}
	}
}

// rows is for a page that was packed here, or has passed checkRows. It reads
// the short rows without checking them again, since a report may read 80,000.
func (p page) rows() iter.Seq[row] {
	return func(yield func(row) bool) {
		for rest := p.packed; len(rest) > 0; {
			var r row
			if head, n := binary.Uvarint(rest); facet(head%8) != referrers {
				clicks, m := binary.Uvarint(rest[n:])
				r.label, r.clicks, rest = facet(head%8).label(uint32(head/8)), clicks, rest[n+m:]
			} else {
				d := decoder{rest: rest}
				r = d.row()
				rest = d.rest
			}
			if !yield(r) {
				return
			}
		}
	}
}

func (d *decoder) page() page {
	head := d.upTo(maxMinute/dayWide*2 + 1)
	return page{day: int32(head / 2), trimmed: head%2 == 1, packed: d.bytes()}
}

func (p page) appendTo(b []byte) []byte {
	head := uint64(p.day) * 2
	if p.trimmed {
		head++
	}
	return appendBytes(binary.AppendUvarint(b, head), p.packed)
}

// maxID is over the number of countries, the facet that has most.
const maxID = 1023

func (d *decoder) row() (r row) {
	head := d.upTo(maxID*8 + 7)
	f, id := facet(head%8), uint32(head/8)
	d.require(f < referrers || f == referrers && id <= idHost)
	r.label, r.clicks = f.label(id), d.number()
	if f == referrers {
		r.missed = uint32(d.upTo(1<<32 - 1))
	}
	if r.label.isHost() {
		r.host = d.bytes()
		d.require(len(r.host) > 0 && len(r.host) <= maxHost)
		r.label = referrerLabel(r.host)
	}
	return r
}

func (r row) appendTo(b []byte) []byte {
	f, id := r.label.facet(), r.label.id()
	if r.label.isHost() {
		id = idHost // the hash differs from one process to the next
	}
	b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(id)*8+uint64(f)), r.clicks)
	if f == referrers {
		b = binary.AppendUvarint(b, uint64(r.missed))
	}
	if r.label.isHost() {
		b = appendBytes(b, r.host)
	}
	return b
}

func (t *tally) pack() []byte {
	b := make([]byte, 0, 4*len(t.cells)+len(t.hosts))
	for r := range t.rows() {
		b = r.appendTo(b)
	}
	return b
}

// exchange files one page, unless it is empty, and takes out that of another day.
func (a *archive) exchange(in page, day int32) (out page) {
	pages := slices.Collect(a.pages())
	byDay := func(p page, day int32) int { return cmp.Compare(p.day, day) }
	if i, found := slices.BinarySearchFunc(pages, day, byDay); found {
		out = pages[i]
		pages = slices.Delete(pages, i, i+1)
	}
	if len(in.packed) > 0 {
		i, _ := slices.BinarySearchFunc(pages, in.day, byDay)
		pages = slices.Insert(pages, i, in)
	}

	const pageHead = 5 // at most, for any day before the year 4800 and a page under 16 KiB
	size := 0
	for _, p := range pages {
		size += pageHead + len(p.packed)
	}
	for _, step := range trimSteps {
		for i := 0; size > maxArchive && i < len(pages)-step.spareDays; i++ {
			size -= len(pages[i].packed)
			pages[i].trim(step.bytes)
			size += len(pages[i].packed)
		}
	}
	*a = make(archive, 0, size)
	for _, p := range pages {
		*a = p.appendTo(*a)
	}
	return out
}

// trim keeps as many of each facet's leading names as fit its bytes, and folds
// the rest into "other".
func (p *page) trim(bytes [facetCount]int) {
	limit := int(facetCount) * 8 // for the rows of "other"
	for _, n := range bytes {
		limit += n
	}
	if len(p.packed) <= limit {
		return
	}
	var packed []byte
	var others [facetCount]uint64
	for _, r := range slices.SortedStableFunc(p.rows(), func(a, b row) int { return cmp.Compare(b.clicks, a.clicks) }) {
		f, longer := r.label.facet(), r.appendTo(packed)
		if r.label.id() != idOther {
			if bytes[f] -= len(longer) - len(packed); bytes[f] >= 0 {
				packed = longer
				continue
			}
			p.trimmed = true
		}
		others[f] += r.clicks
	}
	for f, clicks := range others {
		if clicks > 0 {
			packed = row{cell: cell{label: facet(f).label(idOther), clicks: clicks}}.appendTo(packed)
		}
	}
	p.packed = packed
}
