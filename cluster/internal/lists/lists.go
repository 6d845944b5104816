// Package lists lists links, all or one owner's, in the order of their adding.
//
// A list is a tree of sorted sets, which divides time as a calendar does. Each set
// is in a partition of its own choosing, and holds no more than a minute's links:
//
//	list:o:alice            the days on which alice added links
//	list:o:alice/<day>      the minutes of that day
//	list:o:alice/<minute>   the links.Ref of each link added in that minute
//
// The list only says where to look. Each link is read from the store, and an entry
// whose link has gone is dropped. A day or a minute stays when its links have gone,
// because no script could remove it without racing with one that is being added.
package lists

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"example.com/urlshort/cluster/internal/links"
	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/internal/catalog/local"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

const (
	// maxScan bounds the work of one request. A search that has read this many links
	// answers with what it has found, and a cursor to go on from.
	maxScan = 100_000
	// scanBatch links are read at a time by a search.
	scanBatch = 1000

	everyone = "list:all"
)

func listOf(owner string) string { return "list:o:" + owner }

// A Catalog is a catalog.Lister. It is safe for concurrent use.
type Catalog struct {
	DB    *valkey.DB
	Store *links.Store
	// Settle brings the lists up to date with this node's writes.
	Settle func(context.Context) error
}

// Commands returns what the lists need in order to follow the notes.
func (c *Catalog) Commands(notes []links.Note) []valkey.Command {
	deleted := map[links.Ref]bool{}
	adds, removals := map[string][]string{}, map[string][]string{}
	for _, note := range notes {
		if note.Kind == links.Deleted {
			deleted[note.Ref] = true
			for _, list := range []string{everyone, listOf(note.Name)} {
				leaf := nodeName(list, string(note.Ref), leafDepth)
				removals[leaf] = append(removals[leaf], string(note.Ref))
			}
		}
	}
	for _, note := range notes {
		if note.Kind != links.Added || deleted[note.Ref] {
			continue
		}
		for _, list := range []string{everyone, listOf(note.Name)} {
			for depth := range leafDepth + 1 {
				node := nodeName(list, string(note.Ref), depth)
				adds[node] = append(adds[node], member(string(note.Ref), depth))
			}
		}
	}

	var cmds []valkey.Command
	for node, members := range removals {
		cmds = append(cmds, valkey.Cmd("ZREM", c.DB.Spread(node), members...))
	}
	for node, members := range adds {
		slices.Sort(members)
		var args []string
		for _, m := range slices.Compact(members) {
			args = append(args, "0", m)
		}
		for args := range slices.Chunk(args, 2000) { // Lua can pass on 8,000 values
			cmds = append(cmds, insert.Run([]string{c.DB.Spread(node)}, args...))
		}
	}
	return cmds
}

// Removing the first member before adding all has two effects. A full server lets
// the script through, so that links which it took are listed, and can be found and
// deleted. And there is always a write for Commit to wait for.
var insert = valkey.NewScript(`
redis.call('ZREM', KEYS[1], ARGV[2])
return redis.call('ZADD', KEYS[1], unpack(ARGV))`)

// List implements catalog.Lister. A cursor is the Ref of the last link looked at.
func (c *Catalog) List(ctx context.Context, q catalog.Query) (catalog.Page, error) {
	from, err := base64.RawURLEncoding.DecodeString(q.Cursor)
	if q.Cursor != "" && (err != nil || !links.Ref(from).Valid() || !plausible(links.Ref(from))) {
		return catalog.Page{}, shortener.Errorf(shortener.InvalidField, "cursor", "cursor must be the next of an earlier page. Leave it out to start from the first.")
	}
	page, err := c.list(ctx, q, string(from))
	return page, valkey.Explain(err)
}

// plausible turns away most text that merely happens to be base64: a Seq is a
// time, and those from 2005 to 2112 begin with these bytes.
func plausible(ref links.Ref) bool { return 0x10 <= ref[0] && ref[0] < 0x40 }

func (c *Catalog) list(ctx context.Context, q catalog.Query, from string) (page catalog.Page, err error) {
	if err := c.Settle(ctx); err != nil {
		return page, err
	}
	w := walk{db: c.DB, list: listOf(q.Caller.Owner), forward: q.OldestFirst}
	if q.Caller.Admin {
		w.list = everyone
	}
	tag, search, limit := strings.TrimSpace(q.Tag), local.NewSearch(q.Text), max(q.Limit, 1)
	batch := limit + 1
	for scanned := 0; scanned < maxScan; scanned, batch = scanned+batch, min(4*batch, scanBatch) {
		refs, err := w.next(ctx, from, batch)
		if err != nil {
			return catalog.Page{}, err
		}
		found, err := c.load(ctx, w.list, refs)
		if err != nil {
			return catalog.Page{}, err
		}
		for _, link := range found {
			if tag != "" && !slices.Contains(link.Tags, tag) || !search.Matches(link) {
				continue
			}
			if len(page.Links) == limit { // only now is it sure that there is a next page
				page.Next = cursor(string(links.RefOf(page.Links[limit-1])))
				return page, nil
			}
			page.Links = append(page.Links, link)
		}
		if len(refs) < batch {
			return page, nil
		}
		from = string(refs[len(refs)-1])
	}
	page.Next = cursor(from)
	return page, nil
}

func cursor(ref string) string { return base64.RawURLEncoding.EncodeToString([]byte(ref)) }

// load returns the links that are still there, and takes the others off the list.
// Such an entry is left when the notes of an add and a delete cross.
func (c *Catalog) load(ctx context.Context, list string, refs []links.Ref) ([]store.Link, error) {
	found, err := c.Store.Load(ctx, refs)
	var drops []valkey.Command
	for i, link := range found {
		if link.Code == "" {
			drops = append(drops, valkey.Cmd("ZREM", c.DB.Spread(nodeName(list, string(refs[i]), leafDepth)), string(refs[i])))
		}
	}
	c.DB.Do(ctx, drops...) // if that fails, the next reader tries
	return slices.DeleteFunc(found, func(link store.Link) bool { return link.Code == "" }), err
}
