// Package store keeps links in memory, in sharded concurrent maps.
//
// A link is one row: an immutable record, which holds the URL, beside an atomic
// hit counter. Rows are appended to pages, and a map says where each one lies.
//
//	code ─ hash ─→ shard ─ xsync.MapOf ─→ place ─→ row{record, counter}
//
// A redirect is a lookup (Get) and a compare-and-swap (Hit), and takes no lock.
// Writers take their shard's mutex, and never overwrite or reuse a row. To edit
// a link, or to move it off a page with too many dead rows, they append a new
// row, take the count along, and mark the old counter as moved. A redirect that
// finds the mark looks again, so no hit is lost and a new MaxHits holds at once.
package store

import (
	"context"
	"errors"
	"iter"
	"strings"
	"sync/atomic"
)

// The outcomes that a caller is expected to tell apart. Any other error is the Journal's.
var (
	ErrNotFound = errors.New("store: no such link")
	ErrDeleted  = errors.New("store: the link was deleted")
	ErrTaken    = errors.New("store: the code is taken")
	ErrHitLimit = errors.New("store: the link has had all its hits")
)

// Options configure a Store.
type Options struct {
	Journal Journal // if nil, links last as long as the process
}

// A Store holds links. It is safe for concurrent use. Its methods take a
// context so that a remote store can stand in for it; this one ignores it.
type Store struct {
	shards        [shardCount]shard
	codec         codec
	journal       Journal
	seq           atomic.Uint64
	live, deleted atomic.Int64
}

// An Entry is a link that was looked up, with its counter at hand for Hit.
type Entry struct {
	Link
	counter *atomic.Uint64
}

// New returns an empty store.
func New(opts Options) *Store {
	s := &Store{journal: opts.Journal}
	for i := range s.shards {
		s.shards[i].init()
	}
	return s
}

// Get returns the link with exactly this code or, failing that, the only alias
// that differs from it in ASCII case. It returns ErrDeleted if it finds only a
// tombstone, and ErrNotFound if nothing. It takes no lock.
func (s *Store) Get(_ context.Context, code string) (Entry, error) {
	e, err := s.exact(code)
	if !errors.Is(err, ErrNotFound) {
		return e, err
	}
	fits := 0
	for _, alias := range s.aliasesLike(code) {
		if alias.Deleted {
			err = ErrDeleted
		} else {
			e, fits = alias, fits+1
		}
	}
	if fits != 1 {
		return Entry{}, err
	}
	return e, nil
}

// Add stores a new link and returns it with its Seq, or returns ErrTaken. While
// an alias replaces a deleted one in another case, Get may find neither.
func (s *Store) Add(_ context.Context, link Link, claim Claim) (Link, error) {
	defer s.shard(link.Code).lock().Unlock()

	var rivals []Entry
	if link.Kind == Alias {
		rivals = s.aliasesLike(link.Code)
	}
	if old, ok := s.load(link.Code); ok && (link.Kind != Alias || old.Kind != Alias) {
		return Link{}, ErrTaken
	}
	var changes []Change
	for _, old := range rivals {
		if !claim.Displaces(link, old.Link) {
			return Link{}, ErrTaken
		}
		if old.Code != link.Code { // else the Put replaces it, with no gap for a reader to fall into
			changes = append(changes, Change{Op: OpRemove, Link: old.Link})
		}
	}
	link.Seq = s.seq.Add(1)
	return link, s.commit(append(changes, Change{Op: OpPut, Link: link, Token: claim.Token})...)
}

// Import adds a batch of links with one journal write. It sets their Seq, and
// returns an error or nil for each. Only a live link with exactly the same code
// makes one ErrTaken: links that are already in print must all come in.
func (s *Store) Import(_ context.Context, links []Link) []error {
	for i := range s.shards {
		defer s.shards[i].lock().Unlock()
	}
	errs := make([]error, len(links))
	changes := make([]Change, 0, len(links))
	batch := make(map[string]bool, len(links))
	for i := range links {
		link := &links[i]
		if _, err := s.exact(link.Code); err == nil || batch[link.Code] {
			errs[i] = ErrTaken
			continue
		}
		batch[link.Code] = true
		link.Seq = s.seq.Add(1)
		changes = append(changes, Change{Op: OpPut, Link: *link})
	}
	if err := s.commit(changes...); err != nil {
		for i := range errs {
			if errs[i] == nil {
				errs[i] = err
			}
		}
	}
	return errs
}

// Update gives the link with exactly this code the settings that edit returns.
// Other writers wait while edit runs, so it must be quick and must not write.
func (s *Store) Update(_ context.Context, code string, edit func(Link) (Settings, error)) (Link, error) {
	return s.update(code, nil, edit)
}

// Reassign is an Update that also gives the link to another owner. It stays the
// same link, with its Seq and its hits.
func (s *Store) Reassign(_ context.Context, code, owner string, edit func(Link) (Settings, error)) (Link, error) {
	return s.update(code, &owner, edit)
}

func (s *Store) update(code string, owner *string, edit func(Link) (Settings, error)) (Link, error) {
	sh := s.shard(code)
	defer sh.lock().Unlock()
	e, err := s.exact(code)
	if err != nil {
		return Link{}, err
	}
	limit := e.MaxHits
	if e.Settings, err = edit(e.Link); err != nil {
		return Link{}, err
	}
	if owner != nil {
		e.Owner = *owner
	}
	if e.MaxHits != 0 && e.MaxHits != limit {
		return s.commitLimit(sh, e)
	}
	return e.Link, s.commit(Change{Op: OpPut, Link: e.Link})
}

// Delete removes and returns the link with exactly this code, unless check
// objects. The rules for Update's edit hold for check too.
func (s *Store) Delete(_ context.Context, code string, check func(Link) error) (Link, error) {
	defer s.shard(code).lock().Unlock()
	e, err := s.exact(code)
	if err != nil {
		return Link{}, err
	}
	if err := check(e.Link); err != nil {
		return Link{}, err
	}
	tombstone := Link{Code: code, Kind: e.Kind, Owner: e.Owner, Seq: e.Seq, Deleted: true}
	if e.Kind == Generated {
		return e.Link, s.commit(Change{Op: OpRemove, Link: tombstone})
	}
	return e.Link, s.commit(Change{Op: OpPut, Link: tombstone})
}

// Forget drops the tombstones that match, which frees their codes for anyone. It
// returns how many, also with an error. The rules for Update's edit hold for match.
func (s *Store) Forget(_ context.Context, match func(Link) bool) (forgotten int, err error) {
	for i := range s.shards {
		n, err := s.forget(&s.shards[i], match)
		if err != nil {
			return forgotten, err
		}
		forgotten += n
	}
	return forgotten, nil
}

func (s *Store) forget(sh *shard, match func(Link) bool) (int, error) {
	defer sh.lock().Unlock()
	var changes []Change
	for code, p := range sh.places {
		if r, _ := sh.arena.at(p); r.record.deleted() {
			if e := s.unpack(code, r, 0); match(e.Link) {
				changes = append(changes, Change{Op: OpRemove, Link: e.Link})
			}
		}
	}
	return len(changes), s.commit(changes...)
}

// Tombstones returns the number of deleted links that still hold their codes.
func (s *Store) Tombstones() int { return int(s.deleted.Load()) }

// Len returns the number of links, tombstones aside.
func (s *Store) Len() int { return int(s.live.Load()) }

// All yields every link and tombstone, in no order, and holds up nobody. It
// shows each change that the journal had recorded when the loop began; a later
// one may or may not show.
func (s *Store) All() iter.Seq[Link] {
	return func(yield func(Link) bool) {
		for i := range s.shards {
			// Wait out a writer whose change is in the journal but not yet in the
			// map. A snapshot would miss it, and then replace that journal.
			s.shards[i].lock().Unlock()
			for code, p := range s.shards[i].places {
				r, hits, ok := s.shards[i].read(p)
				if !ok {
					r, hits, ok = s.shards[i].load(code)
				}
				if ok && !yield(s.unpack(code, r, hits).Link) {
					return
				}
			}
		}
	}
}

// Where is a sieve for searches: it yields, in no order, at least the links whose
// text keep accepts, and spends little on the rest. The text has the URL, title
// and tags among other bytes. Keep may change it, and must not retain it.
func (s *Store) Where(keep func(text []byte) bool) iter.Seq[Link] {
	return func(yield func(Link) bool) {
		var text []byte
		passes := func(rec record) bool {
			text = s.codec.appendText(text[:0], rec)
			return keep(text)
		}
		for i := range s.shards {
			sh := &s.shards[i]
			if !sh.arena.any(passes) { // which reads straight through memory, as the maps cannot
				continue
			}
			for code, p := range sh.places {
				if r, ok := sh.arena.at(p); ok && !passes(r.record) {
					continue
				}
				if e, err := s.exact(code); err == nil && !yield(e.Link) {
					return
				}
			}
		}
	}
}

// Spellings returns the links and tombstones whose codes equal code in any
// case. It looks through one shard, so it is not for the path of a redirect.
func (s *Store) Spellings(_ context.Context, code string) (found []Link, _ error) {
	for other := range s.shard(code).places {
		if !strings.EqualFold(other, code) {
			continue
		}
		if e, ok := s.load(other); ok {
			found = append(found, e.Link)
		}
	}
	return found, nil
}

// exact returns the live link with exactly this code.
func (s *Store) exact(code string) (Entry, error) {
	switch e, ok := s.load(code); {
	case !ok:
		return Entry{}, ErrNotFound
	case e.Deleted:
		return Entry{}, ErrDeleted
	default:
		return e, nil
	}
}

// aliasesLike returns the aliases, live or deleted, that equal code in any ASCII case.
func (s *Store) aliasesLike(code string) (found []Entry) {
	for _, spelling := range s.shard(code).spellings(code) {
		if e, ok := s.load(spelling); ok && e.Kind == Alias {
			found = append(found, e)
		}
	}
	return found
}

func (s *Store) load(code string) (Entry, bool) {
	r, hits, ok := s.shard(code).load(code)
	if !ok {
		return Entry{}, false
	}
	return s.unpack(code, r, hits), true
}

func (s *Store) unpack(code string, r row, hits uint64) Entry {
	e := Entry{s.codec.unpack(r.record), r.counter}
	e.Code, e.Hits = code, hits
	return e
}
