package clicks

import (
	"encoding/binary"
	"net/netip"
	"sync"

	"example.com/urlshort/internal/clicks/agent"
	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/shortener"
)

// A buffer holds visits between the redirects and the reader.
//
// It is a row of lanes, each a block of bytes with a lock. A redirect copies its
// visit into the first lane that is neither locked nor full, so it never waits,
// allocates nothing, and leaves no request alive. The reader swaps
// each lane for an empty one. A quiet server touches only the first lanes, and
// the rest never become resident.
type buffer struct {
	lanes [laneCount]lane
	spare []byte // the reader's
}

// A lane is locked for tens of nanoseconds, so with this many a redirect finds
// them all taken only when most are full.
const laneCount = 16

type lane struct {
	mu     sync.Mutex
	visits []byte
	_      [32]byte // a cache line to each lane
}

// A visit is a field.Visit as it lies in a lane:
//
//	seq  time  address  passive  country  5 lengths  code, owner, agent, referrer, target
//	8    8     16       1        2        2 each     …                                     bytes
type visit struct {
	seq     uint64
	at      int64
	addr    netip.Addr
	passive bool
	country Country

	code, owner, agent, referrer, target []byte
}

const visitHead = 8 + 8 + 16 + 1 + 2 + 5*2

func (b *buffer) init(size int) {
	for i := range b.lanes {
		b.lanes[i].visits = make([]byte, 0, size/laneCount)
	}
	b.spare = make([]byte, 0, size/laneCount)
}

// put reports whether there was room.
func (b *buffer) put(link *shortener.Link, v *field.Visit, at int64) bool {
	texts := [...]string{link.Code, link.Owner, v.Agent[:min(len(v.Agent), agent.MaxLength)], authority(v.Referrer), v.Chosen}
	size := visitHead + len(texts[0]) + len(texts[1]) + len(texts[2]) + len(texts[3]) + len(texts[4])
	addr := v.Addr.As16()
	country := ParseCountry(v.Country)
	var passive byte
	if v.Passive() {
		passive = 1
	}
	for i := range b.lanes {
		l := &b.lanes[i]
		if !l.mu.TryLock() {
			continue
		}
		w := l.visits
		if cap(w)-len(w) < size {
			l.mu.Unlock()
			continue
		}
		w = binary.LittleEndian.AppendUint64(w, link.Seq)
		w = binary.LittleEndian.AppendUint64(w, uint64(at))
		w = append(append(w, addr[:]...), passive, country[0], country[1])
		for _, text := range texts {
			w = binary.LittleEndian.AppendUint16(w, uint16(len(text)))
		}
		for _, text := range texts {
			w = append(w, text...)
		}
		l.visits = l.visits[:len(w)]
		l.mu.Unlock()
		return true
	}
	return false
}

// take empties lane i. What it returns is good until the next call.
func (b *buffer) take(i int) []byte {
	l := &b.lanes[i]
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.visits) == 0 {
		return nil
	}
	l.visits, b.spare = b.spare[:0], l.visits
	return b.spare
}

// next fills v from the start of a lane's bytes, and returns the rest of them.
func (v *visit) next(b []byte) []byte {
	head := b[:visitHead]
	b = b[visitHead:]
	v.seq = binary.LittleEndian.Uint64(head)
	v.at = int64(binary.LittleEndian.Uint64(head[8:]))
	v.addr = netip.AddrFrom16([16]byte(head[16:])).Unmap()
	v.passive = head[32] == 1
	v.country = Country(head[33:])
	for i, text := range [...]*[]byte{&v.code, &v.owner, &v.agent, &v.referrer, &v.target} {
		n := binary.LittleEndian.Uint16(head[35+2*i:])
		*text, b = b[:n:n], b[n:]
	}
	return b
}
