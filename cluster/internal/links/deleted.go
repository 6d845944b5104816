package links

import (
	"context"
	"slices"
	"strings"

	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/store"
)

// deletedKey is the set of the codes of a partition's tombstones.
func (s *Store) deletedKey(p valkey.Partition) string { return s.db.Key(p, "deleted") }

func (s *Store) listing(tombstone store.Link) valkey.Command {
	return valkey.Cmd("SADD", s.deletedKey(PartitionOf(tombstone.Code)), tombstone.Code)
}

func (s *Store) unlisting(link store.Link) valkey.Command {
	return valkey.Cmd("SREM", s.deletedKey(PartitionOf(link.Code)), link.Code)
}

func (s *Store) forgetting(tombstone store.Link) []valkey.Command {
	return []valkey.Command{valkey.Cmd("HDEL", s.groupKey(tombstone.Code), recordField(tombstone.Code)), s.unlisting(tombstone)}
}

// Tombstones returns the number of deleted links that still hold their codes.
func (s *Store) Tombstones(ctx context.Context) (total int64, err error) {
	cmds := make([]valkey.Command, valkey.Partitions)
	for p := range cmds {
		cmds[p] = valkey.Cmd("SCARD", s.deletedKey(valkey.Partition(p)))
	}
	for _, reply := range s.db.Do(ctx, cmds...) {
		n, err := reply.AsInt64()
		if err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}

// Forget drops the tombstones that match, and returns how many, also with an error.
func (s *Store) Forget(ctx context.Context, match func(store.Link) bool) (forgotten int, err error) {
	if err := s.ListOldTombstones(ctx); err != nil {
		return 0, err
	}
	const batch = 2000 // share one wait for the disks
	var codes []string
	for _, p := range valkey.AllPartitions() {
		for cursor, done := uint64(0), false; !done; done = cursor == 0 {
			page, err := s.db.Do(ctx, valkey.Cmd("SSCAN", s.deletedKey(p), valkey.Int(cursor), "COUNT", valkey.Int(batch)))[0].AsScanEntry()
			if err != nil {
				return forgotten, err
			}
			if cursor, codes = page.Cursor, append(codes, page.Elements...); len(codes) < batch && p < valkey.Partitions-1 {
				continue
			}
			n, err := s.writeTombstones(ctx, codes, match, s.forgetting)
			if forgotten, codes = forgotten+n, nil; err != nil {
				return forgotten, err
			}
		}
	}
	return forgotten, nil
}

// ListOldTombstones puts those of format 1, which had no sets, into them. That
// takes a walk over every link, once in the life of a store.
func (s *Store) ListOldTombstones(ctx context.Context) error {
	marker := s.db.Spread("deleted-listed")
	if listed, err := s.db.Do(ctx, valkey.Cmd("EXISTS", marker))[0].AsBool(); listed || err != nil {
		return err
	}
	err := s.db.Scan(ctx, "*}"+groupPrefix+"*", func(keys []string) error {
		var codes []string
		for _, key := range keys {
			if _, code, _ := strings.Cut(key, "}"+groupPrefix); key == s.groupKey(code) {
				codes = append(codes, code)
			}
		}
		_, err := s.writeTombstones(ctx, codes, func(store.Link) bool { return true }, func(tombstone store.Link) []valkey.Command {
			// Beginning with a deletion, it is let through by a full server.
			return []valkey.Command{s.unlisting(tombstone), s.listing(tombstone)}
		})
		return err
	})
	if err != nil {
		return err
	}
	return s.db.Commit(ctx, valkey.If(marker, nil, valkey.Cmd("DEL", marker), valkey.Cmd("HSET", marker, "done", "1")))[0].Error()
}

// writeTombstones commits steps for each tombstone that matches in the groups of
// codes, and returns for how many. A group that changes meanwhile is read again.
func (s *Store) writeTombstones(ctx context.Context, codes []string, match func(store.Link) bool, steps func(store.Link) []valkey.Command) (written int, err error) {
	for len(codes) > 0 {
		var sent []string
		var counts []int
		var cmds []valkey.Command
		for i, reply := range s.readAll(ctx, codes, s.glancing) {
			g, err := parseGroup(reply)
			if err != nil {
				return written, err
			}
			tombstones := slices.DeleteFunc(slices.Clone(g.links), func(l store.Link) bool { return !l.Deleted || !match(l) })
			var all []valkey.Command
			for _, tombstone := range tombstones {
				all = append(all, steps(tombstone)...)
			}
			if len(all) > 0 {
				sent, counts, cmds = append(sent, codes[i]), append(counts, len(tombstones)), append(cmds, s.guard(codes[i], g, all))
			}
		}
		codes = nil
		replies := s.db.Commit(ctx, cmds...)
		for i, reply := range replies {
			s.cache.forget(fold(sent[i]))
			if done, _ := reply.AsBool(); done {
				written += counts[i]
			} else {
				codes = append(codes, sent[i])
			}
		}
		if err := valkey.FirstError(replies); err != nil {
			return written, err
		}
	}
	return written, nil
}
