package names

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"example.com/urlshort/internal/link"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// maxSegments is the most that an alias has, and so the most prefixes that are looked up.
const maxSegments = 8

func forwardPathField() link.Field {
	return link.Extra("forwardPath", link.Flag, link.Ordinary, shortener.Extra{Tag: link.TagForwardPath})
}

// forwards reports whether l, or the link that it is a name of, has forwardPath.
func forwards(ctx context.Context, lookup shortener.Lookup, l shortener.Link) (bool, error) {
	if Is(l) {
		behind, err := instead(ctx, l, lookup)
		return behind.Extras.Get(link.TagForwardPath) != "", err
	}
	return l.Extras.Get(link.TagForwardPath) != "", nil
}

// byPrefix returns the link with forwardPath whose code is the longest prefix of
// path, and the rest. Both are still escaped, so %2F ends no segment.
//
// Nothing is kept of a deleted link's settings, so a deleted prefix ends the
// search. It may have forwarded, and its visitors must not land at another link.
func byPrefix(ctx context.Context, lookup shortener.Lookup, domain, path string) (_ store.Entry, rest string, _ error) {
	var ends []int
	for i := 0; i < min(len(path), maxCodeBytes*len("%2F")) && len(ends) < maxSegments; i++ {
		if path[i] == '/' {
			ends = append(ends, i)
		}
	}
	for _, end := range slices.Backward(ends) {
		code, err := url.PathUnescape(path[:end])
		if err != nil || !mayExist(code) {
			continue
		}
		e, err := lookup(ctx, link.Join(domain, code))
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		var found bool
		if err == nil {
			found, err = forwards(ctx, lookup, e.Link)
		}
		if found || err != nil {
			return e, path[end+1:], err
		}
	}
	return store.Entry{}, "", store.ErrNotFound
}

// climbs reports whether an unescaped path has a dot segment, as any server might
// read it: some take a backslash for a slash, and some drop what follows a semicolon.
func climbs(path string) bool {
	for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
		if name, _, _ := strings.Cut(segment, ";"); name == "." || name == ".." {
			return true
		}
	}
	return false
}

// appendPath adds rest, which is escaped and does not climb, to the path of target.
// A target without a host, such as mailto:, has no path to add to.
func appendPath(target, rest string) string {
	end := strings.IndexAny(target+"?", "?#")
	base, tail := target[:end], target[end:]
	if _, after, _ := strings.Cut(base, ":"); !strings.HasPrefix(after, "//") || strings.Trim(after, "/") == "" {
		return target
	}
	to := append([]byte(strings.TrimSuffix(base, "/")), '/')
	for _, c := range []byte(strings.TrimLeft(rest, "/")) {
		if c <= ' ' || c > '~' || strings.IndexByte(`\?#"<>`, c) >= 0 { // a browser would not have sent these bare
			to = fmt.Appendf(to, "%%%02X", c)
		} else {
			to = append(to, c)
		}
	}
	return string(to) + tail
}
