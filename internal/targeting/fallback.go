// Package targeting has the fields by which a link leads elsewhere than to its longUrl.
package targeting

import (
	"example.com/urlshort/internal/link"
	"example.com/urlshort/shortener"
)

// Fallback is where visitors go while a link is expired, exhausted or scheduled.
func Fallback() link.Field {
	return link.Extra("fallbackUrl", link.URL, link.Ordinary|link.NoSweep, shortener.Extra{
		Tag:       link.TagFallback,
		Check:     link.CheckURL("fallbackUrl"),
		Otherwise: func(url string) string { return url },
	})
}
