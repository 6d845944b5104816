package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/internal/link"
	"example.com/urlshort/internal/server"
	"example.com/urlshort/shortener"
)

// pageSize is the API's default too.
const pageSize = 50

// A row is a link as the templates show it to its owner.
type row struct {
	link.View
	Page   string // the address of its page
	Name   string // its title, or else the host that it leads to
	Prefix string // the short URL up to its code
	State  string // its status, in a word for people
	Age    string
	Other  string // its owner, if that is not the visitor
	Back   string // the page that shows it

	Created, Starts, Expires string
}

func (s *Site) row(r *server.Request, in frame, link shortener.Link) row {
	view := r.View(link)
	shown := row{
		View: view, Page: s.base + linkPage(link.Code), Name: cmp.Or(strings.TrimSpace(link.Title), hostOf(link.URL)),
		State: capital(string(view.Status)), Age: age(link.CreatedAt, s.opts.Now(), in.Zone), Back: in.Here,
		Prefix:  bare(in.BaseURL) + "/",
		Created: moment(link.CreatedAt, in.Zone), Starts: moment(link.NotBefore, in.Zone), Expires: moment(link.ExpiresAt, in.Zone),
	}
	if link.Owner != in.Owner {
		shown.Other = link.Owner
	}
	return shown
}

func (s *Site) rows(r *server.Request, in frame, links []shortener.Link) []row {
	rows := make([]row, len(links))
	for i, link := range links {
		rows[i] = s.row(r, in, link)
	}
	return rows
}

type detailPage struct {
	frame
	Link   row
	QR     picture
	Report linkReport
}

func (s *Site) link(w http.ResponseWriter, r *server.Request) error {
	link, err := r.OwnLink(r.Param("code"))
	if err != nil {
		return err
	}
	page := detailPage{frame: s.frame(r, "links", cmp.Or(link.Title, link.Code))}
	page.Link = s.row(r, page.frame, link)
	if page.QR, err = s.picture(r, link); err != nil {
		return err
	}
	if page.Report, err = s.linkReport(r, page.frame, link); err != nil {
		return err
	}
	return s.render(w, http.StatusOK, "link", page)
}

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
