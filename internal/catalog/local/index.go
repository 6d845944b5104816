package local

import (
	"iter"
	"sync"

	"example.com/urlshort/store"
)

// maxBatch is the most that is read from a set under one hold of its lock: some
// ten microseconds' worth, which is how long a write may have to wait.
const maxBatch = 256

// An index orders some of the links by a key, which several may share.
type index struct {
	keyOf func(store.Link) (key uint64, indexed bool) // false for the zero Link

	mu  sync.Mutex
	set set
}

// reconcile sets the entries of these versions of a link from its current one.
func (x *index) reconcile(current func() store.Link, versions ...store.Link) {
	for _, version := range versions {
		if key, ok := x.keyOf(version); ok {
			x.settle(position{key, version.Code}, func() bool {
				now, ok := x.keyOf(current())
				return ok && now == key
			})
		}
	}
}

// settle makes p a member or not, as belongs says while the lock is held.
func (x *index) settle(p position, belongs func() bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.set.put(p, belongs())
}

// batches yields the entries with keys from first to last, at most size at a
// time. No lock is held while the loop's body runs.
func (x *index) batches(first, last uint64, size int) iter.Seq[[]position] {
	return func(yield func([]position) bool) {
		for next := (position{key: first}); ; {
			batch := x.read(next, last, size)
			if len(batch) == 0 || !yield(batch) || len(batch) < size {
				return
			}
			next = batch[size-1]
			next.code += "\x00" // the least that follows it
		}
	}
}

func (x *index) read(from position, last uint64, size int) (batch []position) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for p := range x.set.from(from) {
		if p.key > last || len(batch) == size {
			break
		}
		batch = append(batch, p)
	}
	return batch
}
