package memory

import (
	"bytes"
	"net"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A stub always has bytes to read, and room to write.
type stub struct {
	net.Conn
	closed bool
}

func (*stub) Read(b []byte) (int, error)  { return len(b), nil }
func (*stub) Write(b []byte) (int, error) { return len(b), nil }
func (s *stub) Close() error              { s.closed = true; return nil }

type stubs struct {
	net.Listener
	err error
}

func (s *stubs) Accept() (net.Conn, error) { return new(stub), s.err }

func accept(t *testing.T, l *Listener) net.Conn {
	time.Sleep(time.Millisecond) // on the bubble's clock
	c, err := l.Accept()
	require.NoError(t, err)
	return c
}

func closed(c net.Conn) bool { return c.(*conn).Conn.(*stub).closed }

func TestIdleAndSlowConnectionsMakeWayForOnesThatAreServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newListener(new(stubs), func() int64 { return 100 * connCost }, func(int64) {})
		served, slow, upload := accept(t, l), accept(t, l), accept(t, l)
		for range 10_000 {
			require.False(t, closed(accept(t, l)))
			require.LessOrEqual(t, len(l.conns), 100)
			_, _ = served.Write([]byte("x"))
			_, _ = slow.Read(make([]byte, 1))
			_, _ = upload.Read(make([]byte, 32<<10))
		}
		assert.False(t, closed(served))
		assert.False(t, closed(upload))
		assert.True(t, closed(slow))
	})
}

func TestAnUnfinishedRequestIsChargedUntilItIsAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newListener(new(stubs), func() int64 { return 100 * connCost }, func(int64) {})
		c := accept(t, l)
		_, _ = c.Read(make([]byte, 30<<10))
		_, _ = c.Write([]byte("HTTP/1.1 100 Continue\r\n\r\n"))
		assert.EqualValues(t, connCost+60<<10, l.used)
		_, _ = c.Write(nil)
		assert.EqualValues(t, connCost, l.used)

		_, _ = c.Read(bytes.Repeat([]byte("a:\n"), 1000))
		assert.Greater(t, l.used, int64(100<<10), "many small headers")

		require.NoError(t, c.Close())
		_, _ = c.Read(make([]byte, 30<<10))
		assert.Zero(t, l.used)
	})
}

func TestRunningOutOfFileDescriptorsFreesSome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := new(stubs)
		l := newListener(inner, func() int64 { return unlimited }, func(int64) {})
		oldest, newest := accept(t, l), accept(t, l)
		inner.err = &net.OpError{Op: "accept", Err: syscall.EMFILE}
		_, err := l.Accept()
		assert.Error(t, err)
		assert.True(t, closed(oldest))
		assert.False(t, closed(newest))
	})
}
