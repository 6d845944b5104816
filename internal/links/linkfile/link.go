package linkfile

import (
	"cmp"
	"encoding/json"
	"html"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

const (
	maxItems = 100 // more tags or codes than any product gives one link
	// These are in characters, as the service has them.
	maxTitle, maxPassword = 256, 128
)

// cell returns the row's cell for a field, which is empty if it has none.
func (r *row) cell(b *binding) string {
	for _, c := range b.columns {
		if text := r.at(c.index); text != "" {
			return text
		}
	}
	return ""
}

func (r *row) text(b *binding) string { return trim(r.cell(b)) }

// flag reads yes or no, in the words that spreadsheets and databases use.
func (r *row) flag(b *binding) bool {
	text := plainValue(r.cell(b))
	if text != "" && !isYes(text) && !isNo(text) {
		r.fail(shortener.InvalidField, "%s must be true or false, and is %s.", b.Name, quote(r.cell(b)))
	}
	return isYes(text)
}

// items returns the parts of a list: a JSON array, or text divided by bars or,
// failing those, by commas and semicolons.
func (r *row) items(b *binding) (items []string) {
	text := strings.TrimSpace(r.cell(b))
	if text == "" {
		return nil
	}
	add := func(item string) bool {
		item = strings.TrimSpace(item)
		if item != "" && !slices.Contains(items, item) {
			items = append(items, item)
		}
		return len(items) <= maxItems
	}
	switch {
	case text[0] == '[' && json.Valid([]byte(text)):
		var values [maxItems + 1]json.RawMessage
		_ = json.Unmarshal([]byte(text), &values) // it is a valid list
		for _, value := range values {
			var tag struct{ Name string } // as Dub has one
			if len(value) > 0 && value[0] != '[' && value[0] != '{' {
				tag.Name = member{value: string(value)}.text()
			} else if len(value) > 0 && json.Unmarshal(value, &tag) != nil {
				r.fail(malformed, "The value of %s holds something other than text.", b.Name)
			}
			add(tag.Name)
		}
	case strings.Contains(text, "|"):
		strings.SplitSeq(text, "|")(add)
	default:
		strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' })(add)
	}
	if len(items) > maxItems {
		r.fail(shortener.InvalidField, "%s has more than %d items, which no link may have.", b.Name, maxItems)
	}
	return items
}

// isComment reports whether a row of a sheet was commented out. A title or a number may begin with "#".
func (f *File) isComment(r *row) bool {
	if !isRemark(r.at(0)) || len(f.columns) == 0 || f.columns[0].items > 0 {
		return false
	}
	return slices.Contains([]*binding{f.target, f.code, f.shortURL, f.otherCodes}, f.columns[0].field) || len(r.cells) == 1
}

// records yields the links of a row, and reports whether to go on.
func (f *File) records(r *row, yield func(Record) bool) bool {
	record := Record{Line: r.line, packed: r.packed}
	if r.breaks > 0 {
		record.Row = r.line - r.breaks
	}
	codes := f.appendCodes(make([]string, 0, 2), r)
	if r.err == nil {
		record.Link = f.link(r)
		record.SameAs = f.nameOf(r, &record.Link, codes[0])
	}
	record.Err = r.err
	for _, code := range codes {
		record.Link.Code = code
		if !yield(record) {
			return false
		}
		record.Link.Hits, record.Link.Kind, record.Extra = 0, store.Alias, true // the row's count is for all its codes together
	}
	return true
}

func (f *File) link(r *row) shortener.Link {
	l := &f.draft
	*l = shortener.Link{Kind: store.Alias}
	l.URL = r.text(f.target)
	if strings.Contains(l.URL, "{{") && f.has("long") && r.at(f.named("long").index) != "" {
		r.fail(shortener.InvalidURL, "The target %s is a golink template, and links here have no templates. Make a link for each target that you need.", quote(l.URL))
	}
	l.ForwardQuery = f.product == shlink || f.product == dub || f.product == golink
	if f.opts.ForwardQuery != nil {
		l.ForwardQuery = *f.opts.ForwardQuery
	}
	if f.product == golink {
		f.set(r, l, "forwardPath", "true")
	}
	for _, b := range f.plain {
		if cell := r.cell(b); cell != "" {
			f.read(r, b, cell, l)
		}
	}
	if l.Hits > math.MaxInt64+1 {
		r.fail(shortener.InvalidField, "hits is %d, and may be at most 2^63.", l.Hits)
	}
	if f.product == yourls {
		l.Title = html.UnescapeString(l.Title)
	}
	// Other shorteners take titles from the target's page, at any length, and a
	// printed link should not be lost for that.
	if utf8.RuneCountInString(l.Title) > maxTitle {
		l.Title = string([]rune(l.Title)[:maxTitle-1]) + "…"
	}
	if len(f.dub.columns) > 0 {
		f.dubTargets(r, l)
	}
	if password := r.cell(f.password); password != "" && f.password.columns[0].passwords {
		f.protect(r, l, password)
	}
	l.Disabled = f.isClosed(r, l) || l.Disabled
	return *l
}

// read sets a field, from any spelling that its kind has in other people's files.
func (f *File) read(r *row, b *binding, cell string, l *shortener.Link) {
	switch {
	case b.Name == "tags":
		l.Tags = r.items(b)
	case b.Name == "title":
		l.Title = cell
	case b.Kind == field.Text:
		r.apply(b.Field, l, trim(cell))
	case b.Kind == field.Time:
		f.readTime(r, b, cell, l)
	case plainValue(cell) == "", b.Name == "maxHits" && trim(cell) == "-1": // Snapp's "no limit"
	case b.Kind == field.Number:
		if n, ok := parseCount(plainValue(cell)); !ok {
			r.fail(shortener.InvalidField, "%s must be a whole number, and is %s.", b.Name, quote(cell))
		} else if n > 0 {
			r.apply(b.Field, l, strconv.FormatUint(n, 10))
		}
	case b.Kind == field.Flag:
		r.apply(b.Field, l, strconv.FormatBool(r.flag(b)))
	default:
		r.apply(b.Field, l, trim(cell))
	}
}

func (f *File) readTime(r *row, b *binding, cell string, l *shortener.Link) {
	t, ok := parseDate(cell, f.opts.Zone, f.order)
	if !ok {
		t, ok = parseDate(cmp.Or(plainValue(cell), "0"), f.opts.Zone, f.order)
	}
	switch {
	case !ok:
		r.fail(shortener.InvalidField, "%s is %s, which is not a date%s. Write it as 2025-01-31 09:00:00, with an offset such as +01:00 if it has a zone.",
			b.Name, quote(cell), map[DateOrder]string{DayFirst: " with the day first", MonthFirst: " with the month first"}[f.order])
	case b.Name == "createdAt": // which nearly every row has
		l.CreatedAt = t
	case !t.IsZero():
		r.apply(b.Field, l, t.Format(time.RFC3339))
	}
}

func (r *row) apply(field field.Field, l *shortener.Link, text string) {
	change, err := field.Parse(text)
	if err == nil {
		change(l)
	}
	r.err = cmp.Or(r.err, err)
}

// set gives a field a value that another product keeps in another way.
func (f *File) set(r *row, l *shortener.Link, name, text string) {
	if field, ok := f.opts.Fields.Field(name); ok {
		r.apply(field, l, text)
	}
}

func (f *File) protect(r *row, l *shortener.Link, password string) {
	if f.anyPassword != nil && len(password) <= maxPassword {
		f.anyPassword(l)
		return
	}
	r.apply(f.password.Field, l, password)
	if f.opts.DryRun && r.err == nil {
		f.anyPassword = field.Set(field.TagPassword, l.Extras.Get(field.TagPassword))
	}
}

// isClosed reports whether a link was closed to the public where it came from.
func (f *File) isClosed(r *row, l *shortener.Link) bool {
	if plainValue(r.cell(f.enabled)) != "" && !r.flag(f.enabled) || f.isGuarded(r) {
		return true
	}
	switch strings.TrimSuffix(plainValue(r.cell(f.status)), ".") {
	case "disabled", "inactive", "deactivated", "paused", "banned", "blocked", "suspended", "deleted":
		return f.product != urlshort // whose status follows from its other fields
	case "expired":
		return f.product != urlshort && l.ExpiresAt.IsZero()
	}
	return false
}

// isGuarded reports whether a row has a ban, or a password or secret that is not kept.
// Among passwords, even "0" and "none" may be one.
func (f *File) isGuarded(r *row) bool {
	return slices.ContainsFunc(f.columns[:min(len(f.columns), len(r.cells))], func(c *column) bool {
		switch cell := r.cells[c.index]; {
		case c.field == nil, c.field == f.status, c.guessed:
			return c.hintsAtGuard(cell)
		case c.field != f.secret && c.field != f.banned && c.field != f.password:
			return false
		case c.passwords && (c.field == f.password || !flagWords.MatchString(c.name)):
			return c.field != f.password && cell != ""
		default:
			return plainValue(cell) != "" && !isNo(plainValue(cell))
		}
	})
}

// dubTargets turns Dub's targets by system and country, and its A/B test, into rules and a split.
func (f *File) dubTargets(r *row, l *shortener.Link) {
	type target struct {
		If      map[string][]string `json:"if,omitempty"`
		LongURL string              `json:"longUrl"`
		Weight  int                 `json:"weight,omitempty"`
	}
	var rules, split []target
	for _, c := range f.dub.columns {
		cell := r.at(c.index)
		var err error
		switch {
		case plainValue(cell) == "":
		case len(cell) > headSize:
			r.fail(shortener.InvalidField, "%s is longer than any link's.", c.heading)
		case c.name == "geo":
			var urls map[string]string
			err = json.Unmarshal([]byte(cell), &urls)
			countries := map[string][]string{} // by target, since rules are few
			for _, country := range slices.Sorted(maps.Keys(urls)) {
				countries[urls[country]] = append(countries[urls[country]], country)
			}
			for _, url := range slices.Sorted(maps.Keys(countries)) {
				rules = append(rules, target{If: map[string][]string{"country": countries[url]}, LongURL: url})
			}
		case c.name == "testvariants":
			var variants []struct {
				URL        string
				Percentage float64
			}
			err = json.Unmarshal([]byte(cell), &variants)
			for _, v := range variants {
				split = append(split, target{LongURL: v.URL, Weight: int(math.Ceil(v.Percentage))})
			}
		case c.name == "testcompletedat":
			if end, _ := parseDate(plainValue(cell), f.opts.Zone, f.order); end.Before(f.opts.Now) {
				split = nil
			}
		default:
			rules = append(rules, target{If: map[string][]string{"system": {c.name}}, LongURL: trim(cell)})
		}
		if err != nil {
			r.fail(shortener.InvalidField, "%s is not as Dub writes it.", c.heading)
		}
	}
	for name, targets := range map[string][]target{"rules": rules, "split": split} {
		if text, _ := json.Marshal(targets); len(targets) > 0 {
			f.set(r, l, name, string(text))
		}
	}
}
