package memory

import "net"

// growStack gives a new goroutine at once the 16 KiB that a handshake or a request
// needs. Left to itself, Go doubles a stack three times on the way there, and moves
// every frame each time, which is a twentieth of a first click.
//
//go:noinline
func growStack() {
	var room [10 << 10]byte
	use(room[:])
}

//go:noinline
func use([]byte) {}

// RemoteAddr is the first call that net/http makes on a connection's own goroutine.
func (c *secureConn) RemoteAddr() net.Addr {
	growStack()
	return c.conn.RemoteAddr()
}
