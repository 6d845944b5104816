package journal

import (
	"context"
	"hash/maphash"
	"strings"
	"sync"

	"example.com/urlshort/store"
)

// stripeCount keeps redirects to different links from meeting at one mutex.
const stripeCount = 8

var codeSeed = maphash.MakeSeed()

// A clickedSet holds the totals that are yet to be saved, so that saving them
// needs no second look at the links. A stripe's mutex is held for one update,
// and never across a call to the disk.
type clickedSet [stripeCount]struct {
	mu    sync.Mutex
	codes codes
	spare codes    // the last drain's maps, emptied; only drain touches them
	_     [24]byte // fills the cache line
}

// codes of 8 bytes, which is nearly all of them, are kept without allocating.
type codes struct {
	keys  map[[8]byte]total
	names map[string]*total // assigning to a string key would keep the caller's string
}

// A total is the hits of the link that has this Seq.
type total struct{ seq, hits uint64 }

// later returns the total of the later link or, for one link, the higher.
func later(a, b total) total {
	if a.seq > b.seq || a.seq == b.seq && a.hits > b.hits {
		return a
	}
	return b
}

func (s *clickedSet) add(code string, t total) {
	stripe := &s[maphash.String(codeSeed, code)%stripeCount]
	stripe.mu.Lock()
	defer stripe.mu.Unlock()
	c := &stripe.codes
	if c.keys == nil {
		*c = codes{map[[8]byte]total{}, map[string]*total{}}
	}
	if len(code) == 8 {
		key := [8]byte([]byte(code))
		c.keys[key] = later(c.keys[key], t)
	} else if known := c.names[code]; known != nil {
		*known = later(*known, t)
	} else {
		c.names[strings.Clone(code)] = new(t)
	}
}

// drain takes every code out of the set, and passes it to each, which may put
// it back. One goroutine calls it at a time.
func (s *clickedSet) drain(each func(code string, t total)) {
	for i := range s {
		stripe := &s[i]
		stripe.mu.Lock()
		taken := stripe.codes
		stripe.codes = stripe.spare
		stripe.mu.Unlock()

		for key, t := range taken.keys {
			each(string(key[:]), t)
		}
		for name, t := range taken.names {
			each(name, *t)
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
const maxSpare = 32 << 10

// hitsChunk is larger than chunkSize, so that even on a disk that takes 10 ms
// to sync, the hits of 400,000 links are saved within a tick.
const hitsChunk = 1 << 20

// saveHits records the total of each link that was clicked since the last call.
// It takes the totals first and writes them last, with the analytics in between,
// so that a crash leaves no total without its clicks. One goroutine calls it at a time.
func (j *Journal) saveHits() error {
	type count struct {
		code string
		total
	}
	var counts []count
	j.clicked.drain(func(code string, t total) { counts = append(counts, count{code, t}) })

	err := j.dumpAnalytics(false, func(blob []byte) error {
		j.unsaved = j.unsaved.analytics(blob)
		return j.writeUnsaved(hitsChunk)
	})
	change := store.Change{Op: store.OpCount}
	for _, c := range counts {
		if err != nil {
			j.clicked.add(c.code, c.total)
			continue
		}
		change.Link.Code, change.Link.Seq, change.Link.Hits = c.code, c.seq, c.hits
		j.unsaved = j.unsaved.change(&change)
		err = j.writeUnsaved(hitsChunk)
	}
	if err != nil {
		return err
	}
	return j.writeUnsaved(0)
}

// writeUnsaved appends j.unsaved if it is longer than size. After a failure it
// stays for the next try: a record that is replayed twice does no harm.
func (j *Journal) writeUnsaved(size int) error {
	if len(j.unsaved) <= size {
		return nil
	}
	err := j.append(j.unsaved)
	if err == nil {
		j.unsaved = j.unsaved[:0]
	}
	return err
}

// earlyHits are the links, by code, whose hits reached the disk ahead of their clicks: through
// an edit, or a redirect that waited because of MaxHits. saveHits then repeats the
// total, so those that are left at the end of a replay have lost clicks in a crash.
type earlyHits map[string]bool

// note takes a change that the store does not show yet.
func (early earlyHits) note(links *store.Store, c *store.Change) {
	old, err := links.Get(context.Background(), c.Link.Code)
	switch {
	case err != nil || old.Seq != c.Link.Seq:
		delete(early, c.Link.Code)
	case c.Link.Hits > old.Hits && (c.Op == store.OpPut || old.MaxHits != 0):
		early[strings.Clone(c.Link.Code)] = true
	case c.Link.Hits >= old.Hits && c.Op == store.OpCount:
		delete(early, c.Link.Code)
	}
}
