package targeting

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"

	"example.com/urlshort/internal/agent"
	"example.com/urlshort/internal/link"
	"example.com/urlshort/shortener"
)

// A visitor works out each fact about a visit once, and only if a rule asks.
type visitor struct {
	shortener.Visit
	findCountry func(shortener.Visit) string // may be nil
	now         func() time.Time

	facts [ifUntil + 1]string // by the number of the condition
	known [ifUntil + 1]bool
	query url.Values
}

// meets reports whether all of a rule's stored conditions hold.
func (v *visitor) meets(conditions string) bool {
	for r := (link.Reader{Rest: conditions}); r.Rest != ""; {
		if !v.holds(r.Number(), r.Text()) {
			return false
		}
	}
	return true
}

func (v *visitor) holds(number uint64, list string) bool {
	if number > ifUntil { // from a later version
		return false
	}
	if number == ifQuery {
		if v.query == nil {
			v.query, _ = url.ParseQuery(v.Query) // the pairs that can be read still count
		}
		for name, value := range entries(list) {
			if !slices.Contains(v.query[name], value) {
				return false
			}
		}
		return true
	}
	if !v.known[number] {
		v.facts[number], v.known[number] = v.find(number), true
	}
	fact := v.facts[number]
	for value := range texts(list) {
		switch number {
		case ifFrom: // RFC 3339 in UTC sorts as text
			return fact >= value
		case ifUntil:
			return fact < value
		}
		if strings.EqualFold(fact, value) || number == ifLanguage && strings.HasPrefix(fact, value) && fact[len(value)] == '-' {
			return true
		}
	}
	return false
}

func (v *visitor) find(number uint64) string {
	switch {
	case number == ifSystem:
		return agent.SystemOf(v.Agent).String()
	case number == ifDevice:
		return agent.DeviceOf(v.Agent).String()
	case number == ifCountry && v.findCountry != nil:
		return v.findCountry(v.Visit)
	case number == ifLanguage && v.Header != nil:
		if tags, _, _ := language.ParseAcceptLanguage(v.Header.Get("Accept-Language")); len(tags) > 0 {
			return tags[0].String()
		}
	case number == ifFrom, number == ifUntil:
		return v.now().UTC().Format(time.RFC3339)
	}
	return ""
}
