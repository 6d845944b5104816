package linkfile

import (
	"cmp"
	"encoding/json"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// A cell is one value of a row.
type cell struct {
	text  string
	list  []string // instead of text, from a JSON array
	exact bool     // it was in quotes, so spaces at its ends are meant
	fault string   // why it cannot be used, as in "is an object"
}

func (c cell) isURL() bool { return isURL(c.text) }

func isURL(s string) bool { return hasScheme(trim(s)) }

func hasScheme(s string) bool {
	return len(s) >= 7 && strings.EqualFold(s[:7], "http://") || len(s) >= 8 && strings.EqualFold(s[:8], "https://")
}

// trim drops white space, and what is invisible and comes along with pasted text.
func trim(s string) string {
	if n := len(s); n == 0 || ' ' < min(s[0], s[n-1]) && max(s[0], s[n-1]) < utf8.RuneSelf {
		return s // as nearly every cell is
	}
	return strings.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' })
}

// A row is the cells of one link, by their meaning.
type row struct {
	line     int
	cells    [fieldCount]cell
	template bool // the target may be a golink template
	err      error
}

// fail keeps the first fault of a row.
func (r *row) fail(reason shortener.Reason, format string, args ...any) {
	if r.err == nil {
		r.err = rowError(reason, format, args...)
	}
}

// decode turns the cells into UTF-8. It reports whether all could be, and
// whether one was UTF-8 already, and more than ASCII.
func (r *row) decode() (ok, wasUTF8 bool) {
	ok = true
	decode := func(text *string) {
		if isASCII(*text) {
			return
		}
		decoded, valid := toUTF8(*text)
		ok, wasUTF8, *text = ok && valid, wasUTF8 || valid && decoded == *text, decoded
	}
	for f := range r.cells {
		if r.cells[f].text != "" {
			decode(&r.cells[f].text)
		}
		for i := range r.cells[f].list {
			decode(&r.cells[f].list[i])
		}
	}
	return ok, wasUTF8
}

// value returns a cell that holds a number, date or keyword: in lower case, in
// ASCII where it has such a form, and empty if it is a way to write "nothing".
func (r *row) value(f field) string {
	text := r.cells[f].text
	if text == "" {
		return ""
	}
	if !isASCII(text) {
		text = norm.NFKC.String(text)
	}
	switch text = strings.ToLower(trim(text)); text {
	case "null", `\n`, "nil", "none", "n/a", "-", "–", "—", "never", "unlimited":
		return ""
	default:
		return text
	}
}

func (r *row) count(f field) uint64 {
	text := r.value(f)
	n, ok := parseCount(text)
	if !ok && text != "" {
		r.fail(shortener.InvalidField, "%s must be a whole number, and is %s.", fieldName(f), quote(r.cells[f].text))
	}
	return n
}

func (r *row) smallCount(f field) int { return int(min(r.count(f), math.MaxInt32)) }

// flag reads yes or no, in the words that spreadsheets and databases use.
func (r *row) flag(f field, otherwise bool) bool {
	text := r.value(f)
	switch {
	case text == "":
		return otherwise
	case !isYes(text) && !isNo(text):
		r.fail(shortener.InvalidField, "%s must be true or false, and is %s.", fieldName(f), quote(r.cells[f].text))
	}
	return isYes(text)
}

func isYes(s string) bool {
	return slices.Contains([]string{"true", "1", "yes", "t", "y", "on", "x", "wahr", "vrai", "verdadero"}, s)
}

func isNo(s string) bool {
	return slices.Contains([]string{"false", "0", "no", "f", "n", "off", "falsch", "faux", "falso"}, s)
}

// disabled reports whether the link was closed to the public where it came
// from. Its password is not kept, so it must not come in open.
func (r *row) disabled() bool {
	password := r.value(fieldPassword)
	closed := false
	switch strings.TrimSuffix(r.value(fieldStatus), ".") {
	case "disabled", "inactive", "deactivated", "paused", "banned", "blocked", "suspended", "deleted":
		closed = true
	case "expired":
		closed = r.value(fieldExpires) == ""
	}
	return r.flag(fieldDisabled, false) || r.flag(fieldBanned, false) || !r.flag(fieldEnabled, true) ||
		password != "" && !isNo(password) || closed
}

// items returns the parts of a list: a JSON array, or text divided by bars or,
// failing those, by commas and semicolons.
func (r *row) items(f field) []string {
	text := strings.TrimSpace(r.cells[f].text)
	if text == "" {
		return r.cells[f].list
	}
	var items []string
	if text[0] == '[' && json.Unmarshal([]byte(text), &items) == nil {
		return items
	}
	dividers := ",;"
	if strings.Contains(text, "|") {
		dividers = "|"
	}
	items = strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(dividers, r) })
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return slices.DeleteFunc(items, func(item string) bool { return item == "" })
}

// A dialect is what the survey learnt about how a file writes its values.
type dialect struct {
	zone   *time.Location
	order  DateOrder
	folder string // that every short URL is in, such as "go/"
}

// records yields the links of a row, and reports whether to go on.
func (d dialect) records(r *row, yield func(Record) bool) bool {
	if ok, _ := r.decode(); !ok {
		r.fail(malformed, "This row has bytes that are not text in UTF-8. Type its accented letters afresh.")
	}
	link, codes := d.link(r), d.codes(r)
	if r.err != nil {
		return yield(Record{Line: r.line, Err: r.err})
	}
	if len(codes) == 0 {
		return yield(Record{Line: r.line, Link: link})
	}
	for i, code := range codes {
		link.Code = code
		if !yield(Record{Line: r.line, Link: link, Extra: i > 0}) {
			return false
		}
		link.Hits, link.Kind = 0, store.Alias // the row's count is for all its codes together
	}
	return true
}

func (d dialect) link(r *row) shortener.Link {
	target, title := trim(r.cells[fieldTarget].text), r.cells[fieldTitle].text
	if r.template && strings.Contains(target, "{{") {
		r.fail(shortener.InvalidURL, "The target %s is a golink template, and links here have one fixed target. Make a link for each that you need.", quote(target))
	}
	if !r.cells[fieldTitle].exact {
		title = strings.TrimSpace(title)
	}
	link := shortener.Link{
		Kind: store.Alias, Hits: r.count(fieldHits), CreatedAt: d.date(r, fieldCreated),
		Owner: trim(r.cells[fieldOwner].text), Reusable: r.flag(fieldReuse, false),
		Settings: shortener.Settings{
			URL: target, Title: cutTitle(title), Tags: r.items(fieldTags),
			NotBefore: d.date(r, fieldNotBefore), ExpiresAt: d.date(r, fieldExpires), MaxHits: r.count(fieldMaxHits),
			Disabled: r.disabled(), ForwardQuery: r.flag(fieldForwardQuery, false),
			RedirectStatus: r.smallCount(fieldRedirectStatus), CacheSeconds: r.smallCount(fieldCacheSeconds),
		},
	}
	if r.flag(fieldGenerated, false) {
		link.Kind = store.Foreign
	}
	return link
}

// cutTitle keeps a title within the service's limit, and shows where it did.
// Other shorteners take titles from the target's page, at any length, and a
// printed link should not be lost for that.
func cutTitle(title string) string {
	const maxTitle = 256
	if len(title) <= maxTitle || utf8.RuneCountInString(title) <= maxTitle {
		return title
	}
	return string([]rune(title)[:maxTitle-1]) + "…"
}

func (d dialect) date(r *row, f field) time.Time {
	text := r.value(f)
	if text == "" {
		return time.Time{}
	}
	t, ok := parseDate(text, d.zone, d.order)
	if !ok {
		r.fail(shortener.InvalidField, "%s is %s, which is not a date%s. Write it as 2025-01-31 09:00:00, with an offset such as +01:00 if it has a zone.",
			fieldName(f), quote(r.cells[f].text), d.order.phrase())
	}
	return t
}

// codes returns the codes of a row, each once.
func (d dialect) codes(r *row) (codes []string) {
	code, short := trim(r.cells[fieldCode].text), trim(r.cells[fieldShortURL].text)
	if short != "" && code != "" && code[0] <= '9' && sameNumber(code, d.codeOf(short)) {
		code = "" // a spreadsheet turns the code 007 into 7, and leaves the short URL alone
	}
	texts := []string{cmp.Or(code, short)}
	if code != "" && !strings.HasSuffix(short, "/"+code) && short != trim(r.cells[fieldTarget].text) {
		// "Keyword" may be a campaign's, and a spreadsheet turns mar1 into 1-Mar.
		// The short URL is what was printed, so it must go on working.
		if _, ok := cutHost(short); ok && isWord(d.codeOf(short)) {
			texts = []string{short, code}
		}
	}
	const maxCodes = 100 // more than any product gives one link
	for _, text := range append(texts, r.items(fieldMoreCodes)...) {
		switch code := d.codeOf(text); {
		case text == "" || slices.Contains(codes, code):
		case code == "":
			r.fail(shortener.InvalidAlias, "The short link %s has no code after its host, and the home page cannot be a link here.", quote(text))
		case len(codes) == maxCodes:
			r.fail(shortener.InvalidAlias, "This row has more than %d codes. Give each a row of its own.", maxCodes)
		default:
			codes = append(codes, code)
		}
	}
	return codes
}

// sameNumber reports whether a and b are one number, to the three digits that a
// spreadsheet keeps of a long one.
func sameNumber(a, b string) bool {
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	return errA == nil && errB == nil && (x == y || strings.Contains(a, "E+") && math.Abs(x-y) <= y/100)
}

// codeOf reads "abc", "/abc/", "old.example/abc" or "https://old.example/abc".
func (d dialect) codeOf(text string) string {
	path, ok := cutHost(text)
	if !ok {
		return strings.Trim(text, "/")
	}
	path = strings.TrimPrefix(path, d.folder)
	if unescaped, err := url.PathUnescape(path); err == nil {
		return unescaped
	}
	return path
}

// cutHost returns the path of a short URL, without the slashes at its ends. It
// reports false if text has no host.
func cutHost(text string) (path string, ok bool) {
	if ok = isURL(text); ok {
		_, text, _ = strings.Cut(text, "//")
	}
	host, path, found := strings.Cut(text, "/")
	if dot := strings.LastIndexByte(host, '.'); !ok && found && dot > 0 && !strings.Contains(host, " ") {
		ok = strings.ContainsFunc(host[dot:], unicode.IsLetter) // "v1.2/docs" has none
	}
	return strings.Trim(path, "/"), ok
}
