package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/urlshort/shortener"
)

const example = `Send a JSON object such as {"longUrl":"https://example.com/a"}, or the bare URL.`

// formField matches the start of "url=…", which is a form and not a URL.
var formField = regexp.MustCompile(`^\w+=`)

// A field is one member of a JSON object.
type field struct {
	name  string
	value json.RawMessage
}

// parseCreate reads the body of a create: a JSON object, or a bare URL.
func parseCreate(body []byte) (req shortener.Request, err error) {
	body = trimBody(body)
	if len(body) > 0 && !bytes.ContainsAny(body[:1], `{["'`) && utf8.Valid(body) && !formField.Match(body) && !json.Valid(body) {
		req.URL = string(body)
		return req, nil
	}
	fields, err := parseObject(body)
	if err != nil {
		return req, err
	}
	for _, f := range fields {
		switch f.name {
		case "customAlias", "alias":
			var alias string
			err = f.decodeString(&alias)
			if req.Alias == "" {
				req.Alias = alias
			} else if alias != "" && alias != req.Alias {
				err = f.invalid("and alias are one field, and differ. Give one of them.")
			}
		case "reuse":
			err = decode(f, &req.Reusable, "true or false")
		default:
			err = f.set(&req.Settings)
		}
		if err != nil {
			return shortener.Request{}, err
		}
	}
	return req, nil
}

// parseEdit reads the body of a PATCH, and returns the change that it asks for.
func parseEdit(body []byte) (func(*shortener.Settings), error) {
	fields, err := parseObject(trimBody(body))
	if err != nil {
		return nil, err
	}
	// What is read-only is passed over, so that a link can be sent back whole.
	fields = slices.DeleteFunc(fields, func(f field) bool {
		return slices.Contains([]string{"code", "shortUrl", "hits", "status", "createdAt", "owner"}, f.name)
	})
	for _, f := range fields {
		if slices.Contains([]string{"customAlias", "alias", "reuse"}, f.name) {
			return nil, f.invalid("can be given only when a link is created.")
		}
		if err := f.set(new(shortener.Settings)); err != nil {
			return nil, err
		}
	}
	return func(s *shortener.Settings) {
		for _, f := range fields {
			_ = f.set(s) // tried above
		}
	}, nil
}

// trimBody drops white space, and the byte-order mark of a file saved on Windows.
func trimBody(body []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF"))) }

// maxFields is over twice the number that there are, so an object that is cut
// short there has an unknown one among the rest.
const maxFields = 40

// parseObject returns an object's members in their order. Decoding it into a map
// would keep the last of two with one name, and take several times as long.
func parseObject(body []byte) (fields []field, err error) {
	if !utf8.Valid(body) { // encoding/json would replace the bad bytes in silence
		return nil, shortener.Errorf(InvalidBody, "", "The body is not UTF-8. %s", example)
	}
	if !bytes.HasPrefix(body, []byte("{")) {
		return nil, shortener.Errorf(InvalidBody, "", "The body is not a JSON object. %s", example)
	}
	if !json.Valid(body) {
		return nil, shortener.Errorf(InvalidBody, "", "The body is broken JSON: %v. %s", json.Unmarshal(body, new(json.RawMessage)), example)
	}
	// The body is known to be good, so only its strings and brackets need following.
	depth, start, colon := 0, 1, 0
	for i := 0; i < len(body) && len(fields) < maxFields; i++ {
		c := body[i]
		switch c {
		case '"':
			for i++; body[i] != '"'; i++ {
				if body[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if c == ':' && depth == 1 {
			colon = i
		} else if (c == ',' && depth == 1 || depth == 0) && colon > start {
			f := field{unquote(bytes.TrimSpace(body[start:colon])), bytes.TrimSpace(body[colon+1 : i])}
			if slices.ContainsFunc(fields, func(other field) bool { return other.name == f.name }) {
				return nil, shortener.Errorf(shortener.InvalidField, clip(f.name), "%q is given twice. Give it once.", clip(f.name))
			}
			fields, start = append(fields, f), i+1
		}
	}
	return fields, nil
}

// unquote returns the text of a good JSON string.
func unquote(quoted []byte) string {
	if !bytes.ContainsRune(quoted, '\\') {
		return string(quoted[1 : len(quoted)-1])
	}
	var text string
	_ = json.Unmarshal(quoted, &text)
	return text
}

// set gives the setting that f names its value. Null clears it.
func (f field) set(s *shortener.Settings) error {
	switch f.name {
	case "longUrl":
		return f.decodeString(&s.URL)
	case "title":
		return f.decodeString(&s.Title)
	case "tags":
		return decode(f, &s.Tags, "a list of strings")
	case "notBefore":
		return f.decodeTime(&s.NotBefore)
	case "expiresAt":
		return f.decodeTime(&s.ExpiresAt)
	case "maxHits":
		const want = "a whole number of 1 or more, or null for no limit"
		if err := decode(f, &s.MaxHits, want); err != nil || s.MaxHits != 0 || string(f.value) == "null" {
			return err
		}
		return f.invalid("must be " + want + ".") // 0 might mean "none" as well as "no limit"
	case "disabled":
		return decode(f, &s.Disabled, "true or false")
	case "forwardQuery":
		return decode(f, &s.ForwardQuery, "true or false")
	case "redirectStatus":
		return decode(f, &s.RedirectStatus, "301, 302, 307 or 308")
	case "cacheSeconds":
		return decode(f, &s.CacheSeconds, "a whole number")
	}
	name := clip(f.name)
	return shortener.Errorf(shortener.InvalidField, name, "%q is not a field that can be set. There are longUrl, customAlias, title, tags, expiresAt, "+
		"notBefore, maxHits, disabled, forwardQuery, redirectStatus, cacheSeconds and reuse.", name)
}

func decode[T any](f field, into *T, want string) error {
	var zero T
	*into = zero // null leaves its target alone
	if json.Unmarshal(f.value, into) != nil {
		return f.invalid("must be " + want + ".")
	}
	return nil
}

func (f field) decodeString(into *string) error {
	if f.value[0] != '"' {
		return decode(f, into, "a string")
	}
	*into = unquote(f.value)
	return nil
}

func (f field) decodeTime(into *time.Time) (err error) {
	const want = "a time with its offset, such as 2030-01-31T09:00:00Z or 2030-01-31T09:00:00+05:30"
	var text string
	if err := decode(f, &text, want); err != nil {
		return err
	}
	if *into, err = ParseTime(text); err != nil {
		return f.invalid("must be " + want + ".")
	}
	return nil
}

// ParseTime reads RFC 3339, with or without a colon in the offset. Empty text
// gives the zero time, and no other text does.
func ParseTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	text = strings.ToUpper(text)
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, err = time.Parse("2006-01-02T15:04:05Z0700", text)
	}
	if err == nil && t.Before(time.Time{}.Add(time.Second)) {
		return time.Time{}, errors.New("the time is too early")
	}
	return t, err
}

func (f field) invalid(why string) error {
	return shortener.Errorf(shortener.InvalidField, f.name, "%s %s", f.name, why)
}

// clip shortens a caller's text for use in a message.
func clip(s string) string {
	if runes := []rune(s); len(runes) > 64 {
		return string(runes[:64]) + "…"
	}
	return s
}
