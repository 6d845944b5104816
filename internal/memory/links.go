package memory

import (
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// These estimates need only be close: each collection corrects their sum.
const (
	linkOverhead = 80 // map bucket, entry, counter, the record's header, a place in a list
	tagOverhead  = 16 // a place in the tag's list
)

func cost(link shortener.Link) int64 {
	if link.URL == "" {
		return 0
	}
	n := linkOverhead + len(link.URL) + len(link.Title)
	for _, tag := range link.Tags {
		n += tagOverhead + len(tag)
	}
	return int64(n)
}

// Admit refuses a new link, or an edit that makes one larger, if it does not
// fit. Strangers may fill only half, so that they cannot lock the owners out.
func (c *Ceiling) Admit(p shortener.Proposal, stranger bool) error {
	growth := cost(p.Link) - cost(p.Before)
	switch {
	case stranger && c.halfFull():
		return &shortener.Error{Reason: shortener.OutOfMemory, Detail: "This server has no more room for links made without an API key."}
	case growth > 0 && !c.Take(growth):
		return &shortener.Error{Reason: shortener.OutOfMemory, Detail: "The server's memory is full. Delete links, or restart it with a larger -max-memory."}
	}
	return nil
}

// Changed gives back what a deletion or an edit has freed.
func (c *Ceiling) Changed(before, after shortener.Link) {
	freed := cost(before) - cost(after)
	if after.URL == "" && before.Kind != store.Generated {
		freed -= linkOverhead // its tombstone stays
	}
	if freed > 0 {
		c.Give(freed)
	}
}
