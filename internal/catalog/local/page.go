package local

import (
	"bytes"
	"context"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/text/unicode/norm"

	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// List implements catalog.Lister. A cursor is the Seq of the last link of a page,
// so it keeps its place whatever is added or deleted, that link included.
func (m *Manager) List(ctx context.Context, q catalog.Query) (catalog.Page, error) {
	seq, err := parseCursor(q)
	if err != nil {
		return catalog.Page{}, err
	}
	if err := m.awaitIndexes(ctx); err != nil {
		return catalog.Page{}, err
	}
	tag, search, limit := strings.TrimSpace(q.Tag), NewSearch(q.Text), max(q.Limit, 1)
	var page catalog.Page
	for p := range m.lists.walk(q.Caller, tag, seq, q.OldestFirst) {
		if err := ctx.Err(); err != nil {
			return catalog.Page{}, err
		}
		link := m.stored(p.code)
		if link.Seq != p.key || tag != everything && !slices.Contains(link.Tags, tag) || !search.Matches(link) {
			continue
		}
		if len(page.Links) == limit { // only now is it sure that there is a next page
			page.Next = strconv.FormatUint(page.Links[limit-1].Seq, 10)
			break
		}
		page.Links = append(page.Links, link)
	}
	return page, nil
}

func parseCursor(q catalog.Query) (seq uint64, err error) {
	switch {
	case q.Cursor == "" && q.OldestFirst:
		return 0, nil
	case q.Cursor == "":
		return math.MaxInt64, nil
	}
	if seq, err = strconv.ParseUint(q.Cursor, 10, 63); err != nil {
		return 0, shortener.Errorf(shortener.InvalidField, "cursor", "cursor must be the next of an earlier page. Leave it out to start from the first.")
	}
	return seq, nil
}

// A Search is text to look for in a link's code, target and title, in any case.
// The zero Search matches every link. It is safe for concurrent use.
type Search struct {
	folded  string
	escaped bool // the text has characters that a target holds encoded
}

// NewSearch returns a search for text, less the white space around it.
func NewSearch(text string) Search {
	text = norm.NFC.String(strings.TrimSpace(text))
	return Search{
		folded:  string(appendFolded(nil, text)),
		escaped: strings.ContainsFunc(text, func(r rune) bool { return r == ' ' || r >= utf8.RuneSelf }),
	}
}

// Matches reports whether link has the text. "münchen" is found in a target
// that spells it "M%C3%BCnchen" or "xn--mnchen-3ya".
func (s Search) Matches(link store.Link) bool {
	if s.folded == "" || s.in(link.Code) || s.in(link.URL) || s.in(norm.NFC.String(link.Title)) {
		return true
	}
	return s.escaped && s.in(readable(link.URL))
}

// readable returns a target as a browser's address bar shows it.
func readable(target string) string {
	if strings.Contains(target, "xn--") {
		if u, err := url.Parse(target); err == nil {
			name, _ := idna.ToUnicode(u.Hostname()) // a label that is not punycode stays as it is
			target = strings.Replace(target, u.Hostname(), name, 1)
		}
	}
	if text, err := url.PathUnescape(target); err == nil {
		return text
	}
	return target
}

func (s Search) in(text string) bool {
	var stack [256]byte // most targets fit, and are folded without an allocation
	return bytes.Contains(appendFolded(stack[:0], text), []byte(s.folded))
}

// appendFolded goes through upper case, which joins the letters that have two
// small forms, such as σ and ς.
func appendFolded(b []byte, text string) []byte {
	for _, r := range text {
		switch {
		case 'A' <= r && r <= 'Z':
			b = append(b, byte(r)+'a'-'A')
		case r < utf8.RuneSelf:
			b = append(b, byte(r))
		default:
			b = utf8.AppendRune(b, unicode.ToLower(unicode.ToUpper(r)))
		}
	}
	return b
}
