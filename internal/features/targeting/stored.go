package targeting

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/urlshort/internal/features/pack"
	"example.com/urlshort/shortener"
)

// Rules and splits are stored as a run of entries, which a redirect reads where
// they lie. An entry is two texts: a target, and what decides for it.
func entries(stored string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for r := (pack.Reader{Rest: stored}); r.Rest != "" && yield(r.Text(), r.Text()); {
			continue
		}
	}
}

func texts(stored string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for r := (pack.Reader{Rest: stored}); r.Rest != "" && yield(r.Text()); {
			continue
		}
	}
}

func targetsOf(stored string) (targets []string) {
	for target := range entries(stored) {
		targets = append(targets, target)
	}
	return targets
}

func withTargets(stored string, targets []string) string {
	var w pack.Writer
	for _, rest := range entries(stored) {
		w = w.Text(targets[0]).Text(rest)
		targets = targets[1:]
	}
	return string(w)
}

// unmarshal reads a list, which may be left empty, and refuses members that it does not know.
func unmarshal[T any](text string, into *[]T) error {
	err := json.Unmarshal([]byte(cmp.Or(text, "[]")), into, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true))
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("the name or the type of %.64q is wrong", cmp.Or(e.JSONPointer, "/"))
	} else if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	return nil
}

// Marshal returns the text of a list of rules or shares.
func Marshal[T Rule | Share](list []T) string {
	if len(list) == 0 {
		return ""
	}
	text, _ := json.Marshal(list, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // these types always encode
	return string(text)
}

func refuse(field, format string, args ...any) error {
	return shortener.Errorf(shortener.InvalidField, field, format, args...)
}
