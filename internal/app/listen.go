package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"time"

	"example.com/urlshort/validate"
)

// shutdownGrace is how long requests in flight get to finish. It leaves time
// to save everything within the 30 s after which Kubernetes kills.
const shutdownGrace = 20 * time.Second

// listen opens the port, and works out what this server is called.
func (a *App) listen() (err error) {
	cfg := a.Config
	if a.listener, err = net.Listen("tcp", cfg.Addr); err != nil {
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err
		}
		return fmt.Errorf("cannot listen on %s: %w; stop what is using it, or choose another address with -addr", cfg.Addr, err)
	}
	a.OnStop(func() error {
		_ = a.listener.Close() // closed already, unless the start failed
		return nil
	})

	at := a.listening()
	a.Options.BaseURL, a.Options.BasePath = cfg.BaseURL, cfg.BasePath
	if at.Addr() == netip.AddrFrom4([4]byte{127, 0, 0, 1}) || at.Addr() == netip.IPv6Loopback() {
		a.Options.LocalURL = fmt.Sprintf("http://localhost:%d", at.Port())
	} else if at.Addr().IsLoopback() { // "localhost" would not reach 127.0.0.2
		a.Options.LocalURL = "http://" + at.String()
	}
	a.self, err = validate.NewSelf(validate.SelfOptions{BaseURL: cfg.BaseURL, Hosts: cfg.OwnHosts, Port: at.Port(), Addrs: addresses(at.Addr())})
	return err
}

func (a *App) listening() netip.AddrPort {
	at := a.listener.Addr().(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(at.Addr().Unmap(), at.Port())
}

// addresses returns those that a listener on addr answers at.
func addresses(addr netip.Addr) []netip.Addr {
	all := []netip.Addr{addr}
	if !addr.IsUnspecified() {
		return all
	}
	found, _ := net.InterfaceAddrs() // if this fails, the check on each redirect still stops a loop
	for _, a := range found {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil {
			all = append(all, prefix.Addr())
		}
	}
	return all
}

// greeting tells whoever started the server how to use it.
func (a *App) greeting(backend Backend) string {
	at := a.listening()
	text := fmt.Sprintf("urlshort is listening on http://%s\n", at)
	if a.Options.RedirectOnly {
		return text + "This node serves short links and /healthz alone.\n"
	}
	text += backend.Lifetime() + "\n"
	if a.Options.Guard.Local() {
		text += "Local mode: whoever reaches this port is the admin, and needs no key.\n"
	}
	if a.firstKey != "" {
		text += "First admin key, shown only this once: " + a.firstKey + "\n"
	}

	how, auth, here := "", "", cmp.Or(a.Options.LocalURL, "http://"+at.String())
	if !a.Options.Guard.Local() && !a.Config.Public {
		how, auth = ", with an API key in $KEY", ` -H "Authorization: Bearer $KEY"`
	}
	if at.Addr().IsUnspecified() {
		here = fmt.Sprintf("http://localhost:%d", at.Port())
	}
	return text + fmt.Sprintf("Shorten a link%s:\n  curl%s -d https://go.dev/doc %s/api/v1/urls\n", how, auth, here)
}

// serve answers requests until ctx is done, and then those still in flight.
func (a *App) serve(ctx context.Context) error {
	failed := make(chan error, 1)
	go func() { failed <- a.http.Serve(a.listener) }()
	select {
	case err := <-failed:
		return errors.Join(err, a.http.Close())
	case <-ctx.Done():
	}

	a.Log.Info("shutting down")
	grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	if err := a.http.Shutdown(grace); err != nil {
		a.Log.Warn("requests still running were cut off", "after", shutdownGrace)
		_ = a.http.Close() // its only error is the listener's, which is closed
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
