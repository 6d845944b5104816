package app

import (
	"example.com/urlshort/internal/link"
	"example.com/urlshort/internal/targeting"
)

// Fields returns the fields of a link. The optional ones choose in this order,
// and it is that of an export's columns too: add at the end.
func Fields() link.Schema { return link.NewSchema(targeting.Fallback()) }
