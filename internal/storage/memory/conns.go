package memory

import (
	"bytes"
	"cmp"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// connCost is what net/http holds for a connection: a stack and two buffers.
	connCost = 24 << 10
	// A request is held besides: its bytes in slices that double, and a map entry
	// for each line. An ordinary one weighs less than lightRequest, and is not
	// charged. Past maxRequest bytes it is a stream, which its handler accounts for.
	lineCost     = 120
	lightRequest = 8 << 10
	maxRequest   = 96 << 10
	// On a full server, connections may use this much of the room for garbage.
	connPercent = 3
	minConns    = 128
)

// Listen returns a listener whose connections stay within the ceiling. When
// they would not, those that have gone longest without an answer are closed,
// so idle and slow clients make way for new ones and never the reverse.
func (c *Ceiling) Listen(inner net.Listener) net.Listener { return &listener{inner, c.conns} }

// Evicted returns how many connections have been closed to make room.
func (c *Ceiling) Evicted() uint64 { return c.conns.evicted.Load() }

// connShare is what connections may use of the room for garbage.
func (c *Ceiling) connShare() int64 { return max(c.size/100*connPercent, minConns*connCost) }

// connAllowance adds a third of what neither links nor requests have taken.
func (c *Ceiling) connAllowance() int64 { return c.connShare() + max(c.free(), 0)/3 }

// A connTable bounds the memory of the connections of every listener.
type connTable struct {
	allowance func() int64
	throttle  func(bytes int64) // may wait
	start     time.Time
	evicted   atomic.Uint64
	used      atomic.Int64 // written under mu

	mu    sync.Mutex
	conns map[*conn]int64 // what each is charged
}

func newConnTable(allowance func() int64, throttle func(int64)) *connTable {
	return &connTable{allowance: allowance, throttle: throttle, start: time.Now(), conns: map[*conn]int64{}}
}

type listener struct {
	net.Listener
	table *connTable
}

func (l *listener) Accept() (net.Conn, error) {
	c, err := l.table.accept(l.Listener, connCost)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (t *connTable) accept(from net.Listener, cost int64) (*conn, error) {
	t.throttle(cost)
	inner, err := from.Accept()
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		if errors.Is(err, syscall.EMFILE) { // file descriptors ran out before memory did
			t.evict(t.used.Load())
		}
		return nil, err
	}
	c := &conn{Conn: inner, table: t}
	c.touch()
	t.set(c, cost)
	return c, nil
}

// trim closes connections if the allowance has shrunk.
func (t *connTable) trim() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.evict(t.allowance())
}

// charge changes what an open connection is charged.
func (t *connTable) charge(c *conn, n int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, open := t.conns[c]; open {
		t.set(c, n)
	}
}

func (t *connTable) set(c *conn, n int64) {
	t.used.Add(n - t.conns[c])
	t.conns[c] = n
	t.evict(t.allowance())
}

// evict closes the stalest connections if they have reached limit. It goes down
// to 7/8 of it, so that the cost of sorting them is shared by many accepts.
func (t *connTable) evict(limit int64) {
	if t.used.Load() < limit {
		return
	}
	type aged struct {
		*conn
		at int64
	}
	all := make([]aged, 0, len(t.conns))
	for c := range t.conns {
		all = append(all, aged{c, c.active.Load()})
	}
	slices.SortFunc(all, func(a, b aged) int { return cmp.Compare(a.at, b.at) })
	for _, c := range all {
		if t.used.Load() <= limit/8*7 {
			return
		}
		t.forget(c.conn)
		t.evicted.Add(1)
		_ = c.Conn.Close() // its goroutine's next read or write fails, and it ends
	}
}

func (t *connTable) forget(c *conn) {
	t.used.Add(-t.conns[c])
	delete(t.conns, c)
}

// A conn takes no lock for an ordinary request.
type conn struct {
	net.Conn
	table   *connTable
	active  atomic.Int64 // when it was opened, answered, or last fed a stream
	request atomic.Int64 // bytes read since the last answer
	weight  atomic.Int64 // the memory that they may take
}

func (c *conn) touch() { c.active.Store(int64(time.Since(c.table.start))) }

func (c *conn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if n == 0 {
		return n, err
	}
	added := int64(2*n + lineCost*bytes.Count(b[:n], []byte("\n")))
	if c.request.Add(int64(n)) > maxRequest {
		c.touch()
	} else if weight := c.weight.Add(added); weight > lightRequest {
		c.table.charge(c, connCost+weight)
		c.table.throttle(added)
	}
	return n, err
}

func (c *conn) Write(b []byte) (int, error) {
	if bytes.HasPrefix(b, []byte("HTTP/1.1 100 ")) { // "go on": the request is still held
		return c.Conn.Write(b)
	}
	c.touch()
	c.request.Store(0)
	if c.weight.Swap(0) > lightRequest {
		c.table.charge(c, connCost)
	}
	return c.Conn.Write(b)
}

func (c *conn) Close() error {
	c.table.mu.Lock()
	c.table.forget(c)
	c.table.mu.Unlock()
	return c.Conn.Close()
}

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *conn) CloseWrite() error {
	if tcp, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return tcp.CloseWrite()
	}
	return nil
}
