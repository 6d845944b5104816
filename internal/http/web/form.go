package web

import (
	"cmp"
	"crypto/sha256"
	"encoding/csv"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/shortener"
)

// localTime is how <input type="datetime-local"> spells its value.
const localTime = "2006-01-02T15:04"

// A form is what was typed, and what is wrong with it. Its fields have the
// API's names, so that an error of the service finds its field.
type form struct {
	values url.Values
	faults map[string]string // by field; under "" is the one that belongs beside none
	// Trashed is the link in the visitor's trash that has the typed alias.
	Trashed *shownLink
	Error   string // the first of them
}

// An input is one field of a form, as the templates show it.
type input struct{ Name, Value, Error string }

// withForm gives a handler the form that was posted or, for a GET, the query.
func withForm(handle func(http.ResponseWriter, *server.Request, form) error) server.Handler {
	return func(w http.ResponseWriter, r *server.Request) error {
		f, err := readForm(w, r)
		if err != nil {
			return err
		}
		return handle(w, r, f)
	}
}

func readForm(w http.ResponseWriter, r *server.Request) (form, error) {
	if r.Method != http.MethodPost {
		return form{values: r.URL.Query()}, nil
	}
	body, err := server.ReadBody(w, r)
	if err != nil {
		return form{}, err
	}
	values, err := url.ParseQuery(string(body))
	if err != nil {
		return form{}, shortener.Errorf(shortener.InvalidBody, "", "The form arrived damaged. Go back and send it again.")
	}
	return form{values: values}, nil
}

// get returns a copy, so that a stored value does not keep the whole body alive.
func (f form) get(name string) string { return strings.Clone(strings.TrimSpace(f.values.Get(name))) }

// Field is for the templates.
func (f form) Field(name string) input { return input{name, f.values.Get(name), f.faults[name]} }

// General returns the error if it belongs beside no field.
func (f form) General() string { return f.Field("").Error }

// Uses reports whether any of these fields is filled in, and so should not be folded away.
func (f form) Uses(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return f.get(name) != "" })
}

// settingsForm returns the form for editing these settings. Beside each field
// goes a digest of what it showed, so that only what the visitor changes is
// written: the rest keeps its seconds, its line breaks, and any edit that
// someone else has made in the meantime.
func settingsForm(v field.View, zone *time.Location) form {
	f := form{values: url.Values{"tz": {zone.String()}}}
	digests := url.Values{}
	for _, in := range v.Fields.With(field.Settable) {
		f.values.Set(in.Name, shown(in, v.Link, zone))
		digests.Set(in.Name, seen(in, v.Link, zone))
	}
	f.spread(v.Link, zone)
	f.values.Set("tagsWas", f.get("tags"))
	f.values.Set("shown", digests.Encode())
	return f
}

// shown returns a field's value as its input has it.
func shown(in field.Field, l links.Link, zone *time.Location) string {
	text := in.Text(&field.View{Link: l})
	switch {
	case text == "":
	case in.Kind == field.Time:
		t, _ := field.ParseTime(text)
		text = t.In(zone).Format(localTime)
	case in.Kind == field.List:
		text = joinTags(l.Tags)
	case in.Kind == field.Flag:
		text = "on"
	}
	return strings.TrimSpace(strings.Map(spaceForControl, text)) // an input cannot hold control characters
}

// changes returns the edit that sets each field which differs from what the
// form showed. A checkbox has a hidden input of the same name behind it, so a
// field that is missing is one that the page does not have. Beside an error,
// which joins one for each field at fault, the edit sets the other fields.
func (f form) changes(fields field.Schema) (field.Change, error) {
	var changes []field.Change
	errs := []error{f.gather()}
	digests := f.digests()
	for _, in := range fields.With(field.Settable) {
		text := f.get(in.Name)
		if in.Kind == field.URL {
			text = f.withCampaign(text)
		}
		if !f.values.Has(in.Name) || digests.Get(in.Name) == digest(text) && !in.Is(field.Salted) {
			continue
		}
		if change, err := f.parse(in, text); err != nil {
			errs = append(errs, err)
		} else {
			changes = append(changes, change)
		}
	}
	if f.Uses("shown") && f.Uses("split") && digests.Get("longUrl") != digest(f.get("longUrl")) && digests.Get("split") == digest(f.get("split")) {
		errs = append(errs, shortener.Errorf(shortener.InvalidField, "longUrl", "No visitor would get here, because the link has a split. Change its pages below, or empty them."))
	}
	return field.All(changes...), errors.Join(errs...)
}

// password reads the one field that no page shows, and whose spaces count.
func (f form) password(in field.Field) (field.Change, error) {
	typed, remove := f.values.Get(in.Name), f.Uses("removePassword")
	switch {
	case typed != "" && remove:
		return nil, shortener.Errorf(shortener.InvalidField, in.Name, "Either type a password or remove it, but not both.")
	case typed != "" || remove:
		return in.Parse(typed)
	case f.Uses("passwordWithheld"):
		return nil, shortener.Errorf(shortener.InvalidField, in.Name, "Type the password again.")
	}
	return field.All(), nil
}

// withholdPassword keeps what was typed out of the page that shows the form
// again. The form notes that, or the next try would make an open link.
func (f form) withholdPassword() {
	if f.values.Get("password") != "" {
		f.values.Set("password", "")
		f.values.Set("passwordWithheld", "on")
	}
}

// parse undoes shown.
func (f form) parse(in field.Field, text string) (field.Change, error) {
	switch {
	case text == "" && in.Name == "longUrl":
		return nil, shortener.Errorf(shortener.InvalidURL, in.Name, "Paste the address that the link should lead to.")
	case in.Is(field.Salted):
		return f.password(in)
	case text == "":
		return in.Parse("")
	case in.Kind == field.URL:
		address, err := typedURL(in.Name, text)
		if err != nil {
			return nil, err
		}
		return in.Parse(address)
	case in.Kind == field.JSON:
		for _, input := range f.addressInputs()[in.Name] {
			if _, err := typedURL(input, f.get(input)); err != nil {
				return nil, err
			}
		}
		return in.Parse(text)
	case in.Kind == field.List:
		return func(l *shortener.Link) { l.Tags = mergeTags(splitTags(f.get("tagsWas")), splitTags(text), l.Tags) }, nil
	case in.Kind == field.Time:
		t, err := f.time(in.Name)
		if err != nil {
			return nil, err
		}
		return in.Parse(t.UTC().Format(time.RFC3339))
	case in.Kind == field.Number:
		change, err := in.Parse(ungrouped(text))
		if err != nil {
			err = shortener.Errorf(shortener.InvalidField, in.Name, "Give %s.", cmp.Or(in.Want, "a whole number"))
		}
		return change, err
	default:
		return in.Parse(text)
	}
}

// zone returns the one that the form names, or UTC.
func (f form) zone() *time.Location { return zoneOrUTC(f.get("tz")) }

// time reads a time on the clock of the zone that the form names.
func (f form) time(name string) (time.Time, error) {
	zone, ok := loadZone(f.get("tz"))
	if !ok {
		f.values.Set("tz", "UTC")
		return time.Time{}, shortener.Errorf(shortener.InvalidField, name, "This server does not know your time zone. Give the time in UTC.")
	}
	// An hour comes twice in autumn, so a time that was left alone is not read anew.
	if was, err := field.ParseTime(f.get(name + "Was")); err == nil && !was.IsZero() && onTheClock(was, zone) == f.get(name) {
		return was, nil
	}
	for _, layout := range []string{localTime, localTime + ":05"} {
		typed, err := time.Parse(layout, f.get(name))
		if err != nil || typed.Year() <= 1 { // in the year 1 it might be the zero Time, which would mean "never"
			continue
		}
		t, _ := time.ParseInLocation(layout, f.get(name), zone)
		if t.Format(layout) != typed.Format(layout) {
			return time.Time{}, shortener.Errorf(shortener.InvalidField, name,
				"There is no %s on that day in %s, because the clocks go forward. Choose an earlier or a later time.", typed.Format("15:04"), zone)
		}
		return t, nil
	}
	return time.Time{}, shortener.Errorf(shortener.InvalidField, name, "Give a date and a time, such as 2030-01-31T09:00.")
}

// onTheClock spells a time for an input, with its seconds if it has any.
func onTheClock(t time.Time, zone *time.Location) string {
	return strings.TrimSuffix(t.In(zone).Format(localTime+":05"), ":00")
}

var grouped = regexp.MustCompile(`^[1-9]\d{0,2}([,.'’\pZ]\d{3})+$`)

// ungrouped reads 1,000 and 1 000 as 1000, and leaves 1,5 to be refused.
func ungrouped(number string) string {
	if !grouped.MatchString(number) {
		return number
	}
	return strings.Join(strings.FieldsFunc(number, func(r rune) bool { return !unicode.IsDigit(r) }), "")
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
