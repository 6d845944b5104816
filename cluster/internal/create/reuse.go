package create

// The reuse index has a hash for each links.Target. Its fields are the refs of the
// links that may be handed out, and a value is an announcement until it is confirmed,
// and then empty.

import (
	"context"
	"errors"
	"maps"
	"slices"

	"example.com/urlshort/cluster/internal/links"
	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

var errOutrun = errors.New("create: another request for this target came first")

// confirm deletes first so that a full server, which has the link, takes this too.
var confirm = valkey.NewScript(`
redis.call('HDEL', KEYS[1], ARGV[1])
return redis.call('HSET', KEYS[1], ARGV[1], '')`)

func (c *Creator) targetKey(target string) string { return c.db.Spread("reuse:" + target) }

// Commands returns what the reuse index needs in order to follow the notes.
func (c *Creator) Commands(ctx context.Context, notes []links.Note) ([]valkey.Command, error) {
	var targets []string
	var refs []links.Ref
	for _, note := range notes {
		if note.Kind == links.Reusable || note.Kind == links.NotReusable {
			targets, refs = append(targets, note.Name), append(refs, note.Ref)
		}
	}
	found, err := c.store.Load(ctx, refs)
	cmds := make([]valkey.Command, len(found))
	for i, link := range found {
		if key := c.targetKey(targets[i]); link.Reusable && links.Target(link) == targets[i] {
			cmds[i] = confirm.Run([]string{key}, string(refs[i]))
		} else {
			cmds[i] = valkey.Cmd("HDEL", key, string(refs[i]))
		}
	}
	return cmds, err
}

// createOrReuse returns the caller's active, reusable link to an equivalent target,
// or else makes a link.
func (c *Creator) createOrReuse(ctx context.Context, req catalog.Creation) (catalog.Created, error) {
	// A request that could not make a link does not get an old one either: it goes
	// on to Shorten, to be refused in the usual words.
	wanted, err := c.service.Prepare(req.Caller, store.Link{Settings: req.Request.Settings})
	if !req.Request.Reusable || err != nil || !wanted.ImportedAt.IsZero() {
		link, err := req.Shorten(ctx, req.Request)
		return catalog.Created{Link: link}, err
	}
	target := links.Target(wanted)
	defer c.reusing.take(target).Unlock()
	var refusal error
	for {
		index, err := c.readIndex(ctx, target)
		if err != nil {
			return catalog.Created{}, err
		}
		if link, err := c.findReusable(ctx, target, index, req.Request.Alias); err != nil || link.Code != "" {
			return catalog.Created{Link: link, Reused: true}, err
		}
		if refusal != nil {
			return catalog.Created{}, refusal
		}
		switch link, err := c.makeReusable(ctx, req, target, index); {
		case errors.Is(err, errOutrun):
		case err == nil || unsure(err):
			return catalog.Created{Link: link}, err
		default: // the alias or the allowance may have gone to this request's twin
			refusal = err
		}
	}
}

// readIndex returns a target's hash, once every announcement in it is seen through.
func (c *Creator) readIndex(ctx context.Context, target string) (map[string]string, error) {
	key := c.targetKey(target)
	index, err := c.db.Do(ctx, valkey.Cmd("HGETALL", key))[0].AsStrMap()
	for ref, announcement := range index {
		if announcement == "" {
			continue
		}
		step := confirm.Run([]string{key}, ref)
		index[ref] = ""
		if _, err := c.finish(ctx, announcement); errors.Is(err, store.ErrTaken) {
			step = valkey.Cmd("HDEL", key, ref)
			delete(index, ref)
		} else if err != nil {
			return nil, err
		}
		if err := valkey.FirstError(c.db.Commit(ctx, step)); err != nil {
			return nil, err
		}
	}
	return index, err
}

// findReusable returns the newest link that will do, or a zero one. It takes out of
// the index those that never will without an edit, which puts them back.
func (c *Creator) findReusable(ctx context.Context, target string, index map[string]string, alias string) (store.Link, error) {
	status := func(link store.Link) shortener.Status {
		if !link.Reusable || links.Target(link) != target {
			return shortener.StatusDisabled
		}
		return c.service.Status(link)
	}
	if alias != "" { // whoever names an alias wants that short URL and no other
		link, err := c.service.Get(ctx, alias)
		if err == nil && status(link) == shortener.StatusActive || err != nil && unsure(err) {
			return link, err
		}
		return store.Link{}, nil
	}

	var refs []links.Ref
	for _, ref := range slices.Backward(slices.Sorted(maps.Keys(index))) {
		refs = append(refs, links.Ref(ref))
	}
	found, err := c.store.Load(ctx, refs)
	for i, link := range found {
		switch status(link) {
		case shortener.StatusActive:
			return link, nil
		case shortener.StatusDisabled, shortener.StatusExpired, shortener.StatusExhausted:
			delete(index, string(refs[i]))
			if err := valkey.FirstError(c.db.Do(ctx, valkey.Cmd("HDEL", c.targetKey(target), string(refs[i])))); err != nil {
				return store.Link{}, err
			}
		}
	}
	return store.Link{}, err
}

// makeReusable makes a link, or returns errOutrun if index is out of date.
func (c *Creator) makeReusable(ctx context.Context, req catalog.Creation, target string, index map[string]string) (store.Link, error) {
	key, mine := c.targetKey(target), ""
	link, err := req.Shorten(links.WithIntent(ctx, func(link store.Link) error {
		ref, text := string(links.RefOf(link)), announcement(link, req.Caller)
		// A second call means that the key which was announced in the first is taken.
		done, err := c.db.Commit(ctx, valkey.If(key, index, valkey.Cmd("HSET", key, ref, text), valkey.Cmd("HDEL", key, mine)))[0].AsBool()
		if err != nil {
			return err
		} else if !done {
			return errOutrun
		}
		delete(index, mine)
		mine, index[ref] = ref, text
		return nil
	}), req.Request)

	ctx = context.WithoutCancel(ctx)
	switch {
	case err == nil:
		err = valkey.FirstError(c.db.Commit(ctx, confirm.Run([]string{key}, mine)))
	case mine != "" && (!unsure(err) || errors.Is(err, errOvertaken)):
		// If this fails, or the index has changed, the next reader sees it through.
		c.db.Do(ctx, valkey.If(key, index, valkey.Cmd("HDEL", key, mine)))
	}
	return link, err
}
