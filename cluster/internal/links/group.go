package links

import (
	"context"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/store"
)

// A caseGroup is the links and tombstones whose codes differ only in ASCII case.
// Nearly always that is one link, or none.
type caseGroup struct {
	links   []store.Link      // with their counters added to their hits
	records map[string]string // as read, for valkey.If
}

const groupPrefix = "l:"

// fold returns the name of code's group.
func fold(code string) string { return string(appendFolded(make([]byte, 0, 32), code)) }

func appendFolded(b []byte, code string) []byte {
	for _, c := range []byte(code) {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		b = append(b, c)
	}
	return b
}

// PartitionOf returns the partition of all that is kept beside a link.
func PartitionOf(code string) valkey.Partition { return valkey.PartitionOf(fold(code)) }

func (s *Store) groupKey(code string) string {
	return s.db.Key(PartitionOf(code), groupPrefix+fold(code))
}

// A live link has both of these fields, and a tombstone the first.
func recordField(code string) string { return "=" + code }
func counterField(seq uint64) string { return valkey.Unguarded + strconv.FormatUint(seq, 36) }

// Place says where a link is, for a script that writes beside it.
type Place struct {
	Key, Field string // a hash field that is there for as long as the link is
	Attachment string // a key in the same partition, which is deleted with the link
}

// PlaceOf returns the place of a link.
func (s *Store) PlaceOf(ref Ref) Place {
	p, name, counter := PartitionOf(ref.Code()), fold(ref.Code()), counterField(ref.Seq())
	return Place{s.db.Key(p, groupPrefix+name), counter, s.db.Key(p, "a:"+name+counter)}
}

// reading returns the command that reads a group with all its hits.
func (s *Store) reading(code string) valkey.Command { return s.withLedger(readCounted, code) }

// glancing is reading without the ledger, for when hits do not matter.
func (s *Store) glancing(code string) valkey.Command { return valkey.Cmd("HGETALL", s.groupKey(code)) }

func (s *Store) read(ctx context.Context, code string) (caseGroup, error) {
	return parseGroup(s.db.Do(ctx, s.reading(code))[0])
}

func (s *Store) readAll(ctx context.Context, codes []string, how func(string) valkey.Command) []valkey.Reply {
	cmds := make([]valkey.Command, len(codes))
	for i, code := range codes {
		cmds[i] = how(code)
	}
	return s.db.Do(ctx, cmds...)
}

func parseGroup(reply valkey.Reply) (caseGroup, error) {
	fields, err := reply.AsStrMap()
	if err != nil {
		return caseGroup{}, err
	}
	g := caseGroup{records: make(map[string]string, 1)}
	for field, record := range fields {
		if strings.HasPrefix(field, valkey.Unguarded) {
			continue
		}
		link, err := Decode(record)
		if err != nil {
			return caseGroup{}, err
		}
		since, _ := strconv.ParseUint(fields[counterField(link.Seq)], 10, 64) // a tombstone has none
		if sum, carry := bits.Add64(link.Hits, since, 0); carry == 0 {
			link.Hits = sum
		} else {
			link.Hits = math.MaxUint64
		}
		g.links, g.records[field] = append(g.links, link), record
	}
	return g, nil
}

// match returns the place among links of the one with exactly this code or,
// failing that, of the only alias.
func match(links []store.Link, code string) (int, error) {
	place, aliases, err := 0, 0, store.ErrNotFound
	for i := range links {
		switch link := &links[i]; {
		case link.Code == code && link.Deleted:
			return 0, store.ErrDeleted
		case link.Code == code:
			return i, nil
		case link.Kind != store.Alias:
		case link.Deleted:
			err = store.ErrDeleted
		default:
			place, aliases = i, aliases+1
		}
	}
	if aliases != 1 {
		return 0, err
	}
	return place, nil
}

// spelled returns the link or tombstone with exactly this code.
func spelled(links []store.Link, code string) (store.Link, bool) {
	for _, link := range links {
		if link.Code == code {
			return link, true
		}
	}
	return store.Link{}, false
}

// live returns the link with exactly this code.
func (g caseGroup) live(code string) (store.Link, error) {
	switch link, ok := spelled(g.links, code); {
	case !ok:
		return store.Link{}, store.ErrNotFound
	case link.Deleted:
		return store.Link{}, store.ErrDeleted
	default:
		return link, nil
	}
}

// displaced returns the tombstones that must go for link to be added, or ErrTaken.
func (g caseGroup) displaced(link store.Link, claim store.Claim) (gone []store.Link, err error) {
	for _, old := range g.links {
		if old.Code != link.Code && (old.Kind != store.Alias || link.Kind != store.Alias) {
			continue
		}
		if !claim.Displaces(link, old) {
			return nil, store.ErrTaken
		}
		gone = append(gone, old)
	}
	return gone, nil
}

// stored returns a link of the group with the hits that its record has.
func (g caseGroup) stored(code string) store.Link {
	link, _ := Decode(g.records[recordField(code)]) // it has been decoded before
	return link
}
