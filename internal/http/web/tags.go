package web

import (
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/links"
)

const (
	tagsPerPage = 200
	// suggestedTags bounds what a page fetches to suggest from.
	suggestedTags = 2000
)

type tagsPage struct {
	frame
	Tags  []links.Tag
	Later bool   // this is not the first page
	More  string // the last name of this page, if another follows
}

// Anchor returns a tag's id in the list.
func (tagsPage) Anchor(tag string) string { return "tag-" + digest(tag) }

func (s *Site) tags(w http.ResponseWriter, r *server.Request) error {
	after := r.URL.Query().Get("after")
	tags, err := r.Links.Tags(r.Context(), r.Caller.Caller, after, tagsPerPage+1)
	if err != nil {
		return err
	}
	page := tagsPage{frame: s.frame(r, "links", "Tags"), Tags: tags, Later: after != ""}
	if len(tags) > tagsPerPage {
		page.Tags = tags[:tagsPerPage]
		page.More = tags[tagsPerPage-1].Name
	}
	return s.render(w, http.StatusOK, "tags", page)
}

// suggestTags is asked only once someone is about to type a tag, since a cluster reads every link to answer.
func (s *Site) suggestTags(w http.ResponseWriter, r *server.Request) error {
	tags, err := r.Links.Tags(r.Context(), r.Caller.Caller, "", suggestedTags)
	if err != nil {
		return err
	}
	return server.WriteJSON(w, http.StatusOK, append([]links.Tag{}, tags...))
}

// A missingTag explains a list or a report that is empty for want of its tag.
type missingTag struct {
	Typed, Meant string
	Address      string // of the same page with the tag that was meant
}

// missingTag returns nil if the request names no tag, or one that the caller has.
func (s *Site) missingTag(r *server.Request) (*missingTag, error) {
	query := r.URL.Query()
	missing := missingTag{Typed: strings.TrimSpace(query.Get("tag"))}
	if missing.Typed == "" || filterOf(form{values: query}).Trash() { // whose tags are not listed
		return nil, nil
	}
	least := min(3, utf8.RuneCountInString(missing.Typed)/2+1) // a tag that differs by this much is another word
	for after, more := "", true; more; {
		tags, err := r.Links.Tags(r.Context(), r.Caller.Caller, after, suggestedTags)
		if err != nil {
			return nil, err
		}
		for _, tag := range tags {
			if tag.Name == missing.Typed {
				return nil, nil
			}
			if d := difference(tag.Name, missing.Typed); d < least {
				missing.Meant, least = tag.Name, d
			}
			after = tag.Name
		}
		more = len(tags) == suggestedTags
	}
	missing.Address = s.base + withQuery(url.URL{Path: r.URL.Path, RawQuery: r.URL.RawQuery}, "tag", missing.Meant)
	return &missing, nil
}

// difference counts the letters between what two words begin and end with alike, in any case.
func difference(one, other string) int {
	a, b := []rune(strings.ToLower(one)), []rune(strings.ToLower(other))
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b))
}
