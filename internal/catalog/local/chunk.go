package local

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// A position is a member of a set. Positions are ordered by key, then by code.
type position struct {
	key  uint64
	code string
}

// A chunk is a run of positions whose keys share their upper half. It takes 12
// bytes for each, and has no pointer in them for the collector to follow.
//
//	low   code
//	0007  a Z 3 k P 9 q B     a code of up to 8 bytes, padded with zeros
//	0009  0 0 size offset     a longer one, which is in long
//
// No code is empty or holds a zero byte.
type chunk struct {
	high    uint32
	entries []entry
	long    []byte
}

type entry struct {
	low  uint32
	code [8]byte
}

func (e *entry) isLong() bool { return e.code[0] == 0 }

func (e *entry) span() (offset, size int) {
	return int(binary.LittleEndian.Uint32(e.code[4:])), int(binary.LittleEndian.Uint16(e.code[2:]))
}

func (e *entry) setSpan(offset, size int) {
	binary.LittleEndian.PutUint32(e.code[4:], uint32(offset))
	binary.LittleEndian.PutUint16(e.code[2:], uint16(size))
}

func high(key uint64) uint32 { return uint32(key >> 32) }

func (c *chunk) key(i int) uint64 { return uint64(c.high)<<32 | uint64(c.entries[i].low) }

// code returns a view of e's code, which is good until the chunk changes.
func (c *chunk) code(e *entry) []byte {
	if e.isLong() {
		offset, size := e.span()
		return c.long[offset : offset+size]
	}
	if n := bytes.IndexByte(e.code[:], 0); n >= 0 {
		return e.code[:n]
	}
	return e.code[:]
}

func (c *chunk) at(i int) position { return position{c.key(i), string(c.code(&c.entries[i]))} }

// precedes reports whether entry i comes before p.
func (c *chunk) precedes(i int, p position) bool {
	if key := c.key(i); key != p.key {
		return key < p.key
	}
	return string(c.code(&c.entries[i])) < p.code
}

func (c *chunk) holds(i int, p position) bool {
	return i < len(c.entries) && c.key(i) == p.key && string(c.code(&c.entries[i])) == p.code
}

func (c *chunk) insert(i int, p position) {
	e := entry{low: uint32(p.key)}
	if len(p.code) <= len(e.code) {
		copy(e.code[:], p.code)
	} else {
		e.setSpan(len(c.long), len(p.code))
		c.long = append(c.long, p.code...)
	}
	c.entries = slices.Insert(c.entries, i, e)
}

func (c *chunk) remove(i int) {
	gone := c.entries[i]
	c.entries = slices.Delete(c.entries, i, i+1)
	if !gone.isLong() {
		return
	}
	start, freed := gone.span()
	c.long = slices.Delete(c.long, start, start+freed)
	for i := range c.entries {
		if e := &c.entries[i]; e.isLong() {
			if offset, size := e.span(); offset > start {
				e.setSpan(offset-freed, size)
			}
		}
	}
}

// reserve makes room for n more entries, and for no more than that.
func (c *chunk) reserve(n int) {
	if need := len(c.entries) + n; need > cap(c.entries) {
		c.entries = append(make([]entry, 0, need), c.entries...)
	}
}

// extend appends the entries of src from start until end, and returns c.
func (c *chunk) extend(src *chunk, start, end int) *chunk {
	c.reserve(end - start)
	for i := start; i < end; i++ {
		e := src.entries[i]
		if e.isLong() {
			code := src.code(&src.entries[i])
			e.setSpan(len(c.long), len(code))
			c.long = append(c.long, code...)
		}
		c.entries = append(c.entries, e)
	}
	return c
}

// slice returns a copy of the entries from start until end, with no spare room.
func (c *chunk) slice(start, end int) *chunk { return (&chunk{high: c.high}).extend(c, start, end) }

func (c *chunk) sort() {
	var tied [2]entry // declared here, so that a comparison allocates nothing
	slices.SortFunc(c.entries, func(a, b entry) int {
		if a.low != b.low {
			return cmp.Compare(a.low, b.low)
		}
		tied = [2]entry{a, b}
		return bytes.Compare(c.code(&tied[0]), c.code(&tied[1]))
	})
}
