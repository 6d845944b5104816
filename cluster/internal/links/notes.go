package links

// The lists and the reuse index are in other slots than the links that they name,
// so no script can change both. A write therefore leaves a note in the link's own
// partition, and the note stays until the index has it on disk. The node that wrote
// it does that within a moment; if that node dies, any other finds the note.

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"sync"
	"sync/atomic"

	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/internal/catalog/local"
	"example.com/urlshort/store"
)

// noteBatch notes from each partition make a round of at most 16,384.
const noteBatch = 16

// A Note says that an index may be wrong about a link. It may be handled more
// than once, and in any order with others.
type Note struct {
	Kind NoteKind
	Name string // the link's owner or, for the reuse index, its Target
	Ref  Ref
}

// NoteKind says what happened. Its values are a stored format.
type NoteKind byte

// The kinds of note.
const (
	Added       NoteKind = 'a'
	Deleted     NoteKind = 'd'
	Reusable    NoteKind = 'r' // the link may be reusable for this Target now
	NotReusable NoteKind = 'n' // it may have ceased to be
)

// Target is the same for two links if one can be handed out for the other.
func Target(link store.Link) string {
	sum := sha256.Sum256([]byte(local.CanonicalURL(link.URL) + " " + link.Owner))
	return base64.RawURLEncoding.EncodeToString(sum[:16])
}

func (n Note) encode() string {
	return string(appendTexts([]byte{byte(n.Kind)}, n.Name)) + string(n.Ref)
}

func decodeNote(text string) (Note, bool) {
	if text == "" {
		return Note{}, false
	}
	r := reader{rest: text[1:]}
	n := Note{Kind: NoteKind(text[0]), Name: r.text()}
	n.Ref = Ref(r.rest)
	return n, n.Ref.Valid()
}

// noting returns the step that leaves the notes for a write, if it needs any.
func (s *Store) noting(before, after store.Link) []valkey.Command {
	var notes []string
	switch {
	case before.Code == "":
		notes = append(notes, Note{Added, after.Owner, RefOf(after)}.encode())
	case after.Code == "":
		notes = append(notes, Note{Deleted, before.Owner, RefOf(before)}.encode())
	}
	if before.Reusable && before.URL != after.URL {
		notes = append(notes, Note{NotReusable, Target(before), RefOf(before)}.encode())
	}
	if after.Reusable {
		notes = append(notes, Note{Reusable, Target(after), RefOf(after)}.encode())
	}
	if notes == nil {
		return nil
	}
	return []valkey.Command{valkey.Cmd("SADD", s.db.Key(PartitionOf(cmp.Or(after.Code, before.Code)), "notes"), notes...)}
}

type notes struct {
	// mu makes a caller wait for the round that has taken its notes. Else a list
	// could be read between a note's being taken and its being handled.
	mu   sync.Mutex
	mine [valkey.Partitions]atomic.Bool // where this node may have left some
}

// SuspectNotes has the next HandleNotes look in every partition, and so find what
// other nodes left undone.
func (s *Store) SuspectNotes() {
	for p := range s.notes.mine {
		s.notes.mine[p].Store(true)
	}
}

// HandleNotes passes the notes of this node's writes so far to handle, and drops
// them if it succeeds.
func (s *Store) HandleNotes(ctx context.Context, handle func(context.Context, []Note) error) (err error) {
	s.notes.mu.Lock()
	defer s.notes.mu.Unlock()
	var partitions []valkey.Partition
	for p := range s.notes.mine {
		if s.notes.mine[p].Swap(false) {
			partitions = append(partitions, valkey.Partition(p))
		}
	}
	for rest := partitions; len(rest) > 0 && err == nil; {
		rest, err = s.handleSome(ctx, rest, handle)
	}
	if err != nil {
		for _, p := range partitions {
			s.notes.mine[p].Store(true)
		}
	}
	return err
}

// handleSome returns the partitions that may have more.
func (s *Store) handleSome(ctx context.Context, partitions []valkey.Partition, handle func(context.Context, []Note) error) (rest []valkey.Partition, err error) {
	cmds := make([]valkey.Command, len(partitions))
	for i, p := range partitions {
		cmds[i] = valkey.Cmd("SRANDMEMBER", s.db.Key(p, "notes"), valkey.Int(noteBatch))
	}
	var found []Note
	var drops []valkey.Command
	replies := s.db.Do(ctx, cmds...)
	for i, reply := range replies {
		texts, _ := reply.AsStrSlice()
		for _, text := range texts {
			if note, ok := decodeNote(text); ok {
				found = append(found, note)
			}
		}
		if len(texts) > 0 {
			drops = append(drops, valkey.Cmd("SREM", s.db.Key(partitions[i], "notes"), texts...))
		}
		if len(texts) == noteBatch {
			rest = append(rest, partitions[i])
		}
	}
	if len(found) > 0 {
		if err := handle(ctx, found); err != nil {
			return nil, err
		}
	}
	return rest, errors.Join(valkey.FirstError(replies), valkey.FirstError(s.db.Do(ctx, drops...)))
}
