package links

import (
	"context"
	"sync"
)

// Locks has a mutex for every key. It holds only the keys of requests that are
// running. The zero value is ready to use.
type Locks[K comparable] struct {
	held sync.Map // by key, a channel that unlock closes
}

// Lock waits for the key, or until ctx is done.
func (l *Locks[K]) Lock(ctx context.Context, key K) (unlock func(), err error) {
	released := make(chan struct{})
	for {
		other, busy := l.held.LoadOrStore(key, released)
		if !busy {
			break
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return func() {
		l.held.Delete(key)
		close(released)
	}, nil
}
