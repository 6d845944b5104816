package analytics

// For the top list, a node keeps a board of the links that it has seen clicked in a
// minute: one for each owner, and one for all. It publishes a board's best lines as
// its own field of that minute's hash, again whenever they change. A field is set
// and never added to, so sending it twice does no harm. Top sums the hashes.

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/urlshort/cluster/internal/links"
	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/internal/server"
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

	everyone = "all"
)

func audienceOf(owner string) string { return "o:" + owner }

// A score is clicks by people, and the Unix time of the last.
type score struct {
	clicks uint64
	last   int64
}

func (s *score) add(more score) { s.clicks, s.last = s.clicks+more.clicks, max(s.last, more.last) }

type scores map[links.Ref]score

func (s scores) add(ref links.Ref, more score) {
	sum := s[ref]
	sum.add(more)
	s[ref] = sum
}

type line struct {
	ref links.Ref
	score
}

// ranked returns the lines, most clicks first, and equals in the order of their codes.
func (s scores) ranked() []line {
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
	return lines
}

type boardID struct {
	audience string
	minute   int64
}

func (id boardID) key(db *valkey.DB) string {
	return db.Spread("top:" + valkey.Int(id.minute) + ":" + id.audience)
}

type board struct {
	field  string // random, so that no other board of this minute is overwritten
	scores scores
	floor  uint64 // once the board has overflowed, what a newcomer must bring
	dirty  bool
}

// boards is for one goroutine at a time.
type boards map[boardID]*board

func (all boards) add(owner string, ref links.Ref, s score) {
	if s.clicks == 0 {
		return
	}
	for _, audience := range [...]string{everyone, audienceOf(owner)} {
		id := boardID{audience, s.last / 60}
		if all[id] == nil {
			all[id] = &board{field: rand.Text()[:16], scores: scores{}}
		}
		all[id].add(ref, s)
	}
}

func (b *board) add(ref links.Ref, s score) {
	if _, known := b.scores[ref]; !known && s.clicks < b.floor {
		return
	}
	b.scores.add(ref, s)
	if b.dirty = true; len(b.scores) >= maxLines {
		for _, l := range b.scores.ranked()[keptLines:] {
			delete(b.scores, l.ref)
		}
		b.floor = 2 // else a long tail of single clicks would overflow it again and again
	}
}

var setBoard = valkey.NewScript(`
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
return redis.call('EXPIRE', KEYS[1], ARGV[3])`)

// publish sends the boards that have changed, forgets those that are done with, and
// reports whether all got through.
func (all boards) publish(ctx context.Context, db *valkey.DB, now time.Time) bool {
	var sent []*board
	var cmds []valkey.Command
	for id, b := range all {
		if age := now.Sub(time.Unix(id.minute*60, 0)); age > boardLife || !b.dirty && age > 2*time.Minute {
			delete(all, id)
		} else if b.dirty {
			lines := b.scores.ranked()
			sent = append(sent, b)
			cmds = append(cmds, setBoard.Run([]string{id.key(db)}, b.field, encodeLines(lines[:min(len(lines), published)]), valkey.Int(boardLife/time.Second)))
		}
	}
	replies := db.Do(ctx, cmds...)
	for i, reply := range replies {
		sent[i].dirty = reply.Error() != nil
	}
	return valkey.FirstError(replies) == nil
}

// A line is stored as its clicks, the second of the last in its minute, and its ref
// after the ref's length.
func encodeLines(lines []line) string {
	var b []byte
	for _, l := range lines {
		for _, n := range [...]uint64{l.clicks, uint64(l.last % 60), uint64(len(l.ref))} {
			b = binary.AppendUvarint(b, n)
		}
		b = append(b, l.ref...)
	}
	return string(b)
}

// decodeLines stops at the first line that is damaged.
func decodeLines(b []byte, minute int64) (lines []line) {
	for {
		var fields [3]uint64
		for i := range fields {
			n, size := binary.Uvarint(b)
			if size <= 0 {
				return lines
			}
			fields[i], b = n, b[size:]
		}
		if fields[2] > uint64(len(b)) || !links.Ref(b[:fields[2]]).Valid() {
			return lines
		}
		lines = append(lines, line{links.Ref(b[:fields[2]]), score{fields[0], minute*60 + int64(fields[1]%60)}})
		b = b[fields[2]:]
	}
}

// Top implements server.Reporter. The minute in which the window starts counts
// whole, as it does on a single node.
func (r *Recorder) Top(ctx context.Context, caller shortener.Caller, window time.Duration, limit int) ([]server.HotLink, error) {
	r.Deliver(ctx)
	audience := audienceOf(caller.Owner)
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
			return nil, valkey.Explain(err)
		}
		for _, field := range fields {
			for _, l := range decodeLines([]byte(field), from/60+int64(i)) {
				sums.add(l.ref, l.score)
			}
		}
	}
	maps.DeleteFunc(sums, func(_ links.Ref, s score) bool { return s.last < from })

	top := []server.HotLink{}
	for lines := range slices.Chunk(sums.ranked(), max(limit, 100)) {
		refs := make([]links.Ref, len(lines))
		for i, l := range lines {
			refs[i] = l.ref
		}
		found, err := r.opts.Store.Load(ctx, refs)
		if err != nil {
			return nil, valkey.Explain(err)
		}
		for i, link := range found {
			if link.Code == "" {
				continue // deleted since
			}
			if top = append(top, server.HotLink{Code: link.Code, Clicks: lines[i].clicks}); len(top) == limit {
				return top, nil
			}
		}
	}
	return top, nil
}
