package memory

import (
	"fmt"
	"hash/maphash"
	"sync/atomic"

	"example.com/urlshort/internal/link"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// These estimates need only be close: each collection corrects their sum.
const (
	linkOverhead = 80  // map bucket, entry, counter, the record's header, a place in a list
	tagOverhead  = 16  // a place in the tag's list
	listOverhead = 300 // the list that a new owner, or an owner's new tag, begins
)

func cost(l shortener.Link) int64 {
	if l.URL == "" && l.Extras.IsZero() {
		return 0
	}
	return int64(linkOverhead + link.Size(l) + tagOverhead*len(l.Tags))
}

// seenLists remembers the owners and tags of recent links, by their hashes. One
// that it has forgotten is charged for again, until the next collection.
type seenLists [1 << 12]atomic.Uint32

var listSeed = maphash.MakeSeed()

// cost returns the bytes of the lists that l is the first to be in.
func (s *seenLists) cost(l shortener.Link) (bytes int64) {
	see := func(tag string) {
		h := maphash.Comparable(listSeed, [2]string{l.Owner, tag})
		if mark := uint32(h>>32) | 1; s[h%uint64(len(s))].Swap(mark) != mark {
			bytes += int64(listOverhead + len(l.Owner) + len(tag))
		}
	}
	see("")
	for _, tag := range l.Tags {
		see(tag)
	}
	return bytes
}

// Admit refuses a new link, or an edit that makes one larger, if it does not
// fit. Strangers may fill only half, so that they cannot lock the owners out.
func (c *Ceiling) Admit(p shortener.Proposal, stranger bool) error {
	if stranger && c.Room() < c.empty/2 {
		return shortener.Errorf(shortener.OutOfMemory, "", "This server has no more room for links made without an API key.")
	}
	if p.Before.Code != "" {
		c.lists.cost(p.Before) // its lists exist, whether or not they are remembered
	}
	if growth := cost(p.Link) - cost(p.Before) + c.lists.cost(p.Link); growth > 0 && !c.Take(growth) {
		return c.full()
	}
	return nil
}

// Forecast returns a function that refuses links as Admit would, were they all
// made, each by a request that then has held bytes reserved. It charges nothing.
func (c *Ceiling) Forecast() func(l shortener.Link, held int64) error {
	room, lists := c.Room(), new(seenLists)
	return func(l shortener.Link, held int64) error {
		if room -= cost(l) + lists.cost(l); room < max(held-c.working, 0) {
			return c.full()
		}
		return nil
	}
}

// Describe gives a refusal the counts of links and of deleted aliases to tell of.
// It is for the start, before any request.
func (c *Ceiling) Describe(links, deleted func() int) { c.links, c.deleted = links, deleted }

func (c *Ceiling) full() error {
	holders, remedy := "", "Delete links"
	if c.links != nil {
		holders = fmt.Sprintf(": it holds %d links and %d deleted aliases", c.links(), c.deleted())
		if c.deleted() > c.links()/10 {
			remedy = "Have an admin forget deleted aliases with DELETE /api/v1/deleted, delete links"
		}
	}
	return shortener.Errorf(shortener.OutOfMemory, "", "The server's memory is full%s. %s, or restart it with a larger -max-memory.", holders, remedy)
}

// Forgot gives back what some deleted aliases held.
func (c *Ceiling) Forgot(aliases int) { c.Give(int64(aliases) * linkOverhead) }

// Changed gives back what a deletion or an edit has freed.
func (c *Ceiling) Changed(before, after shortener.Link) {
	freed := cost(before) - cost(after)
	if cost(after) == 0 && before.Kind != store.Generated {
		freed -= linkOverhead // its tombstone stays
	}
	if freed > 0 {
		c.Give(freed)
	}
}
