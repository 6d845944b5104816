package local

import (
	"iter"
	"slices"
	"sort"
	"sync"
)

// branchSize keeps what an insertion must move under 8 KB.
const branchSize = 512

// A set is an ordered set of entries: a B-tree of three levels, whose leaves are
// chunks. None is empty and small ones are joined, so a set shrinks with its
// members. The zero set is empty. It is safe for concurrent use.
//
// A loop over it holds no lock: an entry that is there throughout comes exactly once.
type set struct {
	mu       sync.RWMutex
	branches [][]chunk
}

// seek returns the place of the last chunk that begins no later than e, or else of the first.
func (s *set) seek(e entry) (b, i int) {
	b = sort.Search(len(s.branches)-1, func(b int) bool { return compare(s.branches[b+1][0].first(), e) > 0 })
	branch := s.branches[b]
	return b, sort.Search(len(branch)-1, func(i int) bool { return compare(branch[i+1].first(), e) > 0 })
}

// put makes e a member, or not.
func (s *set) put(e entry, member bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.branches) == 0 {
		s.branches = [][]chunk{{""}}
	}
	b, i := s.seek(e)
	branch := s.branches[b]
	first, second := branch[i].put(e, member)
	branch[i] = first
	switch small := func(other int) bool { return !member && len(first)+len(branch[other]) <= chunkSize/2 }; {
	case second != "":
		branch = slices.Insert(branch, i+1, second)
	case first == "":
		branch = slices.Delete(branch, i, i+1)
	case i > 0 && small(i-1):
		branch = slices.Replace(branch, i-1, i+1, branch[i-1].join(first))
	case i+1 < len(branch) && small(i+1):
		branch = slices.Replace(branch, i, i+2, first.join(branch[i+1]))
	}
	switch size := len(branch); {
	case size == 0:
		s.branches = slices.Delete(s.branches, b, b+1)
	case size == branchSize:
		s.branches = slices.Replace(s.branches, b, b+1, slices.Clone(branch[:size/2]), slices.Clone(branch[size/2:]))
	case size < cap(branch)/4:
		s.branches[b] = slices.Clone(branch)
	default:
		s.branches[b] = branch
	}
}

// around returns the chunk where e belongs, and its neighbours. Any may be empty.
func (s *set) around(e entry) (previous, here, next chunk) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if len(s.branches) == 0 {
		return "", "", ""
	}
	b, i := s.seek(e)
	branch := s.branches[b]
	if i > 0 {
		previous = branch[i-1]
	} else if b > 0 {
		previous = s.branches[b-1][len(s.branches[b-1])-1]
	}
	if i+1 < len(branch) {
		next = branch[i+1]
	} else if b+1 < len(s.branches) {
		next = s.branches[b+1][0]
	}
	return previous, branch[i], next
}

// from yields e, if it is a member, and the members after it, in order.
func (s *set) from(e entry) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for {
			_, here, next := s.around(e)
			for in := here.scan(); in.next(); {
				if compare(in.entry, e) >= 0 && !yield(in.entry) {
					return
				}
			}
			if e = next.first(); next == "" {
				return
			}
		}
	}
}

// before yields the members that precede e, the nearest first.
func (s *set) before(e entry) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for entries := []entry(nil); ; e = entries[0] {
			previous, here, _ := s.around(e)
			if compare(here.first(), e) >= 0 {
				here = previous
			}
			if entries = here.appendTo(entries[:0]); len(entries) == 0 {
				return
			}
			for _, member := range slices.Backward(entries) {
				if compare(member, e) < 0 && !yield(member) {
					return
				}
			}
		}
	}
}
