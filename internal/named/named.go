// Package named is the seam for small records that are not links, such as API
// keys. The journal and the cluster keep them without knowing what they hold,
// so a new kind needs no new stored format.
package named

import "context"

// A Kind is a set of records. Kinds are stored, so none is ever used again.
type Kind string

// Records keeps values by kind and id, as lastingly as links are kept.
type Records interface {
	// All returns the values of a kind, by id. The map is the caller's own.
	All(ctx context.Context, kind Kind) (map[string]string, error)
	// Update stores what change makes of a kind's values, all or nothing, with no
	// other update in between. Change may be called more than once.
	Update(ctx context.Context, kind Kind, change func(values map[string]string) error) error
}
