package journal

import (
	"context"
	"hash/maphash"
	"strings"
	"sync"

	"example.com/urlshort/store"
)

// stripeCount keeps redirects to different links from meeting at one mutex.
const stripeCount = 64

var codeSeed = maphash.MakeSeed()

// A clickedSet holds the codes whose hits are yet to be saved. A stripe's mutex
// is held for one map operation, and never across a call to the disk.
type clickedSet [stripeCount]struct {
	mu    sync.Mutex
	codes codes
	spare codes    // the last drain's maps, emptied; only drain touches them
	_     [24]byte // fills the cache line
}

// codes of 8 bytes, which is nearly all of them, are kept without allocating.
type codes struct {
	keys  map[[8]byte]struct{}
	names map[string]struct{}
}

func (s *clickedSet) add(code string) {
	stripe := &s[maphash.String(codeSeed, code)%stripeCount]
	stripe.mu.Lock()
	defer stripe.mu.Unlock()
	c := &stripe.codes
	if c.keys == nil {
		*c = codes{map[[8]byte]struct{}{}, map[string]struct{}{}}
	}
	if len(code) == 8 {
		c.keys[[8]byte([]byte(code))] = struct{}{}
	} else if _, known := c.names[code]; !known {
		c.names[strings.Clone(code)] = struct{}{}
	}
}

// drain takes every code out of the set, and passes it to each, which may put
// it back. One goroutine calls it at a time.
func (s *clickedSet) drain(each func(code string)) {
	for i := range s {
		stripe := &s[i]
		stripe.mu.Lock()
		taken := stripe.codes
		stripe.codes = stripe.spare
		stripe.mu.Unlock()

		for key := range taken.keys {
			each(string(key[:]))
		}
		for name := range taken.names {
			each(name)
		}
		// A map never shrinks. Dropping one that has gone quiet, or is larger
		// than any steady load needs, frees what a burst made it take.
		if n := len(taken.keys) + len(taken.names); n == 0 || n > maxSpare {
			taken = codes{}
		}
		clear(taken.keys)
		clear(taken.names)
		stripe.spare = taken
	}
}

// maxSpare codes in each stripe are half a million links clicked a second.
const maxSpare = 4096

// hitsChunk is larger than chunkSize, so that even on a disk that takes 10 ms
// to sync, the hits of 400,000 links are saved within a tick.
const hitsChunk = 1 << 20

// saveHits records the total of each link that was clicked since the last call.
// A click that comes after its link was read puts the code in the set again.
func (j *Journal) saveHits() (err error) {
	var recs records
	var batch []string
	flush := func() {
		if err == nil {
			err = j.append(recs)
		}
		if err != nil {
			for _, code := range batch {
				j.clicked.add(code)
			}
		}
		recs, batch = recs[:0], batch[:0]
	}
	j.clicked.drain(func(code string) {
		e, err := j.state.Links.Get(context.Background(), code)
		if err != nil { // deleted since
			return
		}
		recs, batch = recs.change(&store.Change{Op: store.OpCount, Link: e.Link}), append(batch, code)
		if len(recs) >= hitsChunk {
			flush()
		}
	})
	flush()
	return err
}
