package config

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"example.com/urlshort/internal/app/cli"
	"example.com/urlshort/internal/app/https"
)

const letsEncrypt = "https://acme-v02.api.letsencrypt.org/directory"

// TLS holds the settings for serving HTTPS.
type TLS struct {
	ACME              bool // -tls
	ACMEURL, Email    string
	Dir               string // keeps what ACME gets
	CertFile, KeyFile string
	HTTPAddr          string // "" is off
}

// On reports whether Addr is served over TLS.
func (t TLS) On() bool { return t.ACME || t.CertFile != "" }

func (t *TLS) register(fs *flag.FlagSet) {
	fs.BoolVar(&t.ACME, "tls", false, "serve HTTPS, with certificates from Let's Encrypt, whose terms you then accept\n(needs -data and an https -base-url; -addr is then :443)")
	fs.Func("acme-url", "`URL` of the ACME directory for -tls (default Let's Encrypt's)", cli.Into(&t.ACMEURL, parseHTTPURL))
	fs.Func("acme-email", "contact `address` for the certificate authority; Let's Encrypt sends no expiry mail", cli.Into(&t.Email, parseEmail))
	fs.StringVar(&t.CertFile, "tls-cert", "", "serve HTTPS with your own certificate: a PEM `file` with its chain")
	fs.StringVar(&t.KeyFile, "tls-key", "", "PEM `file` with the key of -tls-cert")
	fs.Func("http-addr", "`host:port` where plain HTTP is sent on to HTTPS (default :80 with -tls, else off)", cli.Into(&t.HTTPAddr, parseAddr))
}

// settleTLS checks the flags for HTTPS against the others, and gives the
// addresses their defaults. data is nil on a binary without that flag.
func (c *Config) settleTLS(data *flag.Flag) error {
	t := &c.TLS
	switch {
	case (t.CertFile == "") != (t.KeyFile == ""):
		return errors.New("-tls-cert and -tls-key go together; give both")
	case !t.ACME:
		c.Addr = cmp.Or(c.Addr, "127.0.0.1:8080")
		return nil
	case data == nil:
		return errors.New("-tls is for a single server; give each node -tls-cert and -tls-key, or let the load balancer do TLS")
	case t.CertFile != "":
		return errors.New("-tls gets a certificate, and -tls-cert gives one; leave one of them out")
	case !strings.HasPrefix(c.BaseURL, "https://"):
		return errors.New("-tls needs to know its name; add -base-url https://s.example.com, with your own domain")
	case data.Value.String() == "":
		return errors.New("-tls needs a place to keep its certificates; add -data DIR")
	case !certifiable(https.Hostname(c.Hosts()[0])):
		return fmt.Errorf("-tls cannot get a certificate for %s; give -base-url a domain name, or use -tls-cert and -tls-key", https.Hostname(c.Hosts()[0]))
	}
	c.Addr = cmp.Or(c.Addr, ":443")
	t.HTTPAddr = cmp.Or(t.HTTPAddr, ":80")
	t.ACMEURL = cmp.Or(t.ACMEURL, letsEncrypt)
	t.Dir = filepath.Join(data.Value.String(), "certs")
	return nil
}

// Hosts returns every host or host:port that flags name, that of -base-url first.
func (c Config) Hosts() []string {
	var base []string
	if c.BaseURL != "" {
		base = []string{c.ServedHosts().Default}
	}
	return slices.Concat(base, c.Domains, c.OwnHosts)
}

// CertificateNames returns those of Hosts that an authority can vouch for.
func (c Config) CertificateNames() (names []string) {
	for _, host := range c.Hosts() {
		if name := https.Hostname(host); certifiable(name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func certifiable(name string) bool {
	_, err := netip.ParseAddr(name)
	return err != nil && strings.Contains(name, ".") && !strings.Contains(name, "_")
}
