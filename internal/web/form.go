package web

import (
	"crypto/sha256"
	"encoding/csv"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"example.com/urlshort/internal/server"
	"example.com/urlshort/shortener"
)

// localTime is how <input type="datetime-local"> spells its value.
const localTime = "2006-01-02T15:04"

// A form is what was typed, and what is wrong with it. Its fields have the
// API's names, so that an error of the service finds its field.
type form struct {
	values url.Values
	fault  string // the field that Error is about; empty if it is about none
	Error  string
}

// A field is one input of a form.
type field struct{ Name, Value, Error string }

func readForm(w http.ResponseWriter, r *server.Request) (form, error) {
	body, err := server.ReadBody(w, r)
	if err != nil {
		return form{}, err
	}
	values, err := url.ParseQuery(string(body))
	if err != nil {
		return form{}, shortener.Errorf(server.InvalidBody, "", "The form arrived damaged. Go back and send it again.")
	}
	return form{values: values}, nil
}

// get returns a copy, so that a stored value does not keep the whole body alive.
func (f form) get(name string) string { return strings.Clone(strings.TrimSpace(f.values.Get(name))) }

// Field is for the templates.
func (f form) Field(name string) field {
	in := field{Name: name, Value: f.values.Get(name)}
	if f.fault == name {
		in.Error = f.Error
	}
	return in
}

// General returns the error if it belongs beside no field.
func (f form) General() string { return f.Field("").Error }

// Uses reports whether any of these fields is filled in, and so should not be folded away.
func (f form) Uses(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return f.get(name) != "" })
}

// labels turn the API's names, in an error, into the page's.
var labels = strings.NewReplacer(
	"expiresAt", "the expiry", "notBefore", "the start", "maxHits", "max hits",
	"redirectStatus", "the redirect", "cacheSeconds", "the cache time",
)

// refuse puts err into the form, and returns the status to answer with. A fault
// of the server's is returned as it is, for the server to log.
func (f *form) refuse(w http.ResponseWriter, err error) (status int, _ error) {
	p := server.ProblemOf(err)
	if p.Reason == server.Internal {
		return 0, err
	}
	if p.Reason == shortener.InvalidField {
		p.Detail = labels.Replace(p.Detail)
	}
	if f.Error = sentence(p.Detail); f.values.Has(p.Field) {
		f.fault = p.Field
	}
	p.SetHeaders(w.Header())
	return p.Status, nil
}

// settingsForm returns the form for editing these settings. Beside each field
// goes a digest of what it showed, so that only what the visitor changes is
// written: the rest keeps its seconds, its line breaks, and any edit that
// someone else has made in the meantime.
func settingsForm(s shortener.Settings, zone *time.Location) form {
	shown := map[string]string{
		"longUrl": s.URL, "title": s.Title, "tags": joinTags(s.Tags),
		"expiresAt": inputTime(s.ExpiresAt, zone), "notBefore": inputTime(s.NotBefore, zone),
		"maxHits": inputNumber(s.MaxHits), "cacheSeconds": inputNumber(s.CacheSeconds), "redirectStatus": inputNumber(s.RedirectStatus),
		"forwardQuery": "",
	}
	if s.ForwardQuery {
		shown["forwardQuery"] = "on"
	}
	f := form{values: url.Values{"tz": {zone.String()}}}
	digests := url.Values{}
	for name, value := range shown {
		f.values.Set(name, strings.Map(spaceForControl, value)) // an input cannot hold them
		digests.Set(name, digest(f.get(name)))
	}
	f.values.Set("shown", digests.Encode())
	return f
}

// settingNames are in the order of the page, so that the first fault is the one reported.
var settingNames = []string{"longUrl", "title", "tags", "notBefore", "expiresAt", "maxHits", "redirectStatus", "cacheSeconds", "forwardQuery"}

// apply writes to s each field that differs from what the form showed.
func (f form) apply(s *shortener.Settings) error {
	shown, _ := url.ParseQuery(f.get("shown")) // without digests, every field is written
	for _, name := range settingNames {
		if shown.Get(name) == digest(f.get(name)) {
			continue
		}
		if err := f.set(name, s); err != nil {
			return err
		}
	}
	return nil
}

func (f form) set(name string, s *shortener.Settings) (err error) {
	var n uint64
	switch name {
	case "longUrl":
		if s.URL = withScheme(f.get(name)); s.URL == "" {
			err = shortener.Errorf(shortener.InvalidURL, name, "Paste the address that the link should lead to.")
		}
	case "title":
		s.Title = f.get(name)
	case "tags":
		s.Tags = splitTags(f.get(name))
	case "notBefore":
		s.NotBefore, err = f.time(name)
	case "expiresAt":
		s.ExpiresAt, err = f.time(name)
	case "maxHits":
		if s.MaxHits, err = f.number(name, 64); err == nil && s.MaxHits == 0 && f.get(name) != "" {
			err = shortener.Errorf(shortener.InvalidField, name, "Give 1 or more, or leave it empty for no limit.")
		}
	case "redirectStatus":
		n, err = f.number(name, 31)
		s.RedirectStatus = int(n)
	case "cacheSeconds":
		n, err = f.number(name, 31)
		s.CacheSeconds = int(n)
	case "forwardQuery":
		s.ForwardQuery = f.get(name) != ""
	}
	return err
}

func (f form) number(name string, bits int) (uint64, error) {
	if f.get(name) == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(f.get(name), 10, bits)
	if err != nil {
		return 0, shortener.Errorf(shortener.InvalidField, name, "Give a whole number such as 100, or leave it empty.")
	}
	return n, nil
}

// time reads a time on the clock of the zone that the form names.
func (f form) time(name string) (time.Time, error) {
	if f.get(name) == "" {
		return time.Time{}, nil
	}
	zone, ok := loadZone(f.get("tz"))
	if !ok {
		f.values.Set("tz", "UTC")
		return time.Time{}, shortener.Errorf(shortener.InvalidField, name, "This server does not know your time zone. Give the time in UTC.")
	}
	for _, layout := range []string{localTime, localTime + ":05"} {
		// In the year 1 a time might be the zero Time, which would mean "never".
		if t, err := time.ParseInLocation(layout, f.get(name), zone); err == nil && t.Year() > 1 {
			return t, nil
		}
	}
	return time.Time{}, shortener.Errorf(shortener.InvalidField, name, "Give a date and a time, such as 2030-01-31T09:00.")
}

func inputTime(t time.Time, zone *time.Location) string {
	if t.IsZero() {
		return ""
	}
	return t.In(zone).Format(localTime)
}

func inputNumber[N int | uint64](n N) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n)
}

func spaceForControl(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}

func digest(value string) string {
	sum := sha256.Sum256([]byte(value))
	return fmt.Sprintf("%x", sum[:8])
}

// schemeless matches an address that begins with its host: a name and a port,
// a name and a path, or a name with a dot. A lone word is more likely a slip
// than a host, and "mailto:" or "ftp://" should be refused for what it is.
var schemeless = regexp.MustCompile(`^(?:(?:[^\s:/?#]+|\[[^\]]+\]):\d+(?:[/?#]|$)|[^\s:/?#]+/|[^\s:/?#]*[.。][^\s:/?#]*(?:[?#]|$)|\[)`)

// withScheme adds the https:// that people leave out.
func withScheme(address string) string {
	if rest := strings.TrimPrefix(address, "//"); schemeless.MatchString(rest) && !brokenScheme.MatchString(rest) {
		return "https://" + rest
	}
	return address
}

// brokenScheme matches "https//example.com", whose host is not meant to be "https".
var brokenScheme = regexp.MustCompile(`^(?i:https?)/`)

// joinTags writes tags as a line of CSV, since one that came through the API may hold a comma.
func joinTags(tags []string) string {
	quoted := slices.Clone(tags)
	for i, tag := range tags {
		if strings.ContainsAny(tag, `,"`) {
			quoted[i] = `"` + strings.ReplaceAll(tag, `"`, `""`) + `"`
		}
	}
	return strings.Join(quoted, ", ")
}

func splitTags(line string) (tags []string) {
	line = strings.Map(spaceForControl, line)
	reader := csv.NewReader(strings.NewReader(line))
	reader.TrimLeadingSpace = true
	parts, err := reader.Read()
	if err != nil { // a stray quote is just a character
		parts = strings.Split(line, ",")
	}
	for _, part := range parts {
		if tag := strings.TrimSpace(part); tag != "" {
			tags = append(tags, tag)
		}
	}
	return tags
}
