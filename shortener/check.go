package shortener

import (
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/urlshort/store"
	"example.com/urlshort/validate"
)

const (
	maxTitleLength  = 256
	maxTags         = 16
	maxTagLength    = 64
	maxCacheSeconds = 86_400 // an edit or a deletion reaches everyone within a day
	maxYear         = 9999   // the last that RFC 3339 can write
)

// check returns next as it is to be stored. A target or an expiry that is the
// same as before is not judged again, so an expired link can still be renamed.
func (s *Service) check(caller Caller, before, next Settings) (_ Settings, err error) {
	if next.URL != before.URL || next.URL == "" && s.instead(next.Extras) == nil {
		if next.URL, err = s.checkTarget(caller, next.URL); err != nil {
			return Settings{}, err
		}
	}
	if next.Extras, err = s.checkExtras(caller, before.Extras, next.Extras); err != nil {
		return Settings{}, err
	}
	if !next.ExpiresAt.IsZero() && !next.ExpiresAt.Equal(before.ExpiresAt) && !next.ExpiresAt.After(s.opts.Now()) {
		return Settings{}, badField("expiresAt", "is in the past. Give a later time, or none.")
	}
	next.NotBefore, next.ExpiresAt = seconds(next.NotBefore), seconds(next.ExpiresAt)
	if next.Tags, err = checkTags(next.Tags); err != nil {
		return Settings{}, err
	}

	switch {
	case next.ExpiresAt.Year() > maxYear:
		err = badField("expiresAt", "must be in the year %d or earlier, in UTC.", maxYear)
	case next.NotBefore.Year() > maxYear || next.NotBefore.Year() < 1:
		err = badField("notBefore", "must be in the years 1 to %d, in UTC.", maxYear)
	case !next.ExpiresAt.IsZero() && next.ExpiresAt.Before(next.NotBefore):
		err = badField("notBefore", "is after expiresAt, so the link would never work.")
	case !slices.Contains([]int{0, 301, 302, 307, 308}, next.RedirectStatus):
		err = badField("redirectStatus", "must be 301, 302, 307 or 308.")
	case next.CacheSeconds < 0 || next.CacheSeconds > maxCacheSeconds:
		err = badField("cacheSeconds", "must be from 0 to %d.", maxCacheSeconds)
	case !isText(next.Title, maxTitleLength):
		err = badField("title", "must be UTF-8 text of at most %d characters.", maxTitleLength)
	}
	return next, err
}

func (s *Service) checkTarget(caller Caller, raw string) (string, error) {
	target, err := s.opts.CheckTarget(raw, s.opts.MaxURLLength)
	switch {
	case errors.Is(err, validate.ErrTooLong):
		return "", invalid(URLTooLong, "longUrl", err)
	case err != nil:
		return "", invalid(InvalidURL, "longUrl", err)
	case s.opts.Self.Owns(target, caller.Host):
		return "", &Error{Reason: OwnHost, Field: "longUrl", Detail: "This URL is on the shortener itself, and could redirect in a loop. Shorten its final destination."}
	}
	return target, nil
}

func (s *Service) checkAlias(raw string) (string, error) {
	alias, err := s.opts.CheckAlias(raw)
	if err != nil {
		return "", invalid(InvalidAlias, "customAlias", err)
	}
	if s.opts.Keys.Issued(keyOf(alias)) { // a key is never used again, even once deleted
		return "", explain(store.ErrTaken)
	}
	return alias, nil
}

// checkTags returns the tags trimmed, without repeats.
func checkTags(raw []string) (tags []string, err error) {
	for _, tag := range raw {
		if tag = strings.TrimSpace(tag); tag == "" || !isText(tag, maxTagLength) {
			return nil, badField("tags", "must each be UTF-8 text of 1 to %d characters.", maxTagLength)
		}
		if !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
		if len(tags) > maxTags {
			return nil, badField("tags", "may be at most %d.", maxTags)
		}
	}
	return tags, nil
}

func isText(s string, maxLength int) bool {
	return utf8.ValidString(s) && utf8.RuneCountInString(s) <= maxLength
}

// seconds returns t as a store keeps it.
func seconds(t time.Time) time.Time { return time.Unix(t.Unix(), 0).UTC() }

func badField(field, format string, args ...any) error {
	return Errorf(InvalidField, field, field+" "+format, args...)
}

func invalid(reason Reason, field string, err error) error {
	return &Error{Reason: reason, Field: field, Detail: err.Error(), Err: err}
}
