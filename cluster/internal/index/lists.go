package index

// A list is a tree of sorted sets, which divides time as a calendar does. Each set
// is in a partition of its own choosing, and holds no more than a minute's links:
//
//	list:o:alice            the days on which alice added links
//	list:o:alice/<day>      the minutes of that day
//	list:o:alice/<minute>   the linkstore.Ref of each link added in that minute
//
// The list only says where to look. Each link is read from the store, and an entry
// whose link has gone is dropped. A day or a minute stays when its links have gone,
// because no script could remove it without racing with one that is being added.

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"example.com/urlshort/cluster/internal/linkstore"
	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

const (
	// maxScan bounds the work of one walk. A search that has read this many links
	// answers with what it has found, and a cursor to go on from.
	maxScan = 100_000
	// scanBatch links are read at a time, at most.
	scanBatch = 500
)

// listOf returns the list of an owner or, if that is empty, of everyone.
func listOf(owner string) string {
	if owner == "" {
		return "list:all"
	}
	return "list:o:" + owner
}

// listing returns the commands that put links on the lists of some owners.
func (x *Index) listing(refs map[string][]linkstore.Ref) (cmds []valkey.Command) {
	adds := map[string][]string{}
	for owner, refs := range refs {
		for _, ref := range refs {
			for depth := range leafDepth + 1 {
				node := nodeName(listOf(owner), string(ref), depth)
				adds[node] = append(adds[node], member(string(ref), depth))
			}
		}
	}
	for node, members := range adds {
		slices.Sort(members)
		var args []string
		for _, m := range slices.Compact(members) {
			args = append(args, "0", m)
		}
		for args := range slices.Chunk(args, 2000) { // Lua can pass on 8,000 values
			cmds = append(cmds, insert.Run([]string{x.db.Spread(node)}, args...))
		}
	}
	return cmds
}

// unlisting returns the commands that take links off an owner's list.
func (x *Index) unlisting(owner string, refs []linkstore.Ref) (cmds []valkey.Command) {
	removals := map[string][]string{}
	for _, ref := range refs {
		leaf := nodeName(listOf(owner), string(ref), leafDepth)
		removals[leaf] = append(removals[leaf], string(ref))
	}
	for leaf, members := range removals {
		cmds = append(cmds, valkey.Cmd("ZREM", x.db.Spread(leaf), members...))
	}
	return cmds
}

// prune takes links off an owner's list, and then puts back those that belong there.
// In the other order, a link that was handed back in between would be left off.
func (x *Index) prune(ctx context.Context, owner string, refs []linkstore.Ref) error {
	if len(refs) == 0 {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	if err := x.commit(ctx, x.unlisting(owner, refs)...); err != nil {
		return err
	}
	for refs := range slices.Chunk(refs, scanBatch) {
		found, err := x.LoadKept(ctx, refs)
		if err != nil {
			return err
		}
		back := map[string][]linkstore.Ref{}
		for i, l := range found {
			if belongs(l, owner) {
				back[owner] = append(back[owner], refs[i])
			}
		}
		if err := x.commit(ctx, x.listing(back)...); err != nil {
			return err
		}
	}
	return nil
}

func belongs(l store.Link, list string) bool {
	shelf := linkstore.ShelfOf(l)
	if strings.HasPrefix(list, linkstore.Broken) {
		shelf = linkstore.BrokenShelfOf(l)
	}
	return shelf != "" && (list == shelf || list == linkstore.Everyone(shelf))
}

// Removing the first member before adding all has two effects. A full server lets
// the script through, so that links which it took are listed, and can be found and
// deleted. And there is always a write for Commit to wait for.
var insert = valkey.NewScript(`
redis.call('ZREM', KEYS[1], ARGV[2])
return redis.call('ZADD', KEYS[1], unpack(ARGV))`)

// Cursor implements links.Index.
func (x *Index) Cursor(l store.Link) string { return cursorOf(linkstore.RefOf(l)) }

func cursorOf(ref linkstore.Ref) string { return base64.RawURLEncoding.EncodeToString([]byte(ref)) }

// plausible turns away most text that merely happens to be base64: a Seq is a
// time, and those from 2005 to 2112 begin with these bytes.
func plausible(ref linkstore.Ref) bool { return ref.Valid() && 0x10 <= ref[0] && ref[0] < 0x40 }

// Walk implements links.Index. Of the span's filter it heeds only the owner, and whether it is of the trash or of broken links.
func (x *Index) Walk(ctx context.Context, span links.Span, visit func(store.Link) bool) (rest string, err error) {
	decoded, err := base64.RawURLEncoding.DecodeString(span.Cursor)
	from := linkstore.Ref(decoded)
	if span.Cursor != "" && (err != nil || !plausible(from)) {
		return "", links.ErrCursor
	}
	if span.Fresh {
		x.CheckAllOutboxes()
	}
	if err := x.CatchUp(ctx); err != nil {
		return "", shortener.Explain(err)
	}
	if span.Status == links.StatusDeleted {
		span.Owner = linkstore.Trash + span.Owner
	} else if span.Broken {
		span.Owner = linkstore.Broken + span.Owner
	}
	w := walk{db: x.db, list: listOf(span.Owner), forward: span.OldestFirst}
	for read, batch := 0, min(span.Expect, scanBatch); read < maxScan; read, batch = read+batch, min(4*batch, scanBatch) {
		refs, err := w.next(ctx, string(from), batch)
		if err != nil {
			return "", shortener.Explain(err)
		}
		found, err := x.loadListed(ctx, span.Owner, refs)
		if err != nil {
			return "", shortener.Explain(err)
		}
		if slices.ContainsFunc(found, func(l store.Link) bool { return !visit(l) }) || len(refs) < batch {
			return "", nil
		}
		from = refs[len(refs)-1]
	}
	return cursorOf(from), nil
}

// loadListed returns the links that belong on the list, and takes the others off.
// Such an entry is left when two updates about a link cross.
func (x *Index) loadListed(ctx context.Context, owner string, refs []linkstore.Ref) (found []store.Link, err error) {
	all, err := x.LoadKept(ctx, refs)
	var stale []linkstore.Ref
	for i, l := range all {
		if belongs(l, owner) {
			found = append(found, l)
		} else {
			stale = append(stale, refs[i])
		}
	}
	_ = x.prune(ctx, owner, stale) // if that fails, the next reader tries
	return found, err
}

// Tags implements links.Index. It reads all of the owner's links.
func (x *Index) Tags(ctx context.Context, owner, after string, limit int) (tags []links.Tag, err error) {
	counts := map[string]int{}
	count := func(l store.Link) bool {
		for _, tag := range l.Tags {
			if tag > after {
				counts[strings.Clone(tag)]++
			}
		}
		if len(counts) > 2*limit { // these can never again be among the first
			for _, tag := range slices.Sorted(maps.Keys(counts))[limit:] {
				delete(counts, tag)
			}
		}
		return true
	}
	for span, more := (links.Span{Filter: links.Filter{Owner: owner}, Expect: scanBatch}), true; more; more = span.Cursor != "" {
		if span.Cursor, err = x.Walk(ctx, span, count); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counts))[:min(limit, len(counts))] {
		tags = append(tags, links.Tag{Name: name, Links: counts[name]})
	}
	return tags, nil
}
