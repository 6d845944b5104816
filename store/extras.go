package store

import "iter"

// A Tag names one kind of extra. Tags are stored, so none is ever used again.
type Tag uint32

// Binding reports whether a link with this extra must not be followed by a
// program that does not know the tag, as with a password. Odd tags are binding.
func (t Tag) Binding() bool { return t%2 == 1 }

// Extras are values that optional parts attach to a link, and that a store
// carries without knowing them. They are immutable, and equal if their contents are.
type Extras struct {
	packed string // tag, value, tag, value…, by rising tag
}

// IsZero reports whether there are no extras.
func (e Extras) IsZero() bool { return e.packed == "" }

// All yields the extras by rising tag.
func (e Extras) All() iter.Seq2[Tag, string] {
	return func(yield func(Tag, string) bool) {
		for r := reader(e.packed); r != ""; {
			if !yield(Tag(r.number()), r.text()) {
				return
			}
		}
	}
}

// Get returns the value of tag, or "" if it has none.
func (e Extras) Get(tag Tag) string {
	for t, value := range e.All() {
		if t == tag {
			return value
		}
	}
	return ""
}

// With returns extras in which tag has this value or, if it is empty, none.
func (e Extras) With(tag Tag, value string) Extras {
	var before, after writer
	for t, v := range e.All() {
		if t < tag {
			before = before.number(uint64(t)).text(v)
		} else if t > tag {
			after = after.number(uint64(t)).text(v)
		}
	}
	if value != "" {
		before = before.number(uint64(tag)).text(value)
	}
	return Extras{string(before) + string(after)}
}
