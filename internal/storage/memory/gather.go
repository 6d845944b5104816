package memory

import "context"

// Links are what a Ceiling needs of the store. See store.Store.
type Links interface {
	Len() int
	Tombstones() int
	Gather(next func(bytes int64) bool)
}

// Hold tells the ceiling which links it holds. It is for the start, before any request.
func (c *Ceiling) Hold(links Links) { c.links.Store(&links) }

// gather makes the frequent collections of a nearly full server cheaper. It is due
// again once a twentieth more links have come, whose entries are scattered.
func (c *Ceiling) gather(ctx context.Context) {
	held := c.links.Load()
	if held == nil {
		return
	}
	links := *held
	c.gathered = min(c.gathered, links.Len())
	if c.Room() > c.size/10 || links.Len() <= c.gathered+c.gathered/20 {
		return
	}
	c.gathered = links.Len()
	for range 2 { // the first leaves holes where the entries were, which the second fills
		for bytes := range links.Gather {
			if ctx.Err() != nil {
				return
			}
			c.throttle(bytes)
			c.Yield()
		}
		c.heap.collect()
	}
}
