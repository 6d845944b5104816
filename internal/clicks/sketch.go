package clicks

import (
	"math"
	"math/bits"
	"slices"
)

// A sketch counts distinct visitors, given their 32-bit hashes.
//
// Up to maxExact it is the sorted hashes themselves: four bytes a visitor, and
// exact. Past that it is a HyperLogLog of one-byte registers, four to a word.
// Its length tells which. Either way it is one allocation without pointers,
// which matters where most links have a handful of visitors.
type sketch []uint32

const (
	// 2^14 registers take 16 KiB, and have a standard error of 0.81%.
	indexBits = 14
	registers = 1 << indexBits
	maxRank   = 32 - indexBits + 1
	denseLen  = registers / 4
	// maxExact keeps the shifting that an insertion needs to a few KiB.
	maxExact = denseLen / 4
)

func (s sketch) dense() bool { return len(s) == denseLen }

func (s *sketch) add(hash uint32) {
	if !s.dense() {
		i, found := slices.BinarySearch(*s, hash)
		if found {
			return
		}
		if len(*s) < maxExact {
			*s = slices.Insert(*s, i, hash)
			return
		}
		s.makeDense()
	}
	s.raise(hash>>(32-indexBits), min(uint32(bits.LeadingZeros32(hash<<indexBits))+1, maxRank))
}

func (s *sketch) makeDense() {
	hashes := *s
	*s = make(sketch, denseLen)
	for _, hash := range hashes {
		s.add(hash)
	}
}

func (s sketch) register(i uint32) uint32 { return s[i/4] >> (i % 4 * 8) & 0xff }

func (s sketch) raise(i, rank uint32) {
	if old := s.register(i); rank > old {
		s[i/4] += (rank - old) << (i % 4 * 8)
	}
}

func (s *sketch) merge(other sketch) {
	if !other.dense() {
		for _, hash := range other {
			s.add(hash)
		}
		return
	}
	if !s.dense() {
		s.makeDense()
	}
	// Four registers at once: a rank is under 128, so the top bit of each byte
	// can say which is greater.
	const tops = 0x80808080
	for i, theirs := range other {
		ours := (*s)[i]
		keep := ((ours | tops) - theirs) & tops >> 7 * 0xff
		(*s)[i] = ours&keep | theirs&^keep
	}
}

// count uses the improved estimator of Otmar Ertl, "New cardinality estimation
// algorithms for HyperLogLog sketches" (2017), which needs no table of biases.
// Its term for full registers is left out: that matters only past a billion.
func (s sketch) count() uint64 {
	if !s.dense() {
		return uint64(len(s))
	}
	var ranks [maxRank + 1]float64
	for i := range uint32(registers) {
		ranks[min(s.register(i), maxRank)]++
	}
	sum := registers * sigma(ranks[0]/registers)
	for rank := 1; rank <= maxRank; rank++ {
		sum += math.Ldexp(ranks[rank], -rank)
	}
	return uint64(math.Round(registers * registers / (2 * math.Ln2) / sum))
}

// sigma is x + x² + 2x⁴ + 4x⁸ + …, the weight of the share x of registers that are empty.
func sigma(x float64) float64 {
	sum := x
	for weight, before := 1.0, -1.0; sum != before; weight *= 2 {
		x *= x
		before, sum = sum, sum+x*weight
	}
	return sum
}
