package server

import (
	"errors"
	"net"
	"sync"
	"time"
)

// A lazyConn sets a deadline only when a call needs it. net/http moves a
// connection's deadlines eight times a request, each time with a timer of the
// runtime's, and most of them are replaced before anything is read or written.
type lazyConn struct {
	net.Conn
	read, write deadline
}

// WithLazyDeadlines wraps a TCP connection that net/http is to serve.
func WithLazyDeadlines(c net.Conn) net.Conn {
	return &lazyConn{Conn: c, read: deadline{apply: c.SetReadDeadline}, write: deadline{apply: c.SetWriteDeadline}}
}

func (c *lazyConn) Read(b []byte) (int, error)         { return c.read.during(c.Conn.Read, b) }
func (c *lazyConn) Write(b []byte) (int, error)        { return c.write.during(c.Conn.Write, b) }
func (c *lazyConn) SetReadDeadline(t time.Time) error  { return c.read.set(t) }
func (c *lazyConn) SetWriteDeadline(t time.Time) error { return c.write.set(t) }
func (c *lazyConn) SetDeadline(t time.Time) error      { return errors.Join(c.read.set(t), c.write.set(t)) }

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *lazyConn) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }

type deadline struct {
	apply func(time.Time) error

	mu      sync.Mutex
	at      time.Time
	waiting bool // at is yet to be applied
	calls   int  // in progress, which a new deadline must reach at once
}

func (d *deadline) set(t time.Time) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.at, d.waiting = t, d.calls == 0
	if d.waiting {
		return nil
	}
	return d.apply(t)
}

func (d *deadline) during(call func([]byte) (int, error), b []byte) (n int, err error) {
	d.mu.Lock()
	if d.waiting {
		err = d.apply(d.at) // fails only once the connection is closed
		d.waiting = false
	}
	d.calls++
	d.mu.Unlock()

	if err == nil {
		n, err = call(b)
	}
	d.mu.Lock()
	d.calls--
	d.mu.Unlock()
	return n, err
}
