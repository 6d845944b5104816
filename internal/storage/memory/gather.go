package memory

// Links are what a Ceiling needs of the store. See store.Store.
type Links interface {
	Len() int
	Tombstones() int
	Gather(pause func(allocated int64))
}

// Hold tells the ceiling which links it holds. It is for the start, before any request.
func (c *Ceiling) Hold(links Links) { c.links.Store(&links) }

// gather makes the frequent collections of a nearly full server cheaper. It is due
// again once a twentieth more links have come, whose entries are scattered.
func (c *Ceiling) gather() {
	held := c.links.Load()
	if held == nil || c.Room() > c.size/10 || (*held).Len() <= c.gathered+c.gathered/20 {
		return
	}
	c.gathered = (*held).Len()
	for range 2 { // the first leaves holes where the entries were, which the second fills
		(*held).Gather(func(allocated int64) {
			c.throttle(allocated)
			c.Yield()
		})
		c.heap.collect()
	}
}
