package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/activation"

	"example.com/urlshort/internal/http/server"
)

// shutdownGrace is how long requests in flight get to finish. It leaves time
// to save everything within the 30 s after which Kubernetes kills.
const shutdownGrace = 20 * time.Second

// handover lets connections that were just accepted send their request, since Shutdown drops those that have not.
const handover = 500 * time.Millisecond

// serve opens the ports, builds a site, and answers requests until ctx is done, and then those still in flight.
func (p *Parts) serve(ctx context.Context, env Env, build func(context.Context, *Parts) (*Site, error)) error {
	passed := sockets(activation.Files(true))
	listener, err := p.listen(&passed, "-addr", p.Config.Addr)
	if err != nil {
		return err
	}
	secure, err := p.openTLS(&passed)
	if err != nil {
		return err
	}
	if len(passed) > 0 {
		return errors.New("systemd passed too many sockets; give one for -addr and, with -tls or -tls-cert, one for -http-addr")
	}
	at := listener.Addr().(*net.TCPAddr).AddrPort()
	if err := p.open(netip.AddrPortFrom(at.Addr().Unmap(), at.Port())); err != nil {
		return err
	}
	undo := p.Ceiling.Enforce()
	p.OnStop(func() error {
		undo()
		return nil
	})
	p.Go(p.Ceiling.Watch)

	site, err := build(ctx, p)
	if err != nil {
		return err
	}
	for _, again := range p.reloads {
		signal.Notify(again, syscall.SIGHUP)
		defer signal.Stop(again)
	}
	_, _ = io.WriteString(env.Stdout, site.greeting(env.Stdout)) // a closed stdout is no reason to stop
	if env.Ready != nil {
		env.Ready(listener.Addr(), site.Routes())
	}
	srv := server.NewHTTPServer(site, server.DefaultTimeouts(), p.Log)
	return p.runUntil(ctx, srv, listener, p.accept(srv, listener, secure))
}

// sockets are those that systemd has passed, and that are yet to be used. It
// keeps them open between two processes, so a restart refuses nobody.
type sockets []*os.File

// A port is closed when the process stops.
type port struct {
	net.Listener
	passed bool // by systemd
}

// Accept returns connections with lazy deadlines.
func (l *port) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return server.WithLazyDeadlines(c), nil
}

// tcp sends no keep-alive probes, which cost each connection four system calls: the server's timeouts end a dead one.
var tcp = net.ListenConfig{KeepAlive: -1}

// listen takes the next of passed, or else opens the address that a flag names.
func (p *Parts) listen(passed *sockets, flag, addr string) (_ *port, err error) {
	l := &port{passed: len(*passed) > 0}
	if l.passed {
		socket := (*passed)[0]
		*passed = (*passed)[1:]
		defer socket.Close() // the listener has a copy
		l.Listener, err = net.FileListener(socket)
		if _, ok := l.Listener.(*net.TCPListener); !ok {
			return nil, errors.Join(fmt.Errorf("systemd's socket for %s must be a TCP port, given by ListenStream", flag), err)
		}
	} else if l.Listener, err = tcp.Listen(context.Background(), "tcp", addr); err != nil {
		return nil, cannotListen(flag, addr, err)
	}
	p.OnStop(func() error {
		_ = l.Close() // closed already, unless the start failed
		return nil
	})
	return l, nil
}

func cannotListen(flag, addr string, err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	remedy := "stop what is using it"
	if errors.Is(err, os.ErrPermission) {
		remedy = "allow low ports with `sudo setcap cap_net_bind_service=+ep` on this binary or AmbientCapabilities=CAP_NET_BIND_SERVICE in its unit"
	}
	return fmt.Errorf("cannot listen on %s: %w; %s, or choose another address with %s", addr, err, remedy, flag)
}

// runUntil calls serve, which runs srv on l, and shuts that down once ctx is done.
func (p *Parts) runUntil(ctx context.Context, srv *http.Server, l *port, serve func() error) error {
	failed := make(chan error, 1)
	go func() { failed <- serve() }()
	select {
	case err := <-failed:
		return errors.Join(err, srv.Close())
	case <-ctx.Done():
	}

	p.Log.Info("shutting down", "addr", l.Addr())
	if l.passed {
		_ = l.Close() // later visitors wait for the next process
		time.Sleep(handover)
	}
	grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	if err := srv.Shutdown(grace); err != nil {
		p.Log.Warn("requests still running were cut off", "after", shutdownGrace)
		_ = srv.Close() // its only error is the listener's, which is closed
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}
