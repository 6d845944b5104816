// Package catalog finds links by something other than their code, for both binaries.
package catalog

import (
	"context"

	"example.com/urlshort/shortener"
)

// IdempotencyMismatch is the reason for refusing an Idempotency-Key that came with another request.
const IdempotencyMismatch shortener.Reason = "idempotency_mismatch"

// A Lister pages through the links that a caller owns: all of them, for an admin.
type Lister interface {
	List(ctx context.Context, q Query) (Page, error)
}

// A Query asks for a page of links, the last added first.
type Query struct {
	Caller      shortener.Caller
	Text        string // if set, part of the code, target or title, in any case
	Tag         string // if set, one of the tags
	Cursor      string // the Next of the page before; a bad one is InvalidField
	Limit       int
	OldestFirst bool
}

// A Page is part of a list.
type Page struct {
	Links []shortener.Link
	Next  string // empty on the last page
}

// A Creator decides whether a request needs a new link, or has its answer
// already: by reuse (Request.Reusable), or because it is a retry.
type Creator interface {
	Create(ctx context.Context, c Creation) (Created, error)
}

// A Creation is a request for a link, on its way to a Creator.
type Creation struct {
	Caller         shortener.Caller
	Request        shortener.Request
	IdempotencyKey string // may be empty
	Scope          string // whose idempotency keys these are
	// Shorten makes a new link for the caller, within the caller's rate limit.
	Shorten func(context.Context, shortener.Request) (shortener.Link, error)
}

// Created is the answer to a Creation.
type Created struct {
	Link     shortener.Link
	Reused   bool // the link was there before the first request
	Replayed bool // this is an earlier request's answer again
}
