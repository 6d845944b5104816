package access

import (
	"cmp"
	"context"
	"fmt"
)

// Records keeps small values that are not links, such as API keys, by kind and id,
// as lastingly as links are kept. The journal and the cluster do not know what
// they hold, so a new kind needs no new stored format. A kind's name is never reused.
type Records interface {
	// All returns the values of a kind, by id. The map is the caller's own.
	All(ctx context.Context, kind string) (map[string]string, error)
	// Update stores what change makes of a kind's values, all or nothing, with no
	// other update in between. Change may be called more than once.
	Update(ctx context.Context, kind string, change func(values map[string]string) error) error
	// Put stores records without reading their kinds, or removes those whose Value is empty. A full store takes them too.
	Put(ctx context.Context, records ...Record) error
}

// A Record is one of the values of Records.
type Record struct{ Kind, ID, Value string }

// The record that holds the first key's hash. Earlier releases kept the hash
// elsewhere, and a Records that finds it there must show it here.
const (
	FirstKeyKind = "first-key"
	FirstKeyID   = "hash"
)

// FirstKey returns the admin key of a server that has no key file, and makes it
// if records has none. Only the call that made it gets the key itself, as fresh.
// A revoked first key keeps its record, so that no other is ever made.
func FirstKey(ctx context.Context, records Records) (keys *Keys, fresh string, err error) {
	fresh, proposed := newKey()
	var kept string
	err = records.Update(ctx, FirstKeyKind, func(values map[string]string) error {
		kept = cmp.Or(values[FirstKeyID], proposed.String())
		values[FirstKeyID] = kept
		return nil
	})
	if err != nil {
		return nil, "", err
	}
	hash, err := parseHash(kept)
	if err != nil {
		return nil, "", fmt.Errorf("the first admin key's record is damaged: %w", err)
	}
	if hash != proposed {
		fresh = ""
	}
	keys = new(Keys)
	keys.put(entry{hash: hash, owner: AdminOwner, role: Admin, source: FromStart})
	return keys, fresh, nil
}

// EndFirstKey revokes the first key for good. If there is none yet, it makes one that nobody is shown.
func EndFirstKey(ctx context.Context, records Records) error {
	keys, _, err := FirstKey(ctx, records)
	if err != nil {
		return err
	}
	return records.Update(ctx, keysKind, func(values map[string]string) error {
		values[keys.inOrder()[0].hash.id()] = revoked
		return nil
	})
}

// HasKeys reports whether records hold any key, even one that is revoked.
func HasKeys(ctx context.Context, records Records) (bool, error) {
	for _, kind := range []string{FirstKeyKind, keysKind} {
		if values, err := records.All(ctx, kind); len(values) > 0 || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}
