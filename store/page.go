package store

import (
	"math/bits"
	"strings"
	"sync/atomic"
)

const (
	// Pages are large enough that the collector has few to look at, and small
	// enough that 256 half-used ones do not matter.
	minPage, maxPage = 512, 32 << 10
	// A shard is repacked once a sixteenth of its records' bytes are dead.
	deadShare = 16
)

// A place is where a row lies. Maps hold places, not rows, because a full server
// spends its time on the collector, which pays a cache miss for every pointer.
type place struct {
	page            uint32
	offset, counter uint16
}

// A page is records laid end to end, and their counters.
type page struct {
	records  string
	counters []atomic.Uint64
}

// pages are what readers see of an arena. They are numbered on from first.
type pages struct {
	first uint32
	full  []page
	last  page
}

// An arena holds a shard's rows. It is only ever appended to, and a page that it
// drops is freed like anything else, once no reader has it. Writes need the table's mutex.
type arena struct {
	pages      atomic.Pointer[pages]
	last       strings.Builder // the records of the last page
	rows       int             // in the last page
	used, dead int             // bytes
}

// at returns the row at a place, unless it has moved.
func (a *arena) at(p place) (row, bool) {
	ps := a.pages.Load()
	pg := &ps.last
	if i := p.page - ps.first; i < uint32(len(ps.full)) {
		pg = &ps.full[i]
	} else if i > uint32(len(ps.full)) { // it has wrapped around
		return row{}, false
	}
	r := reader(pg.records[p.offset:])
	counter := &pg.counters[p.counter]
	hits := counter.Load()
	return row{record(r.text()), counter, hits}, hits != moved
}

// add appends a record, and returns its place and its counter.
func (a *arena) add(rec []byte) (place, *atomic.Uint64) {
	ps := *a.pages.Load()
	length := make(writer, 0, 4).number(uint64(len(rec)))
	size := len(length) + len(rec)
	if a.rows == len(ps.last.counters) || a.last.Len()+size > min(a.last.Cap(), maxPage) {
		average := (len(ps.last.records) + size) / (a.rows + 1)
		a.last.Reset()
		a.last.Grow(pageSize(a.used, size))
		a.rows = 0
		ps.full = append(ps.full, ps.last)
		// A sixteenth more counters than the last page would need, so that bytes run out first.
		ps.last.counters = make([]atomic.Uint64, min(a.last.Cap(), maxPage)/average*17/16+1)
	}
	p := place{ps.first + uint32(len(ps.full)), uint16(a.last.Len()), uint16(a.rows)}
	a.last.Write(length)
	a.last.Write(rec)
	a.rows++
	ps.last.records = a.last.String()
	a.pages.Store(&ps)
	return p, &ps.last.counters[p.counter]
}

// evacuate calls move, which must add every live record anew, and drops the pages that were there before.
func (a *arena) evacuate(move func()) {
	old := len(a.pages.Load().full) + 1
	a.last.Reset() // so that the next record begins a page
	move()
	ps := *a.pages.Load()
	if old > len(ps.full) { // no record is left
		ps = pages{ps.first, append(ps.full, ps.last), page{}}
		a.rows = 0
	}
	a.pages.Store(&pages{ps.first + uint32(old), append([]page(nil), ps.full[old:]...), ps.last})
}

// pageSize returns the size of the page that a row begins. Small rows get powers
// of two, and soon 8 KiB, which Go frees whole. Smaller pages share their memory
// with other shards', and the holes that repacking leaves would raise the peak.
func pageSize(used, row int) int {
	size := max(row, minPage, min(used/deadShare, maxPage), min(used/4, 8<<10))
	if round := 1 << (bits.Len(uint(size)) - 1); round >= 4*row {
		return round
	}
	return size
}
