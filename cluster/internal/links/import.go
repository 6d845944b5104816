package links

import (
	"context"
	"slices"

	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/store"
)

// Import implements shortener.Store. It waits for the disks once for the batch,
// and once more for each further spelling that a code has in it.
func (s *Store) Import(ctx context.Context, links []store.Link) []error {
	errs := make([]error, len(links))
	waiting := make([]int, len(links))
	for i := range links {
		links[i].Seq, waiting[i] = s.nextSeq(caseGroup{}), i
	}
	for len(waiting) > 0 {
		var now, later []int
		busy := map[string]bool{}
		for _, i := range waiting {
			if name := fold(links[i].Code); busy[name] {
				later = append(later, i)
			} else {
				busy[name], now = true, append(now, i)
			}
		}
		waiting = append(later, s.importSome(ctx, links, errs, now)...)
		slices.Sort(waiting)
	}
	return errs
}

// importSome adds the links at these places, each of another group. It returns the
// places of those whose group changed meanwhile.
func (s *Store) importSome(ctx context.Context, links []store.Link, errs []error, places []int) (again []int) {
	codes := make([]string, len(places))
	for j, i := range places {
		codes[j] = links[i].Code
	}
	before := s.cache.now()
	var sent []int
	var alone []bool
	var cmds []valkey.Command
	for j, reply := range s.readAll(ctx, codes, s.glancing) {
		i := places[j]
		g, err := parseGroup(reply)
		old, exists := spelled(g.links, codes[j])
		if exists && !old.Deleted {
			err = store.ErrTaken
		} else if exists && old.Seq >= links[i].Seq {
			links[i].Seq = s.nextSeq(g)
		}
		if errs[i] = err; err == nil {
			sent, alone = append(sent, i), append(alone, len(g.links) == 0)
			cmds = append(cmds, s.guard(codes[j], g, s.adding(links[i])))
		}
	}
	for j, reply := range s.db.Commit(ctx, cmds...) {
		i := sent[j]
		done, err := reply.AsBool()
		s.wrote(links[i].Code)
		if errs[i] = err; done && alone[j] {
			s.cache.offer(links[i], before)
		} else if !done && err == nil {
			again = append(again, i)
		}
	}
	return again
}
