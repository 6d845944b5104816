package web

import (
	"errors"
	"net/url"
	"slices"
	"time"

	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/shortener"
)

// Someone else may change a link while its edit form is open. Changes to different
// fields both hold, tags are merged, and of any other field the visitor is asked.

// seen returns the digest of a field as a form shows it. A password is not shown, so its salted hash stands for it.
func seen(in field.Field, l links.Link, zone *time.Location) string {
	if in.Is(field.Salted) {
		return digest(l.Extras.Get(in.Tag))
	}
	return digest(shown(in, l, zone))
}

// mergeTags returns the typed tags, with what has been added and removed between was and now.
func mergeTags(was, typed, now []string) []string {
	merged := slices.DeleteFunc(slices.Clone(typed), func(tag string) bool { return slices.Contains(was, tag) && !slices.Contains(now, tag) })
	for _, tag := range now {
		if !slices.Contains(was, tag) && !slices.Contains(merged, tag) {
			merged = append(merged, tag)
		}
	}
	return merged
}

// conflicts returns the fields in which a change would overwrite a value of l that the form did not show.
func (f form) conflicts(fields field.Schema, l links.Link, change field.Change) field.Schema {
	wanted := l
	change(&wanted)
	if wanted.URL != l.URL && !f.Uses("split") { // a split made since would keep every visitor from the new destination
		field.Set(field.TagSplit, "")(&wanted)
	}
	digests := f.digests()
	return slices.DeleteFunc(fields.Differences(l, wanted), func(in field.Field) bool {
		return in.Kind == field.List || !digests.Has(in.Name) || digests.Get(in.Name) == seen(in, l, f.zone())
	})
}

// explainConflicts shows the other values, and lets the next save overwrite them.
func (f form) explainConflicts(fields field.Schema, l links.Link, change field.Change) error {
	errs := []error{shortener.Errorf(links.Conflict, "", "Nothing was saved, because this link has been changed since you opened the form.")}
	digests := f.digests()
	for _, in := range f.conflicts(fields, l, change) {
		errs = append(errs, shortener.Errorf(links.Conflict, in.Name, "Meanwhile this was changed to “%s”. Save again to replace that.", valueInWords(in, l, f.zone())))
		digests.Set(in.Name, seen(in, l, f.zone()))
	}
	f.values.Set("shown", digests.Encode())
	return errors.Join(errs...)
}

// digests returns one for each field, of what the form showed in it. Without them, every field is written.
func (f form) digests() url.Values {
	digests, _ := url.ParseQuery(f.get("shown"))
	return digests
}
