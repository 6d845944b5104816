package links

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

var percentEscape = regexp.MustCompile(`%[[:xdigit:]]{2}`)

// canonicalURL returns the same text for two targets that differ only in the
// case of scheme, host or escapes, a default port, the slash of an empty path, or
// the escaping of letters, digits and "-._~" (RFC 3986, section 6.2). It takes a
// target as it is stored. The result is for comparing, never for redirecting.
func canonicalURL(target string) string {
	scheme, rest, _ := strings.Cut(target, "://")
	if !strings.EqualFold(scheme, "http") && !strings.EqualFold(scheme, "https") {
		return target
	}
	end := strings.IndexAny(rest+"/", "/?#")
	scheme, host, rest := strings.ToLower(scheme), strings.ToLower(rest[:end]), strings.TrimPrefix(rest[end:], "/")
	return scheme + "://" + canonicalHost(scheme, host) + "/" + percentEscape.ReplaceAllStringFunc(rest, canonicalEscape)
}

func canonicalEscape(escape string) string {
	plain, _ := url.PathUnescape(escape) // it is well formed
	if url.QueryEscape(plain) == plain {
		return plain
	}
	return strings.ToUpper(escape)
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
