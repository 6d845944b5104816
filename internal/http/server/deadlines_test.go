package server

import (
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestALazyDeadlineEndsACallWhenAPlainOneWould(t *testing.T) {
	in := func(seconds time.Duration) time.Time { return time.Now().Add(seconds * time.Second) }
	type side struct {
		set  func(net.Conn, time.Time) error
		call func(net.Conn, []byte) (int, error)
	}
	for _, s := range []side{
		{net.Conn.SetReadDeadline, net.Conn.Read}, {net.Conn.SetWriteDeadline, net.Conn.Write},
		{net.Conn.SetDeadline, net.Conn.Read}, {net.Conn.SetDeadline, net.Conn.Write},
	} {
		synctest.Test(t, func(t *testing.T) {
			inner, _ := net.Pipe()
			c := WithLazyDeadlines(inner)
			set := func(at time.Time) { assert.NoError(t, s.set(c, at)) }
			waits := func(why string, seconds time.Duration) {
				want := in(seconds)
				_, err := s.call(c, []byte{0})
				assert.ErrorIs(t, err, os.ErrDeadlineExceeded, why)
				assert.Equal(t, want, time.Now(), why)
			}

			set(in(1))
			set(in(5))
			waits("the later setting holds", 5)
			waits("it stays in force", 0)

			set(in(60))
			time.AfterFunc(time.Second, func() { set(in(2)) })
			waits("it is brought forward during the call", 3)

			set(in(2))
			time.AfterFunc(time.Second, func() { set(in(9)) })
			waits("it is put off during the call", 10)

			set(time.Time{})
			time.AfterFunc(time.Hour, func() { assert.NoError(t, c.Close()) })
			_, err := s.call(c, []byte{0})
			assert.ErrorIs(t, err, io.ErrClosedPipe, "it is lifted")
		})
	}
}
