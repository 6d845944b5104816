package web

import (
	"net/http"
	"net/url"

	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/internal/server"
	"example.com/urlshort/shortener"
)

const recentLinks = 6 // about as tall as a full top list beside them

type homePage struct {
	frame
	Form   form
	Made   *made
	Recent []row
	Hot    hotList
}

// made is a link that the visitor has just created.
type made struct {
	row
	QR picture
}

func (s *Site) home(w http.ResponseWriter, r *server.Request) error {
	if !r.Caller.Known && !s.opts.Guard.Public() {
		return s.askForKey(w, r)
	}
	var link shortener.Link
	if code := r.URL.Query().Get("new"); code != "" {
		link, _ = r.OwnLink(code) // if it is gone or another's, the form alone will do
	}
	return s.renderHome(w, r, http.StatusOK, form{}, link)
}

func (s *Site) shorten(w http.ResponseWriter, r *server.Request) error {
	f, err := readForm(w, r)
	if err != nil {
		return err
	}
	if !f.values.Has("longUrl") {
		return shortener.Errorf(server.InvalidBody, "", "This address takes the front page's form alone.")
	}
	req := shortener.Request{Alias: f.get("customAlias")}
	var created catalog.Created
	change, err := f.changes(r.Fields())
	if err == nil {
		change(&req.Settings)
		created, err = r.Create(req, "")
	}
	switch {
	case err != nil:
		status, err := f.refuse(w, err)
		if err != nil {
			return err
		}
		return s.renderHome(w, r, status, f, shortener.Link{})
	case r.Caller.Known:
		return s.seeOther(w, "/?new="+url.QueryEscape(created.Link.Code), "")
	}
	// A stranger owns nothing, so no later request could be shown this link.
	return s.renderHome(w, r, http.StatusCreated, form{}, created.Link)
}

// renderHome shows the form, and link, unless it is zero, as the one just made.
func (s *Site) renderHome(w http.ResponseWriter, r *server.Request, status int, f form, link shortener.Link) (err error) {
	page := homePage{frame: s.frame(r, "home", "Shorten a link"), Form: f}
	if f.values == nil {
		page.Form.values = url.Values{"tz": {page.Zone.String()}}
	}
	if link.Code != "" {
		page.Made = &made{row: s.row(r, page.frame, link)}
		if page.Made.QR, err = s.picture(r, link); err != nil {
			return err
		}
	}
	// If the lists cannot be had, the form's own error still matters more.
	if err := s.addLists(r, &page); err != nil && f.Error == "" {
		return err
	}
	return s.render(w, status, "home", page)
}

func (s *Site) addLists(r *server.Request, page *homePage) (err error) {
	if page.Known {
		recent, err := s.opts.Lister.List(r.Context(), catalog.Query{Caller: r.Actor(), Limit: recentLinks})
		if err != nil {
			return err
		}
		page.Recent = s.rows(r, page.frame, recent.Links)
	}
	if page.Known && page.HasReports {
		page.Hot, err = s.hotList(r, page.frame)
	}
	return err
}
