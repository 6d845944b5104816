package linkfile

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// A field is what a column means.
type field uint8

const (
	fieldTarget field = iota
	fieldCode
	fieldShortURL  // gives a code too, if fieldCode has none or another
	fieldMoreCodes // each gives a link of its own
	fieldHits
	fieldCreated
	fieldOwner
	fieldTitle
	fieldTags
	fieldNotBefore
	fieldExpires
	fieldMaxHits
	fieldDisabled
	fieldEnabled
	fieldBanned
	fieldPassword
	fieldStatus
	fieldForwardQuery
	fieldRedirectStatus
	fieldCacheSeconds
	fieldReuse
	fieldGenerated
	fieldCount
)

// columnNames has the names of each field as columnName writes them, the most
// telling first: of two in one file, the earlier is used. "a+b" is a column a
// in a file whose targets are in column b; elsewhere a means something else.
// A member of a nested JSON object has that object's name in front of its own.
var columnNames = [fieldCount]string{
	fieldTarget: "longurl longlink destinationurl destinationlink targeturl targetlink originalurl originallink " +
		"fullurl finalurl redirecturl redirectto redirectsto destination target long url urls link links href uri website webaddress address to",
	fieldCode: "shortcode keyword source+target sourceurl+targeturl address+target from+to code slug customslug customcode customkeyword backhalf vanity " +
		"short shortname shortkey shortid slashtag key",
	fieldShortURL:  "shorturl shortlink shortenedurl shortenedlink bitlink bitlylink bitlyurl tinyurl link url",
	fieldMoreCodes: "customlink customlinks custombitlink custombitlinks custombackhalf customalias alias",
	fieldHits: "hits clicks visits engagements totalclicks totalvisits totalengagements visitssummarytotal " +
		"visitcount visitscount clickcount hitcount numclicks numberofclicks totalhits views",
	fieldCreated:        "createdat datecreated created createdon createddate creationdate createdtime dateadded timestamp date",
	fieldOwner:          "owner",
	fieldTitle:          "title linktitle description notes+longlink name",
	fieldTags:           "tags tag labels",
	fieldNotBefore:      "notbefore validsince metavalidsince validfrom startsat",
	fieldExpires:        "expiresat validuntil metavaliduntil expirein expirytime expires expireson expireat expiry expirydate expiration expirationdate expirationat expirationtime validto",
	fieldMaxHits:        "maxhits maxvisits metamaxvisits maxclicks clicklimit",
	fieldDisabled:       "disabled isdisabled",
	fieldEnabled:        "enabled active isenabled isactive",
	fieldBanned:         "banned isbanned",
	fieldPassword:       "password haspassword passwordprotected",
	fieldStatus:         "status",
	fieldForwardQuery:   "forwardquery",
	fieldRedirectStatus: "redirectstatus",
	fieldCacheSeconds:   "cacheseconds",
	fieldReuse:          "reuse",
	fieldGenerated:      "generated+longurl",
}

// templateColumn is golink's name for the target, which there may be a template.
const templateColumn = "long"

// A meaning is one entry of columnNames.
type meaning struct {
	field  field
	rank   int
	beside string
}

// meanings is columnNames by name.
var meanings = func() map[string][]meaning {
	byName := map[string][]meaning{}
	for f, names := range columnNames {
		for rank, entry := range strings.Fields(names) {
			name, beside, _ := strings.Cut(entry, "+")
			byName[name] = append(byName[name], meaning{field(f), rank, beside})
		}
	}
	return byName
}()

// columnName reduces "Long URL", "long_url" and "Long URL (required)" to "longurl".
func columnName(heading string) string {
	const maxLength = 100 // beyond any known name, however it is padded
	if len(heading) > maxLength {
		return ""
	}
	if i := strings.IndexAny(heading, "(["); i > 0 {
		heading = heading[:i]
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(heading))
}

// A layout has the column of each field, or absent.
type layout [fieldCount]int

const absent = -1

func emptyLayout() (l layout) {
	for f := range l {
		l[f] = absent
	}
	return l
}

// bestColumn returns the column whose name suits f best among those allowed.
func bestColumn(f field, names []string, allowed func(column int) bool) int {
	best, bestRank := absent, 0
	for i, name := range names {
		for _, m := range meanings[name] {
			if m.field == f && (best == absent || m.rank < bestRank) && allowed(i) {
				best, bestRank = i, m.rank
			}
		}
	}
	return best
}

func anyColumn(int) bool { return true }

// layoutOf gives the other fields their columns, once the target has its own.
func layoutOf(names []string, target int) layout {
	l := emptyLayout()
	var ranks [fieldCount]int
	for i, name := range names {
		for _, m := range meanings[name] {
			fits := i != target && (m.beside == "" || target != absent && m.beside == names[target])
			if fits && (l[m.field] == absent || m.rank < ranks[m.field]) {
				l[m.field], ranks[m.field] = i, m.rank
			}
		}
	}
	l[fieldTarget] = target
	if l[fieldDisabled] != absent { // a status beside it is derived from it
		l[fieldStatus] = absent
	}
	return l
}

// known counts the names that mean something.
func known(names []string) int {
	return len(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return meanings[name] == nil }))
}

// fill sets r to the cells of a row with this layout.
func (l *layout) fill(r *row, line int, cells []cell, template bool) {
	*r = row{line: line, template: template}
	for f, column := range l {
		if column == absent || column >= len(cells) {
			continue
		}
		c := cells[column]
		if c.fault != "" {
			r.err = rowError(malformed, "The value of %s %s.", fieldName(field(f)), c.fault)
		}
		r.cells[f] = c
	}
}

// fieldName is a field's name in a message: the API's, where it has one.
func fieldName(f field) string {
	if name := ownNames[f]; name != "" {
		return name
	}
	name, _, _ := strings.Cut(columnNames[f], " ")
	return name
}
