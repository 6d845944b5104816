package memory

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// secureCost adds to connCost the records of TLS, and HTTP/2's tables and goroutines.
	secureCost = 64 << 10
	// streamCost is a request in flight, less its headers and body.
	streamCost = 12 << 10
	// HTTP/2 may have this many requests in flight, and this much of their bodies unread.
	maxStreams = 32
	bodyWindow = 256 << 10
	// Until a request is parsed, each 5 of its bytes may be a header. maxUnparsed
	// is a little over the server's limit on them.
	sealedByteCost = 2 + lineCost/5
	maxUnparsed    = 40 << 10
	// Less than this at a time may be pings and other control frames, which are no progress.
	leastProgress = 1 << 10
)

// ListenTLS is Listen for a listener that srv.ServeTLS will serve. TLS hides the
// requests from the listener, and HTTP/2 has many at once, so srv is changed to
// report them, and to bound what one connection can hold.
func (c *Ceiling) ListenTLS(inner net.Listener, srv *http.Server) net.Listener {
	type key struct{}
	of := func(conn net.Conn) *secureConn { return conn.(*tls.Conn).NetConn().(*secureConn) }
	srv.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, key{}, of(conn))
	}
	srv.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateIdle {
			of(conn).idle()
		}
	}
	next := srv.Handler
	srv.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		growStack()
		r.Context().Value(key{}).(*secureConn).begin(weigh(r))
		next.ServeHTTP(w, r)
	})
	srv.HTTP2 = &http.HTTP2Config{
		MaxConcurrentStreams: maxStreams, MaxReadFrameSize: 16 << 10, WriteByteTimeout: srv.WriteTimeout,
		MaxReceiveBufferPerConnection: bodyWindow, MaxReceiveBufferPerStream: bodyWindow,
	}
	// HTTP/2 has no limit of its own on the time for headers. The handshake may take as long again.
	return &secureListener{inner, c.conns, 2 * srv.ReadHeaderTimeout}
}

// weigh returns what a request may hold before its handler reserves anything.
func weigh(r *http.Request) int64 {
	n := streamCost + 2*len(r.RequestURI)
	for name, values := range r.Header {
		for _, value := range values {
			n += lineCost + 2*(len(name)+len(value))
		}
	}
	if r.ContentLength < 0 {
		return int64(n + bodyWindow)
	}
	return int64(n) + min(r.ContentLength, bodyWindow/2)*2
}

type secureListener struct {
	net.Listener
	table        *connTable
	firstRequest time.Duration // 0 is no limit
}

func (l *secureListener) Accept() (net.Conn, error) {
	inner, err := l.table.accept(l.Listener, secureCost)
	if err != nil {
		return nil, err
	}
	c := &secureConn{conn: inner, stopTimer: func() bool { return true }}
	if l.firstRequest > 0 {
		c.stopTimer = time.AfterFunc(l.firstRequest, func() { _ = inner.Close() }).Stop
	}
	return c, nil
}

// A secureConn is charged for each request since it was last idle, because one
// whose answer is not being read is still held after its handler has returned.
type secureConn struct {
	*conn
	stopTimer func() bool // stops the wait for a first request

	mu            sync.Mutex
	greeted       bool  // the server has answered the client's hello
	unparsed      int64 // bytes read while no request was in flight
	sum, heaviest int64 // of the requests' weights
}

// update runs change, and charges for the result.
func (c *secureConn) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	held := func() int64 { return c.unparsed*sealedByteCost + min(c.sum, maxStreams*c.heaviest) }
	before := held()
	change()
	if held() != before {
		c.table.charge(c.conn, secureCost+held())
	}
}

func (c *secureConn) begin(weight int64) {
	c.stopTimer()
	c.touch()
	c.update(func() {
		c.unparsed = 0
		c.sum += weight
		c.heaviest = max(c.heaviest, weight)
	})
	if weight > streamCost+lightRequest {
		c.table.throttle(weight)
	}
}

func (c *secureConn) idle() { c.update(func() { c.sum, c.heaviest = 0, 0 }) }

func (c *secureConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	var added int64
	c.update(func() {
		if c.sum == 0 {
			added = min(int64(n), maxUnparsed-c.unparsed)
			c.unparsed += added
		} else if n >= leastProgress {
			c.touch()
		}
	})
	if added >= leastProgress {
		c.table.throttle(added * sealedByteCost)
	}
	return n, err
}

func (c *secureConn) Write(b []byte) (int, error) {
	if len(b) >= leastProgress {
		c.touch()
	}
	c.update(func() {
		if !c.greeted {
			c.greeted, c.unparsed = true, 0
		}
	})
	return c.Conn.Write(b)
}

func (c *secureConn) Close() error {
	c.stopTimer()
	return c.conn.Close()
}
