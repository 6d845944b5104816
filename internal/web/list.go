package web

import (
	"net/http"
	"net/url"
	"strings"

	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/internal/server"
)

// pageSize is the API's default too.
const pageSize = 50

type listPage struct {
	frame
	Text, Tag     string
	Rows          []row
	Newest, Older string // the addresses of those pages, if this is not the one or the last
}

// list asks for one page and no total, so that it costs the same however many links there are.
func (s *Site) list(w http.ResponseWriter, r *server.Request) error {
	params := r.URL.Query()
	query := catalog.Query{
		Caller: r.Actor(), Cursor: params.Get("cursor"), Limit: pageSize, Reserve: r.Reserve,
		Filter: catalog.Filter{Text: strings.TrimSpace(params.Get("q")), Tag: strings.TrimSpace(params.Get("tag"))},
	}
	page := listPage{frame: s.frame(r, "links", "My links"), Text: query.Text, Tag: query.Tag}
	// People paste the whole short link, of which only the code is searched.
	if _, code, ok := strings.Cut(query.Text, bare(page.BaseURL)+"/"); ok {
		if code, err := url.PathUnescape(code); err == nil {
			query.Text = code
		}
	}
	found, err := s.opts.Lister.List(r.Context(), query)
	if err != nil {
		return err
	}
	page.Rows = s.rows(r, page.frame, found.Links)

	at := func(cursor string) string {
		to := url.Values{}
		for name, value := range map[string]string{"q": page.Text, "tag": page.Tag, "cursor": cursor} {
			if value != "" {
				to.Set(name, value)
			}
		}
		return s.base + (&url.URL{Path: "/-/links", RawQuery: to.Encode()}).RequestURI()
	}
	if query.Cursor != "" {
		page.Newest = at("")
	}
	if found.Next != "" {
		page.Older = at(found.Next)
	}
	return s.render(w, http.StatusOK, "list", page)
}
