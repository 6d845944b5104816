package local

import (
	"context"
	"hash/maphash"
	"strconv"
	"strings"

	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// createOrReuse returns the caller's active, reusable link to an equivalent
// target, or else makes a link.
func (m *Manager) createOrReuse(ctx context.Context, c catalog.Creation) (catalog.Created, error) {
	// A request that could not make a link does not get an old one either: it goes
	// on to Shorten, to be refused in the usual words.
	if wanted, valid := m.reusable(c); valid {
		if err := m.awaitIndexes(ctx); err != nil {
			return catalog.Created{}, err
		}
		// Without a turn, two equal requests would both find nothing, and both create.
		end, err := m.reusing.take(ctx, reuseName(wanted))
		if err != nil {
			return catalog.Created{}, err
		}
		defer end()
		if link, ok := m.findReusable(ctx, wanted, c.Request.Alias); ok {
			return catalog.Created{Link: link, Reused: true}, nil
		}
	}
	link, err := c.Shorten(ctx, c.Request)
	return catalog.Created{Link: link}, err
}

// reusable returns the link that c asks for, if c asks for reuse and is valid.
func (m *Manager) reusable(c catalog.Creation) (store.Link, bool) {
	if !c.Request.Reusable {
		return store.Link{}, false
	}
	link, err := m.opts.Service.Prepare(c.Caller, store.Link{Settings: c.Request.Settings, Reusable: true})
	return link, err == nil && link.ImportedAt.IsZero()
}

// findReusable returns the newest link that can stand for wanted. Whoever names
// an alias wants that short URL and no other, so only its link will do.
func (m *Manager) findReusable(ctx context.Context, wanted store.Link, alias string) (found store.Link, ok bool) {
	name := reuseName(wanted)
	fits := func(link store.Link) bool {
		return link.Reusable && reuseName(link) == name && m.opts.Service.Status(link) == shortener.StatusActive
	}
	if alias != "" {
		link, err := m.opts.Service.Get(ctx, alias)
		return link, err == nil && fits(link)
	}
	key, _ := m.targets.keyOf(wanted)
	for batch := range m.targets.batches(key, key, maxBatch) {
		for _, p := range batch {
			if link := m.stored(p.code); fits(link) && link.Seq > found.Seq {
				found = link
			} else if m.spent(link) {
				// Else one-time links to one target would pile up, and slow each request
				// for the next. The edit that revives a link puts it back.
				m.targets.settle(p, func() bool {
					link := m.stored(p.code)
					now, ok := m.targets.keyOf(link)
					return ok && now == key && !m.spent(link)
				})
			}
		}
	}
	return found, found.Code != ""
}

// spent reports whether nothing but an edit can make link active again.
func (m *Manager) spent(link store.Link) bool {
	status := m.opts.Service.Status(link)
	return status == shortener.StatusDisabled || status == shortener.StatusExpired || status == shortener.StatusExhausted
}

// reuseName is the same for two links if one can stand for the other. No target has a space.
func reuseName(link store.Link) string { return CanonicalURL(link.URL) + " " + link.Owner }

// targetKeys returns the keyOf of the reuse index. Its keys have 32 bits, so that
// all can share chunks; a collision costs one look at the store, and the random
// seed keeps a caller from choosing them.
func targetKeys() func(store.Link) (uint64, bool) {
	seed := maphash.MakeSeed()
	return func(link store.Link) (uint64, bool) {
		if !link.Reusable {
			return 0, false
		}
		return maphash.String(seed, reuseName(link)) >> 32, true
	}
}

// CanonicalURL returns the same text for two targets that differ only in the
// case of scheme, host or escapes, a default port, the slash of an empty path, or
// the escaping of letters, digits and "-._~" (RFC 3986, section 6.2). It takes a
// target as it is stored. The result is for comparing, never for redirecting.
func CanonicalURL(target string) string {
	scheme, rest, _ := strings.Cut(target, "://")
	end := strings.IndexAny(rest, "/?#")
	if end < 0 {
		end = len(rest)
	}
	scheme, host, rest := strings.ToLower(scheme), strings.ToLower(rest[:end]), rest[end:]

	var b strings.Builder
	b.Grow(len(target) + 1)
	b.WriteString(scheme)
	b.WriteString("://")
	b.WriteString(canonicalHost(scheme, host))
	if !strings.HasPrefix(rest, "/") {
		b.WriteByte('/')
	}
	for {
		plain, escaped, found := strings.Cut(rest, "%")
		if b.WriteString(plain); !found {
			return b.String()
		}
		digits := escaped[:min(2, len(escaped))]
		switch c, err := strconv.ParseUint(digits, 16, 8); {
		case err != nil || len(digits) < 2: // no escape, and what follows may begin one
			digits = ""
			b.WriteString("%")
		case unreserved(byte(c)):
			b.WriteByte(byte(c))
		default:
			b.WriteString("%" + strings.ToUpper(digits))
		}
		rest = escaped[len(digits):]
	}
}

func canonicalHost(scheme, host string) string {
	colon := strings.LastIndexByte(host, ':')
	if colon < 0 || strings.HasSuffix(host, "]") {
		return host
	}
	name, digits := host[:colon], host[colon+1:]
	switch port, err := strconv.ParseUint(digits, 10, 16); {
	case digits == "", port == 80 && scheme == "http", port == 443 && scheme == "https":
		return name
	case err != nil:
		return host
	default:
		return name + ":" + strconv.FormatUint(port, 10)
	}
}

func unreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0
}
