package server

import (
	"cmp"
	"slices"
	"strings"

	"example.com/urlshort/internal/link"
	"example.com/urlshort/shortener"
)

// aliasField is the one part of a create that is no field of the link: the code that is asked for.
var aliasField = link.Field{Name: "customAlias", Traits: link.CreateOnly, Read: func(alias string) (link.Change, error) {
	return func(l *shortener.Link) { domain, _ := link.Split(l.Code); l.Code = link.Join(domain, alias) }, nil
}}

// synonyms are the names that people try first, in a create.
var synonyms = map[string]string{"url": "longUrl", "alias": "customAlias"}

// parseCreate reads the body of a create.
func parseCreate(fields link.Schema, contentType string, body []byte) (shortener.Request, error) {
	members, err := parseBody(contentType, body)
	if err != nil {
		return shortener.Request{}, err
	}
	var draft shortener.Link
	for i, m := range members {
		before := draft
		change, err := m.parse(fields, members[:i], link.Settable|link.CreateOnly)
		if err != nil {
			return shortener.Request{}, err
		}
		change(&draft)
		if m.name == "tags" { // a form may repeat it
			draft.Tags = append(before.Tags, draft.Tags...)
		}
		domain, alias := link.Split(draft.Code)
		_, earlier := link.Split(before.Code)
		draft.URL, draft.Code = cmp.Or(draft.URL, before.URL), link.Join(domain, cmp.Or(alias, earlier))
		if before.URL != "" && draft.URL != before.URL || earlier != "" && alias != "" && alias != earlier {
			return shortener.Request{}, shortener.Errorf(shortener.InvalidField, m.name, "%s was given under its other name too, and the two differ. Give one of them.", m.name)
		}
	}
	return shortener.Request{Settings: draft.Settings, Alias: draft.Code, Reusable: draft.Reusable}, nil
}

// ParseEdit reads the body of a PATCH, and returns the change that it asks for.
func ParseEdit(fields link.Schema, body []byte) (func(*shortener.Settings), error) {
	members, err := parseObject(trimBody(body))
	if err != nil {
		return nil, err
	}
	return editOf(fields, members)
}

func editOf(fields link.Schema, members []member) (func(*shortener.Settings), error) {
	var changes []link.Change
	for i, m := range members {
		if f, _ := fields.Field(m.name); f.Is(link.Shown) && !f.Is(link.Settable|link.CreateOnly) {
			continue // so that a link can be sent back whole
		}
		change, err := m.parse(fields, members[:i], link.Settable)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	return link.Edit(changes...), nil
}

// parse returns the change that m asks for, if it names a field with one of these traits.
func (m member) parse(fields link.Schema, earlier []member, traits link.Trait) (link.Change, error) {
	name := m.name
	if traits&link.CreateOnly != 0 || name == "alias" {
		name = cmp.Or(synonyms[name], name)
	}
	f, _ := fields.Field(name)
	if name == aliasField.Name {
		f = aliasField
	}
	refuse := func(why string) error {
		return shortener.Errorf(shortener.InvalidField, clip(m.name), "%q %s", clip(m.name), why)
	}
	switch {
	case f.Is(link.CreateOnly) && !f.Is(traits):
		return nil, refuse("can be given only when a link is created.")
	case !f.Is(traits):
		return nil, refuse("is not a field that can be set. There are customAlias, " + strings.Join(fields.With(link.Settable|link.CreateOnly).Names(), ", ") + ".")
	case (m.json != nil || f.Kind != link.List) && slices.ContainsFunc(earlier, func(other member) bool { return other.name == m.name }):
		return nil, refuse("is given twice. Give it once.")
	case m.json != nil:
		return f.ParseJSON(m.json)
	case f.Kind == link.Time: // the "+" of an offset that was not escaped
		return f.Parse(strings.ReplaceAll(m.text, " ", "+"))
	}
	return f.Parse(m.text)
}
