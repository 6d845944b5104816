package analytics

// For the top list, a node keeps a board for each owner and minute, of the links that
// it has seen clicked. It publishes a board's best lines, and the best of all boards,
// as its own field of a hash for that minute, and again whenever they change. A field
// is set and never added to, so sending it twice does no harm. Top sums the hashes.

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/urlshort/cluster/internal/linkstore"
	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/internal/clicks"
	"example.com/urlshort/internal/features/pack"
	"example.com/urlshort/shortener"
)

const (
	// published is the longest top list that can be asked for. Counts are exact as
	// long as no node sees more links than this clicked in a minute.
	published = 1000
	// A board that has grown to maxLines forgets all but its best keptLines.
	maxLines, keptLines = 8 * published, 2 * published
	// boardLife is the longest window, and the minute in which it starts.
	boardLife = 62 * time.Minute

	// An audience is an owner, or this, which no owner is called.
	everyone = ""
)

// A score is clicks by people, and the Unix time of the last.
type score struct {
	clicks uint64
	last   int64
}

func (s *score) add(more score) { s.clicks, s.last = s.clicks+more.clicks, max(s.last, more.last) }

type scores map[linkstore.Ref]score

func (s scores) add(ref linkstore.Ref, more score) {
	sum := s[ref]
	sum.add(more)
	s[ref] = sum
}

type line struct {
	ref linkstore.Ref
	score
}

// best returns the first n lines: most clicks first, and equals in the order of their codes.
func (s scores) best(n int) []line {
	lines := make([]line, 0, len(s))
	for ref, score := range s {
		lines = append(lines, line{ref, score})
	}
	slices.SortFunc(lines, func(a, b line) int {
		if a.clicks != b.clicks {
			return cmp.Compare(b.clicks, a.clicks)
		}
		return strings.Compare(a.ref.Code(), b.ref.Code())
	})
	return lines[:min(n, len(lines))]
}

type boardID struct {
	audience string
	minute   int64
}

func (id boardID) key(db *valkey.DB) string {
	return db.Spread("top:" + valkey.Int(id.minute) + ":" + id.audience)
}

type board struct {
	scores scores
	dirty  bool
}

func (b *board) add(ref linkstore.Ref, s score) {
	b.scores.add(ref, s)
	b.dirty = true
	if len(b.scores) >= maxLines {
		kept := b.scores.best(keptLines)
		clear(b.scores)
		for _, l := range kept {
			b.scores[l.ref] = l.score
		}
	}
}

type boards struct {
	publishing sync.Mutex // so that an older copy of a board never lands later

	mu      sync.Mutex // never held while waiting, since the sink takes it
	minutes map[int64]*minute
}

type minute struct {
	// field is random, so that a late click on a minute that was forgotten does not
	// overwrite what was published of it.
	field   string
	byOwner map[string]*board
}

func (bs *boards) add(owner string, ref linkstore.Ref, at int64) {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	m := bs.minutes[at/60]
	if m == nil {
		m = &minute{field: rand.Text()[:16], byOwner: map[string]*board{}}
		bs.minutes[at/60] = m
	}
	b := m.byOwner[owner]
	if b == nil {
		b = &board{scores: scores{}}
		m.byOwner[strings.Clone(owner)] = b
	}
	b.add(ref, score{1, at})
}

var setBoard = valkey.NewScript(`
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
return redis.call('EXPIRE', KEYS[1], ARGV[3])`)

// publish sends the boards that have changed, and reports whether all got through.
func (bs *boards) publish(ctx context.Context, db *valkey.DB, now time.Time) bool {
	bs.publishing.Lock()
	defer bs.publishing.Unlock()
	cmds, sent := bs.changes(db, now)
	if valkey.FirstError(db.Do(ctx, cmds...)) == nil {
		return true
	}
	bs.mu.Lock()
	defer bs.mu.Unlock()
	for _, b := range sent {
		b.dirty = true
	}
	return false
}

// changes returns what publish sends, and forgets the minutes that are done with.
func (bs *boards) changes(db *valkey.DB, now time.Time) (cmds []valkey.Command, sent []*board) {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	set := func(id boardID, field string, lines []line) {
		cmds = append(cmds, setBoard.Run([]string{id.key(db)}, field, encodeLines(lines), valkey.Int(boardLife/time.Second)))
	}
	for minute, m := range bs.minutes {
		age := now.Sub(time.Unix(minute*60, 0))
		dirty := slices.ContainsFunc(slices.Collect(maps.Values(m.byOwner)), func(b *board) bool { return b.dirty })
		if age > boardLife || !dirty && age > 2*time.Minute {
			delete(bs.minutes, minute)
		} else if dirty {
			all := scores{}
			for owner, b := range m.byOwner {
				lines := b.scores.best(published)
				for _, l := range lines {
					all[l.ref] = l.score
				}
				if b.dirty {
					set(boardID{owner, minute}, m.field, lines)
					b.dirty, sent = false, append(sent, b)
				}
			}
			set(boardID{everyone, minute}, m.field, all.best(published))
		}
	}
	return cmds, sent
}

// A line is stored as its clicks, the second of the last in its minute, and its ref
// after the ref's length.
func encodeLines(lines []line) string {
	var w pack.Writer
	for _, l := range lines {
		w = w.Number(l.clicks).Number(uint64(l.last % 60)).Text(string(l.ref))
	}
	return string(w)
}

// decodeLines stops at the first line that is damaged.
func decodeLines(stored string, minute int64) (lines []line) {
	for in := (pack.Reader{Rest: stored}); ; {
		clicks, second, ref := in.Number(), in.UpTo(59), linkstore.Ref(in.Text())
		if !ref.Valid() {
			return lines
		}
		lines = append(lines, line{ref, score{clicks, minute*60 + int64(second)}})
	}
}

// Top implements clicks.Reporter. The minute in which the window starts counts
// whole, as it does on a single node.
func (r *Recorder) Top(ctx context.Context, caller shortener.Caller, window time.Duration, limit int) ([]clicks.HotLink, error) {
	r.opts.Flush()
	r.ledger.Append(ctx, valkey.AllPartitions())
	r.boards.publish(ctx, r.opts.DB, r.opts.Steady())
	audience := caller.Owner
	if caller.Admin {
		audience = everyone
	}
	now := r.opts.Now()
	from := now.Add(-window).Unix()
	var cmds []valkey.Command
	for minute := from / 60; minute <= now.Unix()/60; minute++ {
		cmds = append(cmds, valkey.Cmd("HVALS", boardID{audience, minute}.key(r.opts.DB)))
	}
	sums := scores{}
	for i, reply := range r.opts.DB.Do(ctx, cmds...) {
		fields, err := reply.AsStrSlice()
		if err != nil {
			return nil, shortener.Explain(err)
		}
		for _, field := range fields {
			for _, l := range decodeLines(field, from/60+int64(i)) {
				sums.add(l.ref, l.score)
			}
		}
	}
	maps.DeleteFunc(sums, func(_ linkstore.Ref, s score) bool { return s.last < from })

	top := []clicks.HotLink{}
	for lines := range slices.Chunk(sums.best(len(sums)), max(limit, 100)) {
		refs := make([]linkstore.Ref, len(lines))
		for i, l := range lines {
			refs[i] = l.ref
		}
		found, err := r.opts.Store.Load(ctx, refs)
		if err != nil {
			return nil, shortener.Explain(err)
		}
		for i, link := range found {
			if link.Code == "" || !caller.Owns(link) {
				continue // deleted or handed over since
			}
			top = append(top, clicks.HotLink{Code: link.Code, Clicks: lines[i].clicks})
			if len(top) == limit {
				return top, nil
			}
		}
	}
	return top, nil
}
