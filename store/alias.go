package store

import (
	"context"
	"strings"
)

// An alias matches in any ASCII case, and a key only exactly. These are the rules
// that follow from that, for every store.

// Fold returns code with the letters A to Z in lower case.
func Fold(code string) string {
	folded := []byte(code)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return string(folded)
}

// Match picks, among links whose codes fold as code does, the one with exactly that
// code or else the only alias. It returns ErrDeleted if it finds a tombstone instead.
func Match(rivals []Link, code string) (Link, error) {
	var alias Link
	aliases, err := 0, ErrNotFound
	for _, link := range rivals {
		switch {
		case link.Code == code && link.Deleted:
			return Link{}, ErrDeleted
		case link.Code == code:
			return link, nil
		case link.Kind == Alias && link.Deleted:
			err = ErrDeleted
		case link.Kind == Alias:
			alias = link
			aliases++
		}
	}
	if aliases != 1 {
		return Link{}, err
	}
	return alias, nil
}

// A Claim goes with links that are being added.
type Claim struct {
	Admin bool   // may take an alias that another owner deleted
	Exact bool   // only a live link with exactly the same code stands in the way: what is in print must come in
	Token string // passed to the Journal, to be recorded with the link
}

// Displaces returns the tombstones among rivals that must go for link to be added,
// or ErrTaken. Printed copies of a deleted alias live on, so only its former owner
// or an admin may point it elsewhere.
func (c Claim) Displaces(link Link, rivals []Link) (tombstones []Link, err error) {
	for _, old := range rivals {
		bothAliases := old.Kind == Alias && link.Kind == Alias
		if old.Code != link.Code && (c.Exact || !bothAliases) {
			continue
		}
		mayRetake := c.Exact || bothAliases && (c.Admin || link.Owner == old.Owner)
		if !old.Deleted || !mayRetake {
			return nil, ErrTaken
		}
		tombstones = append(tombstones, old)
	}
	return tombstones, nil
}

// rivals returns the link or tombstone with this code and, for an alias, those that fold as it does.
func (s *Store) rivals(code string, kind Kind) (found []Link) {
	spellings := []string{code}
	if kind == Alias {
		lower := Fold(code)
		capitals, _ := s.shard(code).capitals.Load(lower)
		spellings = append(append(spellings, lower), capitals...)
	}
	for i, spelling := range spellings {
		if i > 0 && spelling == code {
			continue
		}
		if entry, ok := s.Load(spelling); ok {
			found = append(found, entry.Link)
		}
	}
	return found
}

// Spellings returns the links and tombstones whose codes equal code in any case,
// keys too. It looks through one shard, so it is not for the path of a redirect.
func (s *Store) Spellings(_ context.Context, code string) (found []Link, _ error) {
	for other := range s.shard(code).codes {
		if !strings.EqualFold(other, code) {
			continue
		}
		if e, ok := s.Load(other); ok {
			found = append(found, e.Link)
		}
	}
	return found, nil
}
