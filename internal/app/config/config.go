// Package config reads the server's settings from flags and the environment.
//
// It checks what can be told from the text alone, so that a mistake costs one
// line and exit status 2. Whether a file exists or a port is free is for the
// code that opens it.
package config

import (
	"errors"
	"flag"
	"math"
	"net/netip"
	"time"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/app/cli"
	"example.com/urlshort/internal/app/https"
)

// Config holds the settings that urlshort and urlshort-cluster share.
type Config struct {
	Addr         string
	BaseURL      string   // as a browser spells it, without a trailing slash; "" if not given
	BasePath     string   // the decoded path of BaseURL: "" or "/go"
	OwnHosts     []string // each a host or host:port
	MaxURLLength int
	MaxMemory    int64 // bytes; 0 if not given
	TLS          TLS
	Data         Data
	Names

	KeysFile       string
	FirstKeyFile   string
	Public         bool
	Stats          access.OpenStats
	Rate           int // creations a minute; 0 is no limit; -1 if not given
	TrustedProxies []netip.Prefix
	CORS           []string // origins, or "*"
	AuthHeader     string   // in canonical form
	AuthAdmins     []string

	Blocklist    string
	CheckHops    int
	CheckTargets time.Duration // 0 is never
	CheckPrivate bool
	KeepExpired  time.Duration // 0 is for good
	KeepDeleted  time.Duration // 0 is no trash

	Events Events

	Analytics     bool
	GeoIP         string
	CountryHeader string // in canonical form, so that it can index an http.Header
}

// Events say where changes and clicks are sent.
type Events struct {
	Webhook, ClickStream string
	Secret               []byte
}

const (
	// maxURLLength is far past what a browser or proxy takes in a header.
	maxURLLength = 1 << 20
	// maxHops is five times the chain at which browsers give up.
	maxHops = 100
)

// Local reports whether a server that listens on the given address is in local
// mode, where every caller is the admin. Each flag tested here says that other
// people are expected to reach the server.
func (c Config) Local(listening netip.Addr) bool {
	return listening.IsLoopback() && c.BaseURL == "" && len(c.OwnHosts) == 0 && len(c.Domains) == 0 &&
		len(c.TrustedProxies) == 0 && c.KeysFile == "" && c.FirstKeyFile == "" && !c.Public && !c.TLS.On() && len(c.CORS) == 0
}

// Warnings returns a line for the log about each flag that has no effect
// beside the others. These are not errors, so that one flag can turn off a
// feature which the environment sets up.
func (c Config) Warnings() (lines []string) {
	if !c.TLS.ACME && (c.TLS.ACMEURL != "" || c.TLS.Email != "") {
		lines = append(lines, "-acme-url and -acme-email have no effect without -tls")
	}
	if !c.TLS.On() && c.TLS.HTTPAddr != "" {
		lines = append(lines, "-http-addr has no effect without -tls or -tls-cert; plain HTTP is served at -addr")
	}
	for _, host := range c.Hosts() {
		if c.TLS.ACME && !certifiable(https.Hostname(host)) {
			lines = append(lines, "-tls gets no certificate for "+host+", which is not a domain name")
		}
	}
	if len(c.Domains) > 0 && c.BaseURL == "" {
		lines = append(lines, "-domain is given without -base-url, so the default domain has no name of its own; give -base-url")
	}
	if c.CheckPrivate && c.CheckHops == 0 && c.CheckTargets == 0 {
		lines = append(lines, "-check-private has no effect without -check-hops or -check-targets")
	}
	if c.CountryHeader != "" && len(c.TrustedProxies) == 0 {
		lines = append(lines, "-country-header is ignored, because only a trusted proxy may set it; name yours with -trusted-proxy")
	}
	return lines
}

// checkPairs refuses a flag that lacks one it needs.
func (c *Config) checkPairs() error {
	switch {
	case c.Events.Webhook != "" && c.Events.Secret == nil:
		return errors.New("-webhook needs -webhook-secret; make one with: echo whsec_$(openssl rand -base64 32)")
	case c.AuthHeader != "" && len(c.TrustedProxies) == 0:
		return errors.New("-auth-header needs -trusted-proxy, the address of the proxy that alone may send it")
	case c.AuthHeader == "" && len(c.AuthAdmins) > 0:
		return errors.New("-auth-admin needs -auth-header, the header in which the proxy names the user")
	}
	return nil
}

// register gives c its defaults and binds the flags to it.
func (c *Config) register(fs *flag.FlagSet) {
	*c = Config{MaxURLLength: 8192, Rate: -1, KeepDeleted: 720 * time.Hour}

	fs.Func("addr", "`host:port` to listen on (default 127.0.0.1:8080)", cli.Into(&c.Addr, parseAddr))
	fs.Func("base-url", "`URL` that every short link starts with; it may have a path\n(default http://localhost:<port> on loopback, else the request's own host)",
		func(s string) (err error) {
			c.BaseURL, c.BasePath, err = parseBaseURL(s)
			return err
		})
	fs.Func("own-host", "further `names` of this server; repeat it or use commas", appendTo(&c.OwnHosts, parseHost))
	fs.Func("max-url-length", "longest target, in `bytes` (default 8192)", cli.Into(&c.MaxURLLength, intBetween(1, maxURLLength)))
	fs.Func("max-memory", "`size` that the whole process stays under, such as 256MiB or 4GiB\n(default 3/4 of the container's or machine's memory)", cli.Into(&c.MaxMemory, parseMemory))
	c.TLS.register(fs)
	c.Names.register(fs)

	fs.StringVar(&c.KeysFile, "keys", "", "`file` of API keys, written by the key command")
	fs.StringVar(&c.FirstKeyFile, "first-key-file", "", "`file` that gets the first admin key, which is then not printed; it ends local mode")
	fs.BoolVar(&c.Public, "public", false, "let callers without a key create links")
	fs.BoolFunc("private-stats", "show /stats/<key> to the link's owner alone; -private-stats=false shows it to anyone\n(default: to anyone only for a link that was made without a key)", func(private string) error {
		c.Stats = access.OpenAll
		if private == "true" { // cli.Parse spells it so
			c.Stats = access.OpenNone
		}
		return nil
	})
	fs.Func("rate", "`number` of links that a key, or an address without one, may create a minute; 0 is no limit\n(default 600 with a key, 20 without, no limit in local mode)", cli.Into(&c.Rate, intBetween(0, math.MaxInt32)))
	fs.Func("trusted-proxy", "`CIDRs` whose X-Forwarded-* and country headers are believed; repeat it or use commas", appendTo(&c.TrustedProxies, parseNetwork))
	fs.Func("cors", "`origins` whose pages may call the API with a key; repeat it or use commas", appendTo(&c.CORS, parseOrigin))
	fs.Func("auth-header", "`header` in which a trusted proxy names the user who has signed in, such as Remote-User", cli.Into(&c.AuthHeader, parseHeaderName))
	fs.Func("auth-admin", "`names` in -auth-header that are admins; repeat it or use commas", appendTo(&c.AuthAdmins, func(name string) (string, error) {
		return name, access.CheckName(name)
	}))

	fs.StringVar(&c.Blocklist, "blocklist", "", "`file` of hosts and URL prefixes that get a warning page in place of a redirect")
	fs.Func("check-hops", "follow a new target's own redirects, this `number` at most (default 0: off)", cli.Into(&c.CheckHops, intBetween(0, maxHops)))
	fs.Func("check-targets", "`duration` in which every active link's targets are checked once, such as 24h (default 0: off)", cli.Into(&c.CheckTargets, parsePeriod))
	fs.BoolVar(&c.CheckPrivate, "check-private", false, "let -check-hops and -check-targets reach private and loopback addresses")
	fs.Func("keep-expired", "`duration` after which an expired link is deleted, with its clicks (default 0: kept for good)", cli.Into(&c.KeepExpired, parseDuration))
	fs.Func("keep-deleted", "`duration` for which a deleted link lies in the trash; 0 is no trash (default 720h)", cli.Into(&c.KeepDeleted, parseDuration))

	fs.Func("webhook", "`URL` that gets a signed POST for each change to a link", cli.Into(&c.Events.Webhook, parseHTTPURL))
	fs.Func("webhook-secret", "`secret` that signs events: whsec_ and 24 or more bytes in base64", cli.Into(&c.Events.Secret, parseSecret))
	fs.Func("click-stream", "`URL` that gets every click, in batches of JSON lines", cli.Into(&c.Events.ClickStream, parseHTTPURL))

	fs.BoolVar(&c.Analytics, "analytics", true, "record clicks over time; -analytics=false keeps hits alone")
	fs.StringVar(&c.GeoIP, "geoip", "", "country database: an .mmdb `file`")
	fs.Func("country-header", "`header` in which a trusted proxy names the country, such as CF-IPCountry", cli.Into(&c.CountryHeader, parseHeaderName))
}
