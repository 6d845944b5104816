package links

import (
	"context"
	"slices"

	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/store"
)

// write commits the steps that decide returns for code's group, starting from a
// guess at it. Each further round means that another write has succeeded.
func (s *Store) write(ctx context.Context, code string, g caseGroup, decide func(caseGroup) ([]valkey.Command, error)) error {
	for {
		steps, err := decide(g)
		if err != nil {
			return err
		}
		done, err := s.db.Commit(ctx, s.guard(code, g, steps))[0].AsBool()
		s.wrote(code)
		if done || err != nil {
			return err
		}
		if g, err = s.read(ctx, code); err != nil {
			return err
		}
	}
}

// guard makes steps depend on g, and has them tell the other nodes' caches. The
// first link of a group needs no notice, since a miss is soon forgotten.
func (s *Store) guard(code string, g caseGroup, steps []valkey.Command) valkey.Command {
	if len(g.links) > 0 {
		steps = append(steps, s.db.Notify(fold(code)))
	}
	return valkey.If(s.groupKey(code), g.records, steps...)
}

// wrote follows each attempt at a write, since one that failed may have happened.
func (s *Store) wrote(code string) {
	s.cache.forget(fold(code))
	s.outbox.pending[PartitionOf(code)].Store(true)
}

func (s *Store) adding(link store.Link) []valkey.Command {
	steps := []valkey.Command{
		valkey.Cmd("HSET", s.groupKey(link.Code), recordField(link.Code), Encode(link), counterField(link.Seq), "0"),
		valkey.Cmd("INCR", s.db.Key(PartitionOf(link.Code), "count")),
	}
	if link.Kind != store.Generated { // it may take a tombstone's place
		steps = append(steps, s.unlisting(link))
	}
	return slices.Concat(steps, s.rescheduling(store.Link{}, link), s.posting(store.Link{}, link))
}

func (s *Store) editing(before, after store.Link) []valkey.Command {
	after.Hits = before.Hits // the rest are in the counter
	return slices.Concat(
		[]valkey.Command{valkey.Cmd("HSET", s.groupKey(after.Code), recordField(after.Code), Encode(after))},
		s.rescheduling(before, after),
		s.posting(before, after),
	)
}

// deleting begins with what frees memory, so that a full server lets it through.
func (s *Store) deleting(link store.Link) []valkey.Command {
	place := s.PlaceOf(RefOf(link))
	steps := []valkey.Command{
		valkey.Cmd("HDEL", place.Key, recordField(link.Code), place.Field),
		valkey.Cmd("UNLINK", place.Attachment),
		valkey.Cmd("DECR", s.db.Key(PartitionOf(link.Code), "count")),
	}
	if link.Kind != store.Generated {
		tombstone := store.Link{Code: link.Code, Kind: link.Kind, Owner: link.Owner, Seq: link.Seq, Deleted: true}
		steps = append(steps, valkey.Cmd("HSET", place.Key, recordField(link.Code), Encode(tombstone)), s.listing(tombstone))
	}
	return slices.Concat(steps, s.rescheduling(link, store.Link{}), s.posting(link, store.Link{}))
}
