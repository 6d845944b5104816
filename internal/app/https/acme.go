// Package https has what serving TLS takes beyond the standard library:
// certificates from an authority or from files, and the plain port beside them.
package https

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/acme"

	"example.com/urlshort/internal/features/steady"
	"example.com/urlshort/internal/storage/journal/disk"
)

const (
	// The pause after a failure grows fourfold. A try costs up to two validations,
	// and Let's Encrypt pauses a name after about a thousand failed ones in a row.
	firstPause = 5 * time.Minute
	lastPause  = 12 * time.Hour
	// firstVisitorWait stays within the time that a handshake is given.
	firstVisitorWait = 4 * time.Second
)

// ACMEOptions say where certificates come from. All but Email are needed.
type ACMEOptions struct {
	Directory string   // the authority's URL
	Email     string   // a contact for the account
	Names     []string // the first is for clients that name none
	Dir       string   // keeps the account's key and the certificates
	Log       *slog.Logger
	Failed    func(host string, err error) // told of each failed try
}

// ACME gets and renews certificates. Only Run ever orders one, so no client
// can cause a request to the authority, whatever name it asks for.
type ACME struct {
	opts  ACMEOptions
	dir   string
	names map[string]*name

	registering sync.Mutex // keeps two names from each making an account
	client      *acme.Client
}

type name struct {
	host    string
	cert    atomic.Pointer[tls.Certificate]
	proof   atomic.Pointer[proof] // set while the authority checks the name
	tried   chan struct{}         // closed after the first try
	unsaved []byte                // cert's file, until it is on disk
}

// NewACME returns an ACME that has the certificates in opts.Dir, and has asked for nothing yet.
func NewACME(opts ACMEOptions) (*ACME, error) {
	directory, err := url.Parse(opts.Directory)
	if err != nil || directory.Host == "" {
		return nil, fmt.Errorf("%q is not the URL of an ACME directory", opts.Directory)
	}
	a := &ACME{
		opts: opts, names: map[string]*name{},
		// A folder for each authority, or a trial's certificate would outlive the trial.
		dir:    filepath.Join(opts.Dir, strings.ReplaceAll(directory.Host, ":", "_")),
		client: &acme.Client{DirectoryURL: opts.Directory, UserAgent: "urlshort", RetryBackoff: retryBriefly},
	}
	for _, host := range opts.Names {
		n := &name{host: host, tried: make(chan struct{})}
		a.names[host] = n
		file := filepath.Join(a.dir, host)
		if cert, err := tls.LoadX509KeyPair(file, file); err == nil {
			a.serve(n, &cert)
		} else if !errors.Is(err, os.ErrNotExist) {
			opts.Log.Warn("cannot read a certificate, so another will be ordered", "file", file, "error", err)
		}
	}
	a.names[""] = a.names[opts.Names[0]]
	return a, nil
}

func (a *ACME) serve(n *name, cert *tls.Certificate) {
	n.cert.Store(cert)
	a.opts.Log.Info("serving a certificate", "name", n.host, "until", cert.Leaf.NotAfter)
}

// Certificate returns the one that is served for one of the Names, or nil.
func (a *ACME) Certificate(host string) *tls.Certificate { return a.names[host].cert.Load() }

// Config returns the settings for a server, which also answers challenges.
func (a *ACME) Config() *tls.Config {
	return &tls.Config{GetCertificate: a.handshake, NextProtos: []string{"h2", "http/1.1", acme.ALPNProto}}
}

func (a *ACME) handshake(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	n := a.names[strings.ToLower(hello.ServerName)]
	if n == nil {
		return nil, errors.New("not a name of this server")
	}
	if p := n.proof.Load(); p != nil && slices.Contains(hello.SupportedProtos, acme.ALPNProto) {
		return &p.cert, nil
	}
	if n.cert.Load() == nil {
		select {
		case <-n.tried:
		case <-time.After(firstVisitorWait):
		}
	}
	return n.cert.Load(), nil // nil fails the handshake
}

// Run gets, renews and saves the certificates until ctx is done. The ports must be open.
func (a *ACME) Run(ctx context.Context) {
	var all sync.WaitGroup
	for _, host := range a.opts.Names {
		all.Go(func() { a.keep(ctx, a.names[host]) })
	}
	all.Wait()
}

func (a *ACME) keep(ctx context.Context, n *name) {
	tried := sync.OnceFunc(func() { close(n.tried) })
	for pause := firstPause; ctx.Err() == nil; {
		err := a.refresh(ctx, n)
		tried()
		wait := min(untilRenewal(n.cert.Load()), time.Hour) // the clock may be set meanwhile
		if err == nil {
			pause = firstPause
		} else if ctx.Err() == nil {
			wait = max(pause, retryAfter(err))
			pause = min(4*pause, lastPause)
			a.opts.Log.Error("a certificate needs attention", "name", n.host, "error", err, "retry", wait)
			a.opts.Failed(n.host, err)
		}
		steady.Sleep(ctx, wait)
	}
}

// refresh orders a certificate if one is due, and saves it. One that cannot be saved is served all the same.
func (a *ACME) refresh(ctx context.Context, n *name) error {
	if untilRenewal(n.cert.Load()) <= 0 {
		file, err := a.order(ctx, n)
		if err != nil {
			return fmt.Errorf("cannot get it: %w; %s", err, remedy(err))
		}
		cert, err := tls.X509KeyPair(file, file)
		if err != nil {
			return fmt.Errorf("the authority sent one that cannot be used: %w", err)
		}
		a.serve(n, &cert)
		n.unsaved = file
	}
	if n.unsaved != nil {
		if err := disk.WriteFile(filepath.Join(a.dir, n.host), n.unsaved); err != nil {
			return fmt.Errorf("it is served, but cannot be saved: %w; check the data directory's space and owner", err)
		}
		n.unsaved = nil
	}
	if untilRenewal(n.cert.Load()) <= 0 {
		return errors.New("the new one is near its end already; check this machine's clock")
	}
	return nil
}

// untilRenewal returns the time until a third of a certificate's life is left, or 30 days if that is less.
func untilRenewal(cert *tls.Certificate) time.Duration {
	if cert == nil {
		return 0
	}
	life := cert.Leaf.NotAfter.Sub(cert.Leaf.NotBefore)
	return time.Until(cert.Leaf.NotAfter) - min(life/3, 30*24*time.Hour)
}
