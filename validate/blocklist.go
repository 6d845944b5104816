package validate

import (
	"bufio"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Blocklist is a set of forbidden hosts and URL prefixes. It is immutable. A nil *Blocklist matches
// nothing.
type Blocklist struct {
	// Hosts are kept as sorted hashes: 8 bytes each, and nothing for the collector to scan. With a
	// million of them, a name is mistaken for one of them once in 10^13 times; the seed is random, so
	// no one can choose such a name.
	seed  maphash.Seed
	hosts []uint64

	// A site's prefixes are sorted, and none starts with another. So the only one that a URL can start
	// with is the last that sorts at or before it.
	prefixes map[site][]string

	entries int
}

// ParseBlocklist reads a list in UTF-8, or in UTF-16 with a byte order mark. A line is one of:
//
//	bad.example                    # a host on any port, and its subdomains
//	0.0.0.0 bad.example b.example  # a hosts-file line; the machine's own names are skipped
//	https://example.com/bad/       # a URL prefix, over http and https alike
//
// An error names the first line that is none of these.
func ParseBlocklist(r io.Reader) (*Blocklist, error) {
	b := &Blocklist{seed: maphash.MakeSeed(), prefixes: map[site][]string{}}
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	n := 1
	for ; lines.Scan(); n++ {
		if err := b.addLine(lines.Text()); err != nil {
			return nil, fmt.Errorf("line %d: %w", n, err)
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return nil, fmt.Errorf("line %d: it is longer than %d bytes; put each entry on a line of its own", n, bufio.MaxScanTokenSize)
	} else if err != nil {
		return nil, fmt.Errorf("line %d: %w", n, err)
	}

	slices.Sort(b.hosts)
	b.hosts = slices.Clone(slices.Compact(b.hosts))
	b.entries = len(b.hosts)
	for at, prefixes := range b.prefixes {
		slices.Sort(prefixes)
		kept := prefixes[:1]
		for _, prefix := range prefixes[1:] {
			if !strings.HasPrefix(prefix, kept[len(kept)-1]) {
				kept = append(kept, prefix)
			}
		}
		b.prefixes[at] = kept
		b.entries += len(kept)
	}
	return b, nil
}

func (b *Blocklist) addLine(line string) error {
	fields := strings.Fields(withoutComment(line))
	if len(fields) == 0 {
		return nil
	}
	first := fields[0]
	switch isAddr := addrOf(first).IsValid(); {
	case len(fields) == 1 && !isAddr && strings.ContainsAny(first, "/:"):
		return b.addPrefix(first)
	case len(fields) == 1:
		return b.addHost(first)
	case !isAddr:
		return fmt.Errorf("%s is not one host, one URL or a hosts-file line; start a comment with #", quote(line))
	}
	for _, host := range fields[1:] {
		// Hosts files open with lines for localhost, broadcasthost, ip6-allnodes and their like.
		if !strings.Contains(host, ".") || host == "localhost.localdomain" || host == "0.0.0.0" {
			continue
		}
		if err := b.addHost(host); err != nil {
			return err
		}
	}
	return nil
}

// withoutComment cuts line at its first "#", unless that one starts the fragment of a URL.
func withoutComment(line string) string {
	before, after, found := strings.Cut(line, "#")
	if !found || !strings.Contains(before, "/") || strings.TrimRight(before, " \t") != before {
		return before
	}
	fragment, _, _ := strings.Cut(after, "#")
	return before + "#" + fragment
}

func (b *Blocklist) addHost(spelled string) error {
	host := strings.TrimPrefix(strings.TrimPrefix(spelled, "*."), ".")
	if addrOf(host).IsValid() && strings.Contains(host, ":") {
		host = "[" + strings.Trim(host, "[]") + "]"
	}
	host, err := parseHost(host)
	// A browser allows more in a name, but here these mean a list in some other format.
	if err != nil || len(host) > maxDNSName+len(".") || strings.ContainsAny(host, "!\"$&'()*+,;=`{}~") {
		return fmt.Errorf("%s is not a host; write it as bad.example", quote(spelled))
	}
	b.hosts = append(b.hosts, maphash.String(b.seed, siteOf(host).host))
	return nil
}

func (b *Blocklist) addPrefix(url string) error {
	if _, err := netip.ParsePrefix(url); err == nil {
		return fmt.Errorf("%s is a range of addresses; list hosts, single addresses or URLs", quote(url))
	}
	if !strings.Contains(url, "://") {
		url = "https://" + url
	}
	url, err := storedForm(url)
	if err != nil {
		return fmt.Errorf("not a URL prefix: %w", err)
	}
	at, rest := locate(url)
	b.prefixes[at] = append(b.prefixes[at], comparableRest(rest))
	return nil
}

// Match reports whether target, a result of [Target], is on the list, however it is spelled.
func (b *Blocklist) Match(target string) bool {
	if b.Len() == 0 {
		return false
	}
	if scheme, _ := cutScheme(target); scheme == "" { // ftp://bad.example/ is on that host too
		_, target, _ = strings.Cut(target, "://")
	}
	at, rest := locate(target)
	for name, more := at.host, true; more; _, name, more = strings.Cut(name, ".") {
		// No entry is longer, and hashing every suffix of a huge name would take quadratic time.
		if len(name) > maxDNSName+len(".") {
			continue
		}
		if _, found := slices.BinarySearch(b.hosts, maphash.String(b.seed, name)); found {
			return true
		}
	}
	prefixes := b.prefixes[at]
	if prefixes == nil {
		return false
	}
	rest = comparableRest(rest)
	i, found := slices.BinarySearch(prefixes, rest)
	return found || i > 0 && strings.HasPrefix(rest, prefixes[i-1])
}

// Len returns the number of hosts and URL prefixes. Repeats do not count, nor does a prefix that a
// shorter one covers.
func (b *Blocklist) Len() int {
	if b == nil {
		return 0
	}
	return b.entries
}

// comparableRest spells a path, query and fragment without dot segments, escapes or runs of slashes.
// That equates a few URLs which a server could tell apart: a blocklist had better err that way.
func comparableRest(rest string) string {
	path, tail := cutPath(rest)
	if resolved := resolveDots(path); resolved != path {
		rest = resolved + tail
	}
	if rest = unescape(rest); strings.Contains(rest, "//") {
		return string(slices.CompactFunc([]byte(rest), func(a, b byte) bool { return a == '/' && b == '/' }))
	}
	return rest
}
