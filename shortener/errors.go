package shortener

import (
	"errors"
	"fmt"

	"example.com/urlshort/store"
)

// A Reason names a kind of failure, for programs to act on.
type Reason string

// The reasons for which the service, or its Options.Admit, refuses.
const (
	InvalidField Reason = "invalid_field"
	InvalidURL   Reason = "invalid_url"
	URLTooLong   Reason = "url_too_long"
	OwnHost      Reason = "own_host"
	TooManyHops  Reason = "too_many_hops"
	InvalidAlias Reason = "invalid_alias"
	AliasTaken   Reason = "alias_taken"
	Forbidden    Reason = "forbidden"
	Flagged      Reason = "flagged"
	NotFound     Reason = "not_found"
	Gone         Reason = "gone"
	Loop         Reason = "loop"
	OutOfMemory  Reason = "out_of_memory"
	Unavailable  Reason = "unavailable" // the write may or may not have happened
)

// An Error is a failure that can be shown to whoever asked.
type Error struct {
	Reason Reason
	Field  string // the field at fault, if there is one
	Detail string // what is wrong, and what to do
	Err    error  // the cause, for the log
}

func (e *Error) Error() string { return e.Detail }
func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an *Error with a formatted Detail. Field may be empty.
func Errorf(reason Reason, field, format string, args ...any) error {
	return &Error{Reason: reason, Field: field, Detail: fmt.Sprintf(format, args...)}
}

// ReasonOf returns the reason of the *Error in err, or "" if there is none.
func ReasonOf(err error) Reason {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Reason
	}
	return ""
}

// explain turns an error of the store or the key generator into an *Error.
func explain(err error) error {
	switch {
	case err == nil || ReasonOf(err) != "":
		return err
	case errors.Is(err, store.ErrNotFound):
		return &Error{Reason: NotFound, Detail: "There is no link with this code. Check that it was copied whole."}
	case errors.Is(err, store.ErrDeleted):
		return &Error{Reason: Gone, Detail: "This link was deleted."}
	case errors.Is(err, store.ErrHitLimit):
		return refusal(StatusExhausted)
	case errors.Is(err, store.ErrTaken):
		return &Error{Reason: AliasTaken, Field: "customAlias", Detail: "This alias is taken. Choose another."}
	}
	return &Error{Reason: Unavailable, Err: err, Detail: "The link store is unavailable. A write may or may not have happened; try again shortly."}
}

// refusal is the error for following a link that is not active.
func refusal(status Status) error {
	switch status {
	case StatusScheduled:
		return explain(store.ErrNotFound)
	case StatusFlagged:
		return &Error{Reason: Flagged, Detail: "This link leads to a site that is on this server's blocklist."}
	case StatusExhausted:
		return &Error{Reason: Gone, Detail: "This link has been used as often as its owner allowed."}
	case StatusExpired:
		return &Error{Reason: Gone, Detail: "This link has expired."}
	}
	return &Error{Reason: Gone, Detail: "This link has been turned off."}
}

func notYours() error {
	return &Error{Reason: Forbidden, Detail: "This link belongs to another owner. Use that owner's key, or an admin's."}
}
