package gate

import (
	"strconv"
	"unicode/utf8"

	"example.com/urlshort/internal/link"
	"example.com/urlshort/shortener"
)

const (
	maxPasswordLength = 128
	// askToConfirm is the question of a link with confirm. That of a link with a
	// password is its hash, so an answer to an earlier password opens nothing.
	askToConfirm = "confirm"
)

// Fields returns the fields by which a link shows a page before it redirects.
func Fields() []link.Field {
	const guarded = link.HidesTarget | link.NoReuse
	password := shortener.Extra{Tag: link.TagPassword, Choose: func(hash string, _ shortener.Link, v shortener.Visit) shortener.Choice {
		return askUnless(v.Answered == hash, hash)
	}}
	confirm := shortener.Extra{Tag: link.TagConfirm, Choose: func(_ string, _ shortener.Link, v shortener.Visit) shortener.Choice {
		return askUnless(v.Answered != "", askToConfirm) // giving a password confirms too
	}}
	hashOf := func(v *link.View) string { return v.Extras.Get(password.Tag) }
	hashing := make(chan struct{}, 1) // owners' hashes take turns, apart from visitors' tries

	return []link.Field{{
		Name: "password", Traits: link.Settable | link.Salted | guarded, Extra: password, Want: "text of 1 to 128 characters",
		Text: func(*link.View) string { return "" },
		Read: func(text string) (link.Change, error) {
			if text == "" {
				return link.Set(password, ""), nil
			}
			if !utf8.ValidString(text) || utf8.RuneCountInString(text) > maxPasswordLength {
				return nil, strconv.ErrRange
			}
			hashing <- struct{}{}
			defer func() { <-hashing }()
			return link.Set(password, newHash(text).String()), nil
		},
	}, {
		Name: "hasPassword", Kind: link.Flag, Traits: link.Shown,
		Text: func(v *link.View) string {
			if hashOf(v) == "" {
				return ""
			}
			return "true"
		},
	}, {
		Name: "passwordHash", Traits: link.Exported, Want: "a hash from one of this program's exports",
		Text: hashOf,
		Read: func(text string) (link.Change, error) {
			if _, ok := parseHash(text); !ok && text != "" {
				return nil, strconv.ErrSyntax
			}
			return link.Set(password, text), nil
		},
	}, link.Extra("confirm", link.Flag, link.Ordinary|guarded, confirm)}
}

func askUnless(passed bool, question string) shortener.Choice {
	if passed {
		return shortener.Choice{}
	}
	return shortener.Choice{Ask: question}
}
