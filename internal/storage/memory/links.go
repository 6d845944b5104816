package memory

import (
	"fmt"
	"hash/maphash"
	"strings"
	"sync/atomic"
	"unicode"

	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/keygen"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// Each collection corrects the sum of these estimates, but a forecast has only
// them. BenchmarkCost compares them with what the store and the lists take.
const (
	linkOverhead     = 68  // map bucket, entry, counter, the record's header, a place in two lists
	tagOverhead      = 5   // a place in the tag's lists
	expiryOverhead   = 16  // the time, and a place in the sweep's list
	capitalsOverhead = 130 // the index entry that finds an alias in any case
	wordOverhead     = 12  // the start of a list, or a word of a dictionary
)

// repackFactor is how many bytes the store copies, in time, for each that dies.
const repackFactor = 16

func cost(l shortener.Link) int64 {
	if l.URL == "" && l.Extras.IsZero() {
		return 0
	}
	n := linkOverhead + field.Size(l)*17/16 + tagOverhead*len(l.Tags) // pages are not quite full
	if !l.ExpiresAt.IsZero() {
		n += expiryOverhead
	}
	if l.Code != "" && len(l.Code) != keygen.Length { // it is a string in the map, and in a list
		n += 8 + 2*len(l.Code)
	}
	if l.Kind == store.Alias && strings.ContainsFunc(l.Code, unicode.IsUpper) {
		n += capitalsOverhead
	}
	return int64(n)
}

// seenWords remembers the owners, tags and hosts of recent links, by their
// hashes. One that it has forgotten is charged for again, until the next collection.
type seenWords [1 << 12]atomic.Uint32

var wordSeed = maphash.MakeSeed()

// cost returns the bytes of the words that l is the first to have.
func (s *seenWords) cost(l shortener.Link) (bytes int64) {
	see := func(scope, word string, size int) {
		h := maphash.Comparable(wordSeed, [2]string{scope, word})
		mark := uint32(h>>32) | 1
		previous := s[h%uint64(len(s))].Swap(mark)
		if previous != mark {
			bytes += int64(wordOverhead + size*5/4)
		}
	}
	_, host, _ := strings.Cut(l.URL, "//")
	host, _, _ = strings.Cut(host, "/")
	see("//", host, min(len(host), 64))
	see(l.Owner, "", 2*len(l.Owner)+len(l.Origin)) // the store keeps the two as one word
	for _, tag := range l.Tags {
		see(l.Owner, tag, len(l.Owner)+2*len(tag)) // it has a list for the owner, and one for admins
	}
	return bytes
}

// Admit refuses a new link, or an edit that makes one larger, if it does not
// fit. Strangers may fill only half, so that they cannot lock the owners out.
func (c *Ceiling) Admit(before, after shortener.Link, stranger bool) error {
	if stranger && c.Room() < c.emptyRoom/2 {
		return shortener.Errorf(shortener.OutOfMemory, "", "This server has no more room for links made without an API key.")
	}
	if before.Code != "" {
		c.words.cost(before) // marks the words that it already has, so that the edit is not charged for them
	}
	if growth := cost(after) - cost(before) + c.words.cost(after); growth > 0 && !c.take(growth) {
		return c.refuse("The server's memory is full.", "Delete links")
	}
	return nil
}

// Forecast returns a function that refuses links as Admit would, were they all
// made, each by a request that then has held bytes reserved. It charges nothing.
func (c *Ceiling) Forecast() func(l shortener.Link, held int64) error {
	room, words := c.Room(), new(seenWords)
	return func(l shortener.Link, held int64) error {
		room -= cost(l) + words.cost(l)
		if room < max(held-c.overdraft, 0) {
			return c.refuse("The server's memory would be full before this row.", "Delete links")
		}
		return nil
	}
}

// refuse says why there is no room, what holds the memory, and what to do.
func (c *Ceiling) refuse(why, remedy string) error {
	if held := c.links.Load(); held != nil {
		links, deleted := (*held).Len(), (*held).Tombstones()
		why += fmt.Sprintf(" It holds %d links and %d deleted aliases.", links, deleted)
		if deleted > links/10 {
			remedy = "Have an admin forget deleted aliases with DELETE /api/v1/deleted, " + strings.ToLower(remedy)
		}
	}
	return shortener.Errorf(shortener.OutOfMemory, "", "%s %s, or restart it with a larger -max-memory.", why, remedy)
}

// Forgot gives back what some deleted aliases held.
func (c *Ceiling) Forgot(aliases int) { c.refund(int64(aliases) * linkOverhead) }

// Changed gives back what a deletion or an edit has freed.
func (c *Ceiling) Changed(before, after shortener.Link) {
	freed := cost(before) - cost(after)
	if cost(after) == 0 && before.Kind != store.Generated {
		freed -= linkOverhead + 2*int64(len(before.Code)) // its tombstone stays
	}
	if freed > 0 {
		c.refund(freed)
	}
	c.throttle(repackFactor * cost(before)) // or a bulk change would outrun the collector
}
