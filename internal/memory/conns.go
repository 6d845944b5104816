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
func (c *Ceiling) Listen(inner net.Listener) *Listener {
	reserve := max(c.size/100*connPercent, minConns*connCost)
	// What is free shrinks as connections grow, so with half of it they settle at a third.
	return newListener(inner, func() int64 { return reserve + max(c.free.Load(), 0)/2 }, c.churn)
}

// A Listener bounds the memory of its connections.
type Listener struct {
	net.Listener
	allowance func() int64
	churn     func(bytes int64) // may wait
	start     time.Time
	evicted   atomic.Uint64

	mu    sync.Mutex
	conns map[*conn]int64 // what each is charged
	used  int64
}

func newListener(inner net.Listener, allowance func() int64, churn func(int64)) *Listener {
	return &Listener{Listener: inner, allowance: allowance, churn: churn, start: time.Now(), conns: map[*conn]int64{}}
}

// Evicted returns how many connections have been closed to make room.
func (l *Listener) Evicted() uint64 { return l.evicted.Load() }

// Accept implements net.Listener.
func (l *Listener) Accept() (net.Conn, error) {
	l.churn(connCost)
	inner, err := l.Listener.Accept()
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		if errors.Is(err, syscall.EMFILE) { // file descriptors ran out before memory did
			l.evict(l.used)
		}
		return nil, err
	}
	c := &conn{Conn: inner, listener: l}
	c.touch()
	l.set(c, connCost)
	return c, nil
}

// charge changes what an open connection is charged.
func (l *Listener) charge(c *conn, n int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, open := l.conns[c]; open {
		l.set(c, n)
	}
}

func (l *Listener) set(c *conn, n int64) {
	l.used += n - l.conns[c]
	l.conns[c] = n
	if allowance := l.allowance(); l.used > allowance {
		l.evict(allowance)
	}
}

// evict closes the stalest connections, down to 7/8 of limit so that the cost
// of sorting them is shared by many accepts.
func (l *Listener) evict(limit int64) {
	type aged struct {
		*conn
		at int64
	}
	all := make([]aged, 0, len(l.conns))
	for c := range l.conns {
		all = append(all, aged{c, c.active.Load()})
	}
	slices.SortFunc(all, func(a, b aged) int { return cmp.Compare(a.at, b.at) })
	for _, c := range all {
		if l.used <= limit/8*7 {
			return
		}
		l.forget(c.conn)
		l.evicted.Add(1)
		_ = c.Conn.Close() // its goroutine's next read or write fails, and it ends
	}
}

func (l *Listener) forget(c *conn) {
	l.used -= l.conns[c]
	delete(l.conns, c)
}

// A conn takes no lock for an ordinary request.
type conn struct {
	net.Conn
	listener *Listener
	active   atomic.Int64 // when it was opened, answered, or last fed a stream
	request  atomic.Int64 // bytes read since the last answer
	weight   atomic.Int64 // the memory that they may take
}

func (c *conn) touch() { c.active.Store(int64(time.Since(c.listener.start))) }

func (c *conn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if n == 0 {
		return n, err
	}
	added := int64(2*n + lineCost*bytes.Count(b[:n], []byte("\n")))
	if c.request.Add(int64(n)) > maxRequest {
		c.touch()
	} else if weight := c.weight.Add(added); weight > lightRequest {
		c.listener.charge(c, connCost+weight)
		c.listener.churn(added)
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
		c.listener.charge(c, connCost)
	}
	return c.Conn.Write(b)
}

func (c *conn) Close() error {
	c.listener.mu.Lock()
	c.listener.forget(c)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *conn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}
