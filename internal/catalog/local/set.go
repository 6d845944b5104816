package local

import (
	"iter"
	"maps"
	"slices"
	"sort"
)

// chunkSize makes a full chunk 6,144 bytes, which is a size class of the
// allocator. Its header then adds an eighth of a byte to each entry, and an
// insertion still moves little.
const chunkSize = 512

// A set is an ordered set of positions: a B-tree of two levels, whose leaves
// are chunks. No chunk is empty or less than half used, so a set shrinks with
// its members, and a walk never steps over what was removed. The zero set is
// empty. It is not safe for concurrent use.
type set struct{ chunks []*chunk }

func (s *set) empty() bool { return len(s.chunks) == 0 }

// seek returns the chunk and the entry of the first member that does not
// precede p. Past the last member, it returns len(s.chunks) and 0.
func (s *set) seek(p position) (n, i int) {
	reaches := func(n int) bool { return !s.chunks[n].precedes(len(s.chunks[n].entries)-1, p) }
	if s.empty() || !reaches(len(s.chunks)-1) { // where a new link goes in a list
		return len(s.chunks), 0
	}
	n = sort.Search(len(s.chunks)-1, reaches)
	c := s.chunks[n]
	return n, sort.Search(len(c.entries), func(i int) bool { return !c.precedes(i, p) })
}

// put makes p a member, or not.
func (s *set) put(p position, member bool) {
	n, i := s.seek(p)
	switch held := n < len(s.chunks) && s.chunks[n].holds(i, p); {
	case member && !held:
		s.insert(n, i, p)
	case held && !member:
		s.remove(n, i)
	}
}

func (s *set) insert(n, i int, p position) {
	// Between two chunks, join either or start a third. Nothing is split there, so
	// keys that only rise leave full chunks behind.
	switch {
	case i > 0:
	case s.hasRoom(n-1, high(p.key)):
		n, i = n-1, len(s.chunks[n-1].entries)
	case !s.hasRoom(n, high(p.key)):
		s.chunks = slices.Insert(s.chunks, n, &chunk{high: high(p.key)})
	}
	if c := s.chunks[n]; len(c.entries) == chunkSize {
		const half = chunkSize / 2
		s.chunks = slices.Replace(s.chunks, n, n+1, c.slice(0, half), c.slice(half, chunkSize))
		if i > half {
			n, i = n+1, i-half
		}
	}
	c := s.chunks[n]
	if size := len(c.entries); size == cap(c.entries) {
		c.reserve(min(size/4+1, chunkSize-size)) // append would double, and most of that would stay unused
	}
	c.insert(i, p)
}

func (s *set) hasRoom(n int, high uint32) bool {
	return n >= 0 && n < len(s.chunks) && s.chunks[n].high == high && len(s.chunks[n].entries) < chunkSize
}

func (s *set) remove(n, i int) {
	c := s.chunks[n]
	c.remove(i)
	switch size := len(c.entries); {
	case size == 0:
		s.drop(n)
	case s.join(n-1) || s.join(n):
	case size < cap(c.entries)/2:
		s.chunks[n] = c.slice(0, size)
	}
}

// join makes one of chunk n and the next, if together they fill at most half of one.
func (s *set) join(n int) bool {
	if n < 0 || n+1 >= len(s.chunks) {
		return false
	}
	a, b := s.chunks[n], s.chunks[n+1]
	if a.high != b.high || len(a.entries)+len(b.entries) > chunkSize/2 {
		return false
	}
	s.chunks[n] = a.slice(0, len(a.entries)).extend(b, 0, len(b.entries))
	s.drop(n + 1)
	return true
}

func (s *set) drop(n int) {
	if s.chunks = slices.Delete(s.chunks, n, n+1); len(s.chunks) <= cap(s.chunks)/4 {
		s.chunks = append([]*chunk(nil), s.chunks...)
	}
}

// from yields p, if it is a member, and the members after it, in order.
func (s *set) from(p position) iter.Seq[position] {
	return func(yield func(position) bool) {
		for n, i := s.seek(p); n < len(s.chunks); n, i = n+1, 0 {
			for c := s.chunks[n]; i < len(c.entries); i++ {
				if !yield(c.at(i)) {
					return
				}
			}
		}
	}
}

// before yields the members that precede p, the nearest first.
func (s *set) before(p position) iter.Seq[position] {
	return func(yield func(position) bool) {
		for n, i := s.seek(p); n > 0 || i > 0; {
			if i == 0 {
				n, i = n-1, len(s.chunks[n-1].entries)
			}
			if i--; !yield(s.chunks[n].at(i)) {
				return
			}
		}
	}
}

// bucketBits keeps a bucket of consecutive keys under a megabyte, so that it is
// sorted within the processor's cache.
const bucketBits = 16

// A pile builds a set from distinct positions that come in no order. They are
// dealt into buckets by the front of their key, and each bucket is sorted, moved
// and freed in turn: the time is linear, and there is never a second whole copy.
// The zero pile is empty.
type pile struct{ buckets map[uint64]*chunk }

func (pl *pile) add(p position) {
	bucket := pl.buckets[p.key>>bucketBits]
	if bucket == nil {
		if pl.buckets == nil {
			pl.buckets = map[uint64]*chunk{}
		}
		bucket = &chunk{high: high(p.key)}
		pl.buckets[p.key>>bucketBits] = bucket
	}
	bucket.insert(len(bucket.entries), p)
}

// sort empties the pile into a set.
func (pl *pile) sort() (s set) {
	for _, front := range slices.Sorted(maps.Keys(pl.buckets)) {
		bucket := pl.buckets[front]
		delete(pl.buckets, front)
		bucket.sort()
		for start := 0; start < len(bucket.entries); {
			if !s.hasRoom(len(s.chunks)-1, bucket.high) {
				s.chunks = append(s.chunks, &chunk{high: bucket.high})
			}
			last := s.chunks[len(s.chunks)-1]
			end := min(len(bucket.entries), start+chunkSize-len(last.entries))
			last.extend(bucket, start, end)
			start = end
		}
	}
	return s
}
