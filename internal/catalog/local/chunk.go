package local

import (
	"cmp"
	"strings"

	"example.com/urlshort/internal/link"
)

// An entry is a member of a set. Entries are ordered by their fields, in turn.
type entry struct {
	list  string // never empty
	key   uint64 // below 2^62
	value string
}

func compare(a, b entry) int {
	if a.list != b.list {
		return strings.Compare(a.list, b.list)
	}
	if a.key != b.key {
		return cmp.Compare(a.key, b.key)
	}
	return strings.Compare(a.value, b.value)
}

// A chunk is a run of entries in order, each written as its difference from the
// one before. It has no pointer in it for the collector to follow, and never changes.
//
//	newList "o alice"   +17   +1   +3   newList "o bob"   +18
//
// A step of the key shares a varint with its form, so it is usually one byte.
type chunk string

const (
	noValue    = iota
	shortValue // shortSize bytes follow
	textValue  // a text follows
	newList    // a text follows, and then an entry whose key counts from 0

	formBits  = 2
	shortSize = 6
)

func appendEntry(w link.Writer, previous, e entry) link.Writer {
	if e.list != previous.list {
		w, previous.key = w.Number(newList).Text(e.list), 0
	}
	step := (e.key - previous.key) << formBits
	switch len(e.value) {
	case 0:
		return w.Number(step | noValue)
	case shortSize:
		return append(w.Number(step|shortValue), e.value...)
	}
	return w.Number(step | textValue).Text(e.value)
}

// A scanner reads a chunk. Its entry is the last that it read, and zero at first.
type scanner struct {
	entry
	link.Reader
}

func (c chunk) scan() scanner { return scanner{Reader: link.Reader{Rest: string(c)}} }

func (s *scanner) next() bool {
	if s.Rest == "" {
		return false
	}
	head := s.Number()
	if head == newList {
		s.list, s.key = s.Text(), 0
		head = s.Number()
	}
	switch s.key += head >> formBits; head % (1 << formBits) {
	case noValue:
		s.value = ""
	case shortValue:
		s.value, s.Rest = s.Rest[:shortSize], s.Rest[shortSize:]
	default:
		s.value = s.Text()
	}
	return true
}

// appendRest appends the entries that s has yet to read, to follow previous.
func (s scanner) appendRest(w link.Writer, previous entry) link.Writer {
	if !s.next() {
		return w
	}
	return append(appendEntry(w, previous, s.entry), s.Rest...)
}

func (c chunk) first() entry {
	s := c.scan()
	s.next()
	return s.entry
}

func (c chunk) appendTo(entries []entry) []entry {
	for s := c.scan(); s.next(); {
		entries = append(entries, s.entry)
	}
	return entries
}

// chunkSize is a size class of the allocator. A write copies a chunk and a search
// reads half of one, while a smaller one would spend more on its header and first entry.
const chunkSize = 256

// put returns what takes the place of c once e is a member, or not: up to two chunks.
func (c chunk) put(e entry, member bool) (first, second chunk) {
	before := c.scan() // has read the entries that precede e
	after := before    // and this one e too, if it is there
	for after.next() && compare(after.entry, e) < 0 {
		before = after
	}
	held := after.entry == e
	if held == member {
		return c, ""
	} else if !held {
		after = before
	}
	w, last := append(make(link.Writer, 0, 2*chunkSize), c[:len(c)-len(before.Rest)]...), before.entry
	if member {
		w, last = appendEntry(w, last, e), e
	}
	switch w = after.appendRest(w, last); {
	case len(w) <= chunkSize || !member:
		return chunk(w), ""
	case before.Rest == "": // so that keys which only rise leave full chunks behind
		return c, chunk(appendEntry(w[:0], entry{}, e))
	}
	return chunk(w).halves()
}

func (c chunk) halves() (first, second chunk) {
	s := c.scan()
	for s.next(); len(s.Rest) > len(c)/2; {
		s.next()
	}
	return chunk(strings.Clone(string(c[:len(c)-len(s.Rest)]))), chunk(s.appendRest(nil, entry{}))
}

func (c chunk) join(next chunk) chunk {
	s := c.scan()
	for s.Rest != "" {
		s.next()
	}
	return chunk(next.scan().appendRest(link.Writer(c), s.entry))
}
