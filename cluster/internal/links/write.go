package links

import (
	"context"
	"slices"

	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/store"
)

// write commits the steps that decide returns for code's family, starting from a
// guess at it. Each further round means that another write has succeeded.
func (s *Store) write(ctx context.Context, code string, f family, decide func(family) ([]valkey.Command, error)) error {
	for {
		steps, err := decide(f)
		if err != nil {
			return err
		}
		done, err := s.db.Commit(ctx, s.guard(code, f, steps))[0].AsBool()
		s.wrote(code)
		if done || err != nil {
			return err
		}
		if f, err = s.read(ctx, code); err != nil {
			return err
		}
	}
}

// guard makes steps depend on f, and has them tell the other nodes' caches. The
// first link of a family needs no notice, since a miss is soon forgotten.
func (s *Store) guard(code string, f family, steps []valkey.Command) valkey.Command {
	if len(f.links) > 0 {
		steps = append(steps, s.db.Notify(fold(code)))
	}
	return valkey.If(s.familyKey(code), f.records, steps...)
}

// wrote follows each attempt at a write, since one that failed may have happened.
func (s *Store) wrote(code string) {
	s.cache.forget(fold(code))
	s.notes.mine[PartitionOf(code)].Store(true)
}

func (s *Store) adding(link store.Link) []valkey.Command {
	return slices.Concat(
		[]valkey.Command{
			valkey.Cmd("HSET", s.familyKey(link.Code), recordField(link.Code), Encode(link), counterField(link.Seq), "0"),
			valkey.Cmd("INCR", s.db.Key(PartitionOf(link.Code), "count")),
		},
		s.rescheduling(store.Link{}, link),
		s.noting(store.Link{}, link),
	)
}

func (s *Store) editing(before store.Link, settings store.Settings) []valkey.Command {
	after := before
	after.Settings = settings
	return slices.Concat(
		[]valkey.Command{valkey.Cmd("HSET", s.familyKey(after.Code), recordField(after.Code), Encode(after))},
		s.rescheduling(before, after),
		s.noting(before, after),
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
		steps = append(steps, valkey.Cmd("HSET", place.Key, recordField(link.Code), Encode(tombstone)))
	}
	return slices.Concat(steps, s.rescheduling(link, store.Link{}), s.noting(link, store.Link{}))
}
