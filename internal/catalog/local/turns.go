package local

import (
	"context"
	"sync"
)

// turns lets the requests that share a key run one after the other. It holds
// only the keys of requests that are running. The zero value is ready to use.
type turns[K comparable] struct {
	mu      sync.Mutex
	running map[K]chan struct{} // closed when the turn ends
}

// take waits for key's turn, or until ctx is done. The caller must call end.
func (t *turns[K]) take(ctx context.Context, key K) (end func(), err error) {
	for {
		t.mu.Lock()
		ended, busy := t.running[key]
		if !busy {
			break
		}
		t.mu.Unlock()
		select {
		case <-ended:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	defer t.mu.Unlock()
	if t.running == nil {
		t.running = map[K]chan struct{}{}
	}
	ended := make(chan struct{})
	t.running[key] = ended
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.running, key)
		close(ended)
	}, nil
}
