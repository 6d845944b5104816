package clicks

import (
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"iter"
	"math"
	"slices"

	"example.com/urlshort/internal/agent"
)

// A facet is one of a report's five tables. The numbers are stored.
type facet uint32

const (
	countries facet = iota
	devices
	browsers
	systems
	referrers
	facetCount
)

// A label is a name within a facet, as a number: the facet in the top three
// bits, and an id in the rest. In each facet, id 0 is "other".
type label uint32

const (
	idBits = 29
	// Among referrers, ids from idHost up are hashes of a host.
	idOther, idDirect, idHost = 0, 1, 2
)

func (f facet) label(id uint32) label { return label(uint32(f)<<idBits | id) }
func (l label) facet() facet          { return facet(l >> idBits) }
func (l label) id() uint32            { return uint32(l) & (1<<idBits - 1) }
func (l label) isHost() bool          { return l >= referrers.label(idHost) }

func referrerLabel(host []byte) label {
	switch {
	case len(host) == 0:
		return referrers.label(idDirect)
	case len(host) > maxHost:
		return referrers.label(idOther)
	}
	return referrers.label(max(uint32(maphash.Bytes(seed, host)>>(64-idBits)), idHost))
}

// A cell is the clicks under one label.
type cell struct {
	label label
	// missed is, for a host, how many of its clicks may have gone to "other"
	// before it had a cell. For the referrers' "other" it is the greatest
	// weight that a host had when it was folded in.
	missed uint32
	clicks uint64
}

func (c cell) weight() uint64 { return c.clicks + uint64(c.missed) }

// A row is a cell and, if it is a host's, the host.
type row struct {
	cell
	host []byte
}

// name is for a label that is no host's.
func (l label) name() string {
	id := l.id()
	switch f := l.facet(); {
	case id == idOther:
		return nameOther
	case f == countries:
		return countryName(id - 1)
	case f == devices:
		return agent.Device(id - 1).String()
	case f == browsers:
		return agent.Browser(id - 1).String()
	case f == systems:
		return agent.System(id - 1).String()
	}
	return nameDirect
}

// A tally is the five tables of one UTC day, in a form that is quick to add to.
//
// Only referrers have no end of names. When maxHosts are held, the lighter half
// is folded into "other". A newcomer weighs as much as the heaviest host folded
// so far, as in the Space-Saving algorithm, so a leader that arrives late still
// wins a place. Its reported count has only the clicks that are known to be its own.
type tally struct {
	cells []cell // in order of label, so that hosts come last
	hosts []byte // for each host, in no order: its label, a byte of length, its name
}

// maxHosts is such that the half that stays can fill a report's table.
const maxHosts = 128

func (t *tally) addClick(c *Click) {
	if t.cells == nil {
		t.cells = make([]cell, 0, facetCount)
	}
	t.cell(countries.label(c.Country.number()+1)).clicks++
	t.cell(devices.label(uint32(c.Agent.Device)+1)).clicks++
	t.cell(browsers.label(uint32(c.Agent.Browser)+1)).clicks++
	t.cell(systems.label(uint32(c.Agent.System)+1)).clicks++
	t.add(row{cell{label: referrerLabel(c.Referrer), clicks: 1}, c.Referrer})
}

func (t *tally) add(r row) {
	i, found := t.find(r.label)
	if !found && r.label.isHost() {
		if first, _ := t.find(referrers.label(idHost)); len(t.cells)-first >= maxHosts {
			t.fold(first)
		}
		if other, ok := t.find(referrers.label(idOther)); ok {
			r.missed = max(r.missed, t.cells[other].missed)
		}
		t.hosts = appendHost(t.hosts, r)
	}
	if !found {
		i, _ = t.find(r.label)
		t.cells = slices.Insert(t.cells, i, r.cell)
		return
	}
	t.cells[i].clicks += r.clicks
	t.cells[i].missed = max(t.cells[i].missed, r.missed)
}

func appendHost(hosts []byte, r row) []byte {
	hosts = slices.Grow(hosts, 5+len(r.host))
	hosts = binary.LittleEndian.AppendUint32(hosts, uint32(r.label))
	return append(append(hosts, byte(len(r.host))), r.host...)
}

// cell returns the cell of a label that is no host, and makes it if need be.
func (t *tally) cell(l label) *cell {
	i, found := t.find(l)
	if !found {
		t.cells = slices.Insert(t.cells, i, cell{label: l})
	}
	return &t.cells[i]
}

// find is slices.BinarySearchFunc without its calls: it runs five times a click.
func (t *tally) find(l label) (int, bool) {
	low, high := 0, len(t.cells)
	for low < high {
		if mid := int(uint(low+high) / 2); t.cells[mid].label < l {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low, low < len(t.cells) && t.cells[low].label == l
}

// fold moves the lighter half of the hosts, whose cells begin at first, to "other".
func (t *tally) fold(first int) {
	hosts := t.cells[first:]
	slices.SortFunc(hosts, func(a, b cell) int {
		return cmp.Or(cmp.Compare(b.weight(), a.weight()), cmp.Compare(b.clicks, a.clicks))
	})
	stay, leave := hosts[:maxHosts/2], hosts[maxHosts/2:]
	other := cell{label: referrers.label(idOther), missed: uint32(min(leave[0].weight(), math.MaxUint32))}
	for _, c := range leave {
		other.clicks += c.clicks
	}
	slices.SortFunc(stay, func(a, b cell) int { return cmp.Compare(a.label, b.label) })
	t.cells = t.cells[:first+len(stay)]

	kept := t.hosts[:0]
	for r := range t.hostRows() {
		kept = appendHost(kept, r)
	}
	t.hosts = kept
	t.add(row{cell: other})
}

// rows yields every row, in an order that is the same in every process.
func (t *tally) rows() iter.Seq[row] {
	return func(yield func(row) bool) {
		for _, c := range t.cells {
			if !c.label.isHost() && !yield(row{cell: c}) {
				return
			}
		}
		t.hostRows()(yield)
	}
}

// hostRows yields the hosts that have a cell, oldest first.
func (t *tally) hostRows() iter.Seq[row] {
	return func(yield func(row) bool) {
		for b := t.hosts; len(b) > 0; {
			l, host := label(binary.LittleEndian.Uint32(b)), b[5:5+int(b[4])]
			b = b[5+len(host):]
			if i, ok := t.find(l); ok && !yield(row{t.cells[i], host}) {
				return
			}
		}
	}
}
