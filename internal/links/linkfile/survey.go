package linkfile

import (
	"cmp"
	"fmt"
	"hash"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/features/pack"
)

// A survey gathers from every row what no single row can tell.
type survey struct {
	order                             DateOrder
	dayFirst, monthFirst, eitherFirst sighting // dates that can be read only so, or both ways

	folder    string // that every short URL on another's host is in, such as "go/"
	sawFolder bool

	links, newKeys, comments, guarded, withRules int

	total   int // of links, by the word of the API that wrote the file
	hasNext bool
	strays  []string // the members of its wrapping that hold URLs
}

// A sighting is the first place where something was seen.
type sighting struct {
	line int
	text string
}

func (s sighting) String() string { return fmt.Sprintf("%s in line %d", quote(s.text), s.line) }

// linkRows yields the rows that may give a link.
func (f *File) linkRows(yield func(*row) bool) {
	f.rows()(func(r *row) bool { return r.err != nil || f.isComment(r) || yield(r) })
}

// look surveys the rows, and settles the order of dates.
func (f *File) look() error {
	secrets := slices.Concat(f.secret.columns, f.password.columns)
	for r := range f.rows() {
		if f.isComment(r) {
			f.comments++
			f.leftOut++
		} else if r.err == nil {
			f.note(r, secrets)
		}
	}
	if f.opts.KeepFolder || f.product == urlshort || f.product == dub { // Dub has no base path
		f.folder = ""
	}
	for r := range f.linkRows {
		if f.isGuarded(r) {
			f.guarded++
			for _, c := range f.columns {
				c.hinted = c.hinted || c.guessed && c.hintsAtGuard(r.at(c.index))
			}
		}
	}
	return f.settleOrder()
}

func (f *File) note(r *row, secrets []*column) {
	f.links++
	for _, b := range f.plain {
		if b.Kind == field.Time && mayDependOnOrder(r.cell(b)) {
			f.noteDate(plainValue(r.cell(b)), r.line)
		}
	}
	for _, c := range secrets {
		v := plainValue(r.at(c.index))
		c.passwords = c.passwords || v != "" && !isYes(v) && !isNo(v)
	}
	if isYes(plainValue(r.cell(f.hasRules))) {
		f.withRules++
	}
	code, short := r.text(f.code), r.text(f.shortURL)
	if code == "" && short == "" && r.text(f.otherCodes) == "" {
		f.newKeys++
	}
	_, path, hasHost := cutHost(cmp.Or(short, code))
	if !hasHost || path == "" || f.sawFolder && f.folder == "" || f.isOurs(cmp.Or(short, code)) {
		return
	}
	if f.codeIsExact() && short != "" && !isURL(code) {
		path = strings.TrimSuffix(path, code)
	}
	if !f.sawFolder {
		f.folder, f.sawFolder = strings.Clone(path[:strings.LastIndexByte(path, '/')+1]), true
	}
	for !strings.HasPrefix(path, f.folder) {
		f.folder = f.folder[:strings.LastIndexByte(f.folder[:len(f.folder)-1], '/')+1]
	}
}

func (f *File) noteDate(text string, line int) {
	dayFirst, asDayFirst := parseDate(text, f.opts.Zone, DayFirst)
	monthFirst, asMonthFirst := parseDate(text, f.opts.Zone, MonthFirst)
	here := sighting{line, strings.Clone(text)}
	switch {
	case asDayFirst && !asMonthFirst:
		f.dayFirst = cmp.Or(f.dayFirst, here)
	case asMonthFirst && !asDayFirst:
		f.monthFirst = cmp.Or(f.monthFirst, here)
	case dayFirst.Equal(monthFirst):
	case strings.HasPrefix(strings.TrimLeft(text, "0123456789"), "."): // every country that writes dots puts the day first
		f.order = DayFirst
	default:
		f.eitherFirst = cmp.Or(f.eitherFirst, here)
	}
}

func (f *File) settleOrder() error {
	remedy := f.say("add dateOrder=dmy or dateOrder=mdy to the request", "choose the order of dates")
	switch {
	case f.opts.Order != "":
		f.order = f.opts.Order
	case f.dayFirst.line != 0 && f.monthFirst.line != 0:
		return refuse("the date %v has its day first, and %v its month; write them one way, or %s", f.dayFirst, f.monthFirst, remedy)
	case f.dayFirst.line != 0:
		f.order = DayFirst
	case f.monthFirst.line != 0:
		f.order = MonthFirst
	case f.eitherFirst.line != 0:
		return refuse("nothing tells day from month in the date %v; %s", f.eitherFirst, remedy)
	}
	return nil
}

// Links returns how many rows may give a link.
func (f *File) Links() int { return f.links }

// Doubt says why the file may name links that are not among its records, or is empty.
func (f *File) Doubt() string {
	switch {
	case f.total > f.count || f.total == 0 && f.hasNext:
		return "the file is one page of several"
	case len(f.strays) > 0:
		return "the URLs under " + list(f.strays) + " were not read"
	case f.guessedHeader():
		return fmt.Sprintf("line %d has no known heading, and may be a link; %s", f.headerLine, f.say("give headerLine", "choose the header's line"))
	}
	return ""
}

func (f *File) guessedHeader() bool {
	return f.unnamed && f.headerLine != 0 && f.opts.HeaderLine == nil
}

// Codes yields the first stored code of each of those rows. It is for use before Records.
func (f *File) Codes(yield func(string) bool) {
	f.linkRows(func(r *row) bool { return yield(f.appendCodes(nil, r)[0]) })
}

// Size returns the bytes that the file holds, which fall as its records are read.
func (f *File) Size() int { return f.packed.Size() }

// Has reports whether a column of the file gives a field its value.
func (f *File) Has(name string) bool {
	sources := map[string][]*binding{"disabled": {f.enabled, f.status, f.banned}, "rules": {f.dub}, "split": {f.dub}}[name]
	return slices.ContainsFunc(append(sources, f.binding(name)), func(b *binding) bool { return b != nil && b.columns != nil })
}

// Digest writes to h what the file's links are made from. Of a password it writes only
// whether there is one, and whether that is too long. It leaves out the cells that
// give no link, since a password may be among them. Receipts hold these digests
// across an upgrade, so what is written here must stay as it is.
func (f *File) Digest(h hash.Hash) {
	for _, b := range f.all {
		for _, c := range b.columns {
			fmt.Fprintf(h, "%s %d ", b.Name, c.index)
		}
	}
	var w pack.Writer
	for r := range f.rows() {
		w = w[:0].Number(uint64(r.line))
		for i, c := range f.columns[:min(len(f.columns), len(r.cells))] {
			text := r.cells[i]
			if c.passwords && text != "" {
				text = strconv.FormatBool(utf8.RuneCountInString(text) > maxPassword)
			}
			if c.field != nil && r.err == nil && !f.isComment(r) {
				w = w.Number(uint64(i + 1)).Text(text)
			}
		}
		h.Write(w.Number(0))
	}
}

// A Summary says how a file was understood.
type Summary struct {
	Format     string            `json:"format"`
	Product    product           `json:"product,omitempty"`
	Charset    string            `json:"charset"`
	Sheets     []string          `json:"sheets,omitempty"`
	HeaderLine int               `json:"headerLine"`
	LeftOut    int               `json:"leftOut"`
	DateOrder  DateOrder         `json:"dateOrder,omitempty"`
	Columns    map[string]string `json:"columns"`
	Ignored    []string          `json:"ignored"`
	NewKeys    int               `json:"newKeys"`
	Headings   []string          `json:"headings"` // what Options.Columns may name
	Fields     []string          `json:"fields"`
}

// Summary returns how the file was understood.
func (f *File) Summary() Summary {
	s := Summary{f.format, f.product, f.charset, f.sheets, f.headerLine, f.leftOut, f.order, map[string]string{}, []string{}, f.newKeys, f.headings(), f.choices()}
	for _, b := range f.all {
		if len(b.columns) > 0 && slices.Contains(s.Fields, b.Name) {
			s.Columns[b.Name] = b.columns[0].heading
		}
	}
	for _, c := range f.columns {
		if c.field == nil && len(c.sample) > 0 && c.heading != ErrorColumn {
			s.Ignored = append(s.Ignored, c.heading)
		}
	}
	s.Ignored = append(s.Ignored, f.strays...)
	return s
}

func (t *table) headings() []string {
	headings := []string{}
	for _, c := range t.columns {
		headings = append(headings, c.heading)
	}
	return headings
}

// Header returns headings under which the file's Cells are read as they were this time.
func (f *File) Header() []string {
	headings := f.headings()
	for i, c := range f.columns {
		if b := c.field; b != nil && !c.guards && !c.hinted && b != f.password && (!knownNames[c.name] || f.opts.Columns[b.Name] != "") {
			headings[i] = b.Name
		} else if b == f.secret && c.heading == "locked" { // which beside longUrl would be no guard
			headings[i] = "Locked"
		}
	}
	return headings
}

// Cells returns the row that a record came from, in the order of Header.
func (f *File) Cells(record *Record) []string {
	var r row
	r.unpack(record.packed)
	return append(r.cells, make([]string, max(len(f.columns)-len(r.cells), 0))...)
}

// A Warning is something that was assumed or left out.
type Warning struct {
	Reason string `json:"reason"`
	Detail string `json:"detail"`
}

// Warnings returns what the user should check.
func (f *File) Warnings() []Warning {
	warnings := []Warning{}
	warn := func(when bool, reason, format string, args ...any) {
		if when {
			warnings = append(warnings, Warning{reason, fmt.Sprintf(format, args...)})
		}
	}
	ignored := f.Summary().Ignored
	warn(f.total > f.count, "more_pages", "The file has %d of %d links, by its own word. Fetch the other pages too.", f.count, f.total)
	warn(f.total == 0 && f.hasNext, "more_pages", "The file says that it has a next page. Fetch the other pages too.")
	warn(f.guessedHeader(), "header_guessed", "Line %d has no known heading, and was taken for the header. If it is a link's row, %s.",
		f.headerLine, f.say("add headerLine=0", "set the header's line to 0"))
	warn(f.newKeys > 0 && len(f.columns) > 1, "new_keys", "No code was found for %s. Each gets a new key, so an old short link to it will not work. If a column has the codes, %s.",
		count(f.newKeys, "row"), f.say("name it with columns=code:HEADING", "choose it"))
	warn(len(ignored) > 0, "ignored_columns", "These columns were not read: %s. If one of them matters, %s.",
		list(ignored), f.say("give it to its field, as in columns=hits:HEADING, or columns=otherCodes:HEADING for further names", "choose it for its field; further names go to \"Further codes\""))
	warn(f.folder != "", "folder_dropped", "All short links are in the folder %s, which was left out of their codes. If it belongs to them, %s.",
		quote(f.folder), f.say("add keepFolder", "choose to keep the folder"))
	warn(f.guarded > 0, "disabled", "A password, a secret or a ban was found for %s. Such links come in disabled, so that none becomes public.", count(f.guarded, "link"))
	warn(f.comments > 0, "comments", "Rows that start with # are comments, and were left out: %s.", count(f.comments, "row"))
	warn(f.withRules > 0, "not_kept", "The file does not hold the redirect rules of %s. Until you add those again, every visitor goes to the main target.", count(f.withRules, "link"))
	return warnings
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// list names some headings.
func list(headings []string) string {
	const most = 12
	var quoted []string
	for _, h := range headings[:min(len(headings), most)] {
		quoted = append(quoted, quote(h))
	}
	if len(headings) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(headings)-most))
	}
	return strings.Join(quoted, ", ")
}
