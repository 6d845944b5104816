package linkfile

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"example.com/urlshort/internal/features/field"
)

// keyColumn is the heading of the keys of a JSON map.
const keyColumn = "map key"

// ErrorColumn is the heading under which failed rows are handed back with their cause.
const ErrorColumn = "importError"

// columnNames has what other products and people call a field, as columnName
// writes it, the most telling first. "a+b" is a column a in a file that also has
// b; elsewhere a means something else. A member of a nested JSON object has that
// object's name in front of its own. Any other field goes by its own name alone.
var columnNames = splitNames(map[string]string{
	"longUrl": "actiondataurl longurl longlink destinationurl destinationlink targeturl targetlink originalurl originallink fullurl finalurl " +
		"redirecturl redirectto redirectsto destination target long dest desturl dst tourl newurl url urls redirect link links href uri website webaddress address to",
	"code": "url+actiondataurl shortcode keyword source+target source+dest source+destination sourceurl+targeturl address+target from+to code slug customslug customcode " +
		"customkeyword backhalf vanity short shortname shortkey shortid slashtag key src+dest src+dst sourcepath shortpath oldpath redirectfrom fromurl+tourl oldurl+newurl mapkey",
	"shortUrl":   "shorturl shortlink shortenedurl shortenedlink bitlink bitlylink bitlyurl tinyurl linkurl+target link url",
	"otherCodes": "customlink customlinks custombitlink custombitlinks custombackhalf customalias alias",
	"hits": "hits clicks visits engagements totalclicks totalvisits totalengagements visitssummarytotal " +
		"visitcount visitscount clickcount hitcount numclicks numberofclicks totalhits views hit",
	"createdAt":   "createdat datecreated created createdon createddate creationdate createdtime dateadded timestamp date",
	"title":       "title linktitle description notes+longlink notes+shortcode name",
	"tags":        "tags tag labels",
	"notBefore":   "notbefore validsince metavalidsince validfrom startsat",
	"expiresAt":   "expiresat validuntil metavaliduntil expirein expirytime expires expireson expireat expiry expirydate expiration expirationdate expirationat expirationtime validto",
	"maxHits":     "maxhits maxvisits metamaxvisits maxclicks clicklimit maxusages",
	"disabled":    "disabled isdisabled",
	"fallbackUrl": "fallbackurl expiredurl",
	"generated":   "generated+longurl",

	"redirectStatus": "redirectstatus actioncode+actiondataurl statuscode httpstatus redirecttype status type+url type+to type+target type+destination code+from code+source code+path",

	// These are not fields of a link, but bear on one.
	"domain":   "domain",
	"sameAs":   "sameas",
	"status":   "status",
	"enabled":  "enabled active isenabled isactive",
	"banned":   "banned isbanned blocked isblocked suspended isdeleted disabledat bannedat deletedat",
	"secret":   "password secret secretkey",
	"hasRules": "hasredirectrules",
	"dub":      "ios+key android+key geo+key testvariants+key testcompletedat+key",
})

func splitNames(lists map[string]string) map[string][]string {
	names := map[string][]string{}
	for field, list := range lists {
		names[field] = strings.Fields(list)
	}
	return names
}

// IsField reports whether Options.Columns may have this key.
func IsField(fields field.Schema, name string) bool {
	_, found := fields.Field(name)
	return found || columnNames[name] != nil
}

func isNameOf(field, name string) bool { return slices.Contains(columnNames[field], name) }

// knownNames has the names in columnNames, but for those that only their values make a status.
var knownNames = func() map[string]bool {
	known := map[string]bool{}
	for field, names := range columnNames {
		for _, entry := range names {
			name, _, paired := strings.Cut(entry, "+")
			known[name] = known[name] || !paired || field != "redirectStatus"
		}
	}
	return known
}()

// means reports whether a heading names anything that an import reads.
func (f *File) means(heading string) bool {
	name := columnName(heading)
	for _, chosen := range f.opts.Columns {
		if name != "" && columnName(chosen) == name && !isCount(name) {
			return true
		}
	}
	return knownNames[name] || slices.ContainsFunc(f.opts.Fields, func(f field.Field) bool { return strings.EqualFold(f.Name, name) })
}

var (
	secretWords = regexp.MustCompile(`pass[ _-]?(w|ord|code|phrase|key)|pwd|psw|pword|secret|prot[eé][cg]|private|restricted|confidential|encrypted|` +
		`(access|unlock|pin|security)[ _-]?(code|key)|(requires?|needs?)[ _-]?(login|auth)|(login|auth[a-z]*)[ _-]?required|authenticat|authori[sz]ation|paywall|` +
		`(^|[^a-z])(is|has)?(pw|pin|pass|lock|locked|gated|guarded|secured|o?auth|sso|otp|[2m]fa)($|[^a-z])|` +
		`gesperrt|verrouill|bloquead|kennwort|geschützt|geheim|zugangscode|mot de passe|contrase[ñn]a|senha|parola|wachtwoord|lösenord|adgangskode|salasana|has[łl]o|heslo|jelszó|şifre|пароль|密[码碼]|パスワード|비밀번호`)
	// falseFriends only look like secretWords.
	falseFriends = regexp.MustCompile(`secretar|lock(ed)?[ _-](in|up)($|[^a-z])`)
	flagWords    = regexp.MustCompile(`^(has|is)|protect|private|restricted|required|locked|auth(entication)?$`)
	wordBreak    = regexp.MustCompile(`([a-z])([ALP])`) // as in userPIN
	// These headings may mean anything, unless their cell is a yes.
	accessWords = regexp.MustCompile(`login|signin|secur|internal|hidden|(members?|staff|team|invite)only`)
	// closedWords are what a cell calls a link that is not open to all, under any heading.
	closedWords = []string{
		"private", "locked", "restricted", "confidential", "protected", "password", "password protected", "password-protected", "password_protected",
		"login required", "members only", "staff only", "invite only",
	}
	// filledMember finds the keys in a JSON text whose values are other than null, false, 0 and empty.
	filledMember = regexp.MustCompile(`"([^"]{1,100})"\s*:\s*([t1-9]|"[^"]|\{\s*"|\[\s*[^\s\]])`)
)

// speaksOfSecrets reports whether a heading may say that a link was not open to all.
func speaksOfSecrets(heading string) bool {
	words := strings.ToLower(wordBreak.ReplaceAllString(heading, "$1 $2"))
	return secretWords.MatchString(falseFriends.ReplaceAllString(words, " "))
}

func meansPublic(name string) bool { return name == "public" || name == "ispublic" }

// mayHeadGuards reports whether a heading has a say in whether links are closed.
func mayHeadGuards(heading string) bool {
	name := columnName(heading)
	return speaksOfSecrets(heading) || accessWords.MatchString(name) || meansPublic(name)
}

// hintsAtGuard reports whether a cell says, with its heading or alone, that a link was not open to all.
func (c *column) hintsAtGuard(cell string) bool {
	if meansPublic(c.name) {
		return isNo(plainValue(cell))
	}
	text := trim(cell)
	isClosed := slices.ContainsFunc(closedWords, func(word string) bool { return strings.EqualFold(word, text) })
	return isClosed || c.asksAccess && isYes(plainValue(cell)) || nestsSecret(cell)
}

// nestsSecret reports whether a cell is JSON in which such a key has a value, at any depth.
func nestsSecret(cell string) bool {
	if cell == "" || cell[0] != '{' && cell[0] != '[' {
		return false
	}
	for m := filledMember.FindStringSubmatchIndex(cell); m != nil; m = filledMember.FindStringSubmatchIndex(cell) {
		if speaksOfSecrets(cell[m[2]:m[3]]) {
			return true
		}
		cell = cell[m[4]:]
	}
	return false
}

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

func sameName(a, b string) bool { return columnName(a) == columnName(b) }

// A product is where a file came from, if that changes how it is read.
type product string

const (
	urlshort product = "urlshort"
	shlink   product = "Shlink"
	dub      product = "Dub"
	golink   product = "golink"
	yourls   product = "YOURLS"
)

func (t *table) recognise() product {
	switch {
	case t.has("code", "longurl", "generated"), t.has("code", "shorturl", "longurl", "hits", "status", "createdat"):
		return urlshort
	case t.has("shortcode", "shorturl", "longurl") && (t.has("visits") || t.has("datecreated") || t.has("createdat", "domain")):
		return shlink
	case t.has("key", "url", "shortlink"), t.has("key", "url", "domain", "archived"), t.has("shortlink", "destinationurl", "createdat"):
		return dub
	case t.has("short", "long") && (t.has("lastedit") || strings.HasPrefix(t.format, "json") && t.has("created")):
		return golink
	case t.has("url", "title", "timestamp") && (t.has("keyword") || t.has("shorturl")):
		return yourls
	}
	return ""
}
