package linkfile

import (
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/shortener"
	"example.com/urlshort/validate"
)

// A binding is a field and its columns. It has several only in JSON, whose items may differ, or if it is a guard.
type binding struct {
	field.Field
	columns []*column
}

// A layout says which column holds which field.
type layout struct {
	product product
	all     []*binding // an import's digest depends on their order
	plain   []*binding // the schema's fields that have a column, and are read as their Kind says

	target, code, shortURL, otherCodes, domain, sameAs, password *binding
	status, enabled, banned, secret, hasRules, dub               *binding
}

// bind gives each field its column: the one that the user chose, else the one
// with its name, else one whose values can be nothing else.
func (f *File) bind() error {
	f.product = f.recognise()
	f.addBindings()
	if err := f.bindChosen(); err != nil || len(f.columns)+len(f.sheets) == 0 {
		return err
	}
	if err := f.bindTarget(); err != nil {
		return err
	}
	for _, b := range slices.Concat([]*binding{f.binding("redirectStatus")}, f.all[1:]) { // a "code" may be 301
		for _, c := range f.candidates(b) {
			if b == f.banned || b == f.dub || f.suits(b, c) {
				f.assign(b, c)
			}
		}
	}
	for _, c := range f.columns {
		if c.field == nil && c.guards { // whatever the user chose
			f.secret.take(c)
		}
		if c.field != nil && c.field != f.secret && c.name != "" && len(f.opts.Columns) == 0 && countOf(f.columns, func(o *column) bool { return o.name == c.name }) > 1 {
			return refuse("the header in line %d has two columns named %s; rename or remove one", f.headerLine, quote(c.heading))
		}
	}
	err := f.bindByValues()
	f.plain = slices.DeleteFunc(f.plain, func(b *binding) bool { return b.columns == nil })
	return err
}

func (f *File) addBindings() {
	add := func(name string) *binding {
		b := new(binding)
		b.Field, _ = f.opts.Fields.Field(name)
		b.Name = name
		f.all = append(f.all, b)
		return b
	}
	f.target, f.code, f.shortURL, f.otherCodes = add("longUrl"), add("code"), add("shortUrl"), add("otherCodes")
	f.domain, f.sameAs, f.password, f.secret, f.banned = add("domain"), add("sameAs"), add("password"), add("secret"), add("banned")
	f.status, f.enabled, f.hasRules, f.dub = add("status"), add("enabled"), add("hasRules"), add("dub")
	for _, field := range f.opts.Fields.With(field.Exported) {
		if field.Read != nil && f.binding(field.Name) == nil {
			f.plain = append(f.plain, add(field.Name))
		}
	}
}

func (f *File) binding(name string) *binding {
	if i := slices.IndexFunc(f.all, func(b *binding) bool { return b.Name == name }); i >= 0 {
		return f.all[i]
	}
	return nil
}

// choices returns the fields whose column the user may choose.
func (f *File) choices() []string {
	names := []string{}
	for _, b := range f.all {
		if b != f.dub && b != f.hasRules && (b != f.password || b.Read != nil) {
			names = append(names, b.Name)
		}
	}
	return names
}

func (f *File) bindChosen() error {
	for _, name := range slices.Sorted(maps.Keys(f.opts.Columns)) {
		heading := trim(f.opts.Columns[name])
		i := slices.IndexFunc(f.columns, func(c *column) bool { return c.heading == heading })
		if i < 0 {
			i = slices.IndexFunc(f.columns, func(c *column) bool { return c.name != "" && c.name == columnName(heading) })
		}
		switch {
		case !slices.Contains(f.choices(), name):
			return shortener.Errorf(shortener.InvalidField, "columns", "%s is not a field. There are %s.", quote(name), strings.Join(f.choices(), ", "))
		case heading == "" && name == f.target.Name:
			return shortener.Errorf(shortener.InvalidField, "columns", "The long URLs must have a column.")
		case heading == "" || f.count == 0:
		case i < 0:
			return shortener.Errorf(shortener.InvalidField, "columns", "The file has no column %s. It has %s.", quote(heading), list(f.headings()))
		default:
			f.binding(name).take(f.columns[i])
		}
	}
	return nil
}

func (b *binding) take(c *column) {
	b.columns = append(b.columns, c)
	c.field = b
}

// assign gives b a free column, unless the user has had a say about b.
func (f *File) assign(b *binding, c *column) {
	if _, chosen := f.opts.Columns[b.Name]; !chosen && c.field == nil {
		b.take(c)
	}
}

// candidates returns the free columns that have one of b's names, the best first.
func (f *File) candidates(b *binding) (columns []*column) {
	names, listed := columnNames[b.Name]
	if !listed && b != f.password { // plain passwords are used only if the user says so
		names = []string{strings.ToLower(b.Name)}
	}
	for _, entry := range names {
		name, beside, _ := strings.Cut(entry, "+")
		if c := f.named(name); c != nil && c.field == nil && (beside == "" || f.has(beside)) {
			columns = append(columns, c)
		}
	}
	return columns
}

// suits reports whether c has values of b's kind, and b has no column yet, or none in the JSON items that have c.
func (f *File) suits(b *binding, c *column) bool {
	items := c.items
	for _, other := range b.columns {
		items += other.items
	}
	switch {
	case b.Name == "redirectStatus" && c.name != "redirectstatus" && !c.most(isStatus):
		return false
	case b.Name == "locked" && (c.heading != b.Name || !slices.Contains(f.headings(), "longUrl")): // in others' words it is a guard
		return false
	case b.Kind == field.JSON && len(c.sample) > 0 && !slices.ContainsFunc(c.sample, func(v string) bool { return v[0] == '[' }): // "split" may be a campaign's
		return false
	}
	return len(b.columns) == 0 || c.items > 0 && items <= f.count
}

func (f *File) bindTarget() error {
	urls := slices.DeleteFunc(slices.Clone(f.columns), func(c *column) bool { return c.field != nil || !slices.ContainsFunc(c.sample, isURL) })
	for _, c := range f.candidates(f.target) {
		// Beside "Destination", "Link" is the short link even if every destination is
		// bad. But "Target" may be an audience, and "Address" a street.
		words := len(urls) > 0 && len(c.sample) > 0 && !slices.ContainsFunc(c.sample, func(v string) bool { return strings.ContainsAny(v[1:], "./:") })
		short := len(urls) > 1 && isNameOf("shortUrl", c.name) && c.most(f.isOurs)
		if !words && !short && f.suits(f.target, c) {
			f.assign(f.target, c)
		}
	}
	// Under new keys, the old short links of a column "Link" would become the targets.
	if named := f.target.columns; len(named) > 0 && (len(f.opts.Columns) > 0 || !isNameOf("shortUrl", named[0].name) || !areShortLinks(named[0]) ||
		len(f.candidates(f.code))+len(f.candidates(f.shortURL)) > 0) {
		return nil
	}
	for _, unlikely := range []func(*column) bool{
		func(c *column) bool { return c.field == nil && (f.means(c.heading) || !c.most(isURL)) },
		func(c *column) bool {
			return c.field == nil && (c.most(f.isOurs) || f.target.columns == nil && areShortLinks(c))
		},
	} {
		if rest := slices.DeleteFunc(slices.Clone(urls), unlikely); len(rest) > 0 {
			urls = rest
		}
	}
	switch {
	case len(urls) > 1:
		return refuse("the columns %s and %s both hold URLs; %s", quote(urls[0].heading), quote(urls[1].heading),
			f.say("say which has the long ones, with columns=longUrl:HEADING", "choose the one with the long URLs"))
	case len(urls) == 1:
		f.assign(f.target, urls[0])
	case f.target.columns == nil && len(f.sheets) > 1:
		return refuse("this sheet has no URL column; %s one of %s", f.say("add sheet=NAME, with", "choose the column, or"), list(f.sheets))
	case f.count > 0 && f.target.columns == nil && !f.has("sameas"):
		return refuse(`the file has no URL column: no heading names one, and no cell starts with http:// or https://; call the column of long URLs "url", or %s`,
			f.say("name it with columns=longUrl:HEADING", "choose it here"))
	}
	return nil
}

// bindByValues finds the codes under a name that we do not know and, in a sheet
// with no known name at all, whatever else has only one reading.
func (f *File) bindByValues() error {
	for _, c := range f.columns {
		hasCode := len(f.code.columns)+len(f.shortURL.columns)+len(f.otherCodes.columns) > 0
		switch {
		case len(c.sample) == 0 || c.field != nil:
		case !hasCode && (areShortLinks(c) || c.most(f.isOurs)):
			f.assign(f.shortURL, c)
		case !hasCode && f.holdsPaths(c):
			f.assign(f.code, c)
		case !f.unnamed || c.most(isFlag):
		case c.most(isIP):
			f.product = yourls // as only its table has
		default:
			if b := f.binding(f.guess(c, hasCode)); b != nil && b.columns == nil {
				f.assign(b, c)
				c.guessed = f.headerLine != 0 || b != f.code && b != f.shortURL // without a header, "private" there is an alias
			}
			if c.field == nil && f.headerLine == 0 && len(f.opts.Columns) == 0 {
				return refuse("the file has no header, and nothing tells what column %d (%s) holds; %s", c.index+1, quote(c.sample[0]), f.say(addHeader, "choose the column of each field"))
			}
		}
	}
	return nil
}

// holdsPaths reports whether c has paths such as /tea, or is the first of a pair such as "source"
// and "url". In a wider table, a source is more likely a campaign's, and /tea.png a picture.
func (f *File) holdsPaths(c *column) bool {
	pair := len(f.columns) == 2 && c.index == 0
	if pair && slices.Contains([]string{"source", "src", "from", "old", "id"}, c.name) {
		return c.distinct() && c.most(func(v string) bool { return isCode(v) && !isCount(v) || isURL(v) })
	}
	return c.name == "path" || c.distinct() && c.most(func(v string) bool { return v[0] == '/' && isCode(v) && (pair || path.Ext(v) == "") })
}

// guess names the field of a column without a name, unless it may be several.
func (f *File) guess(c *column, hasCode bool) string {
	beforeTarget := f.target.columns != nil && c.index < f.target.columns[0].index
	isPast := func(v string) bool { // a later date may be an expiry
		t, _ := parseDate(plainValue(v), time.UTC, DayFirst)
		return t.Before(f.opts.Now.Add(24 * time.Hour))
	}
	switch {
	case c.most(isURL):
	case c.most(func(v string) bool { _, _, ok := cutHost(v); return ok }):
		return "shortUrl"
	case c.most(isStatus):
		return "redirectStatus"
	case c.most(isCount) && (hasCode || !beforeTarget):
		return "hits"
	case c.most(isDate) && c.most(isPast):
		return "createdAt"
	case c.most(isCount), c.most(isDate): // codes, counts or row numbers
	case !c.most(isCode) && (hasCode || 2*countOf(c.sample, isCode) < len(c.sample)), f.code.columns != nil && !beforeTarget && f.code.columns[0].index < f.target.columns[0].index:
		return "title"
	case c.distinct():
		return "code"
	}
	return ""
}

// distinct reports whether the values are names, and not kinds.
func (c *column) distinct() bool {
	return 2*len(slices.Compact(slices.Sorted(slices.Values(c.sample)))) > len(c.sample)
}

// areShortLinks reports whether the values are several, and each a different word
// after one and the same host. A word with a dot is more likely a file.
func areShortLinks(c *column) bool {
	hosts, codes := map[string]bool{}, map[string]bool{}
	n := countOf(c.sample, func(v string) bool {
		host, code, ok := cutHost(v)
		hosts[host], codes[code] = true, true
		return ok && isWord(code) && !strings.Contains(code, ".")
	})
	return n > 1 && n == len(c.sample) && len(hosts) == 1 && len(codes) == n
}

func isWord(s string) bool { _, err := validate.Alias(s); return err == nil }
func isCode(s string) bool { return isWord(strings.Trim(s, "/")) }
func isIP(s string) bool   { _, err := netip.ParseAddr(s); return err == nil }
func isFlag(s string) bool { return strings.EqualFold(s, "true") || strings.EqualFold(s, "false") }
