package links

import (
	"cmp"
	"slices"
)

// A Ranking keeps the first Size of the links that it is given, and holds at most twice as many.
type Ranking struct {
	Size    int
	Order   func(a, b Link) int     // of equals, the newer comes first
	Reserve func(bytes int64) error // may be nil

	links []Link
	full  bool // links[Size-1] is the one to beat
	held  holding
}

// MostHits is an Order.
func MostHits(a, b Link) int { return cmp.Compare(b.Hits, a.Hits) }

func (k *Ranking) compare(a, b Link) int { return cmp.Or(k.Order(a, b), cmp.Compare(b.Seq, a.Seq)) }

// Add fails only if the memory for l is refused.
func (k *Ranking) Add(l Link) error {
	if k.Size == 0 || k.full && k.compare(l, k.links[k.Size-1]) > 0 {
		return nil
	}
	k.links = append(k.links, l)
	err := k.held.add(l, k.Reserve)
	if len(k.links) == 2*k.Size {
		k.links, k.full = k.First(), true
	}
	return err
}

// First returns the first links so far, in order, and drops the rest.
func (k *Ranking) First() []Link {
	slices.SortFunc(k.links, k.compare)
	kept := min(k.Size, len(k.links))
	for _, dropped := range k.links[kept:] {
		k.held.used -= sizeOf(dropped)
	}
	k.links = slices.Delete(k.links, kept, len(k.links))
	return k.links
}
