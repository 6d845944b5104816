package app

import (
	"slices"
	"time"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/gate"
	"example.com/urlshort/internal/link"
	"example.com/urlshort/internal/names"
	"example.com/urlshort/internal/targeting"
	"example.com/urlshort/shortener"
)

// Fields returns the fields of a link. The optional ones choose in this order,
// and it is that of an export's columns too. Country may be nil.
func Fields(country func(shortener.Visit) string, now func() time.Time) link.Schema {
	return link.NewSchema(slices.Concat(
		gate.Fields(),
		[]link.Field{targeting.Rules(country, now), targeting.Split(), targeting.Fallback()},
		names.Fields(),
		[]link.Field{access.Locked()},
	)...)
}
