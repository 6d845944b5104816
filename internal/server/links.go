package server

import (
	"io"
	"net/http"
	"time"

	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/shortener"
)

func (s *Server) linkRoutes() []Route {
	return []Route{
		{Method: http.MethodPost, Path: "/api/v1/urls", Need: NeedCreator, Handle: s.create},
		{Method: http.MethodGet, Path: "/stats/:code", Need: NeedCaller, Handle: s.stats},
		{Method: http.MethodGet, Path: "/healthz", Need: NeedNothing, Handle: health},
		{Method: http.MethodGet, Path: "/api/v1/urls", Need: NeedKey, Handle: s.list},
		{Method: http.MethodGet, Path: "/api/v1/urls/:code", Need: NeedKey, Handle: s.get},
		{Method: http.MethodPatch, Path: "/api/v1/urls/:code", Need: NeedKey, Handle: s.edit},
		{Method: http.MethodDelete, Path: "/api/v1/urls/:code", Need: NeedKey, Handle: s.delete},
	}
}

// A View is a link as the API shows it.
type View struct {
	Code           string           `json:"code"`
	ShortURL       string           `json:"shortUrl"`
	LongURL        string           `json:"longUrl,omitempty"`
	Hits           uint64           `json:"hits"`
	Status         shortener.Status `json:"status"`
	CreatedAt      time.Time        `json:"createdAt"`
	Owner          string           `json:"owner,omitempty"`
	Title          string           `json:"title,omitempty"`
	Tags           []string         `json:"tags,omitempty"`
	NotBefore      time.Time        `json:"notBefore,omitzero"`
	ExpiresAt      time.Time        `json:"expiresAt,omitzero"`
	MaxHits        uint64           `json:"maxHits,omitempty"`
	Disabled       bool             `json:"disabled,omitempty"`
	ForwardQuery   bool             `json:"forwardQuery,omitempty"`
	RedirectStatus int              `json:"redirectStatus,omitempty"`
	CacheSeconds   int              `json:"cacheSeconds,omitempty"`
}

// View returns link as its owner sees it.
func (r *Request) View(link shortener.Link) View {
	return View{
		Code: link.Code, ShortURL: r.ShortURL(link.Code), LongURL: link.URL, Hits: link.Hits,
		Status: r.server.opts.Service.Status(link), CreatedAt: link.CreatedAt, Owner: link.Owner,
		Title: link.Title, Tags: link.Tags, NotBefore: link.NotBefore, ExpiresAt: link.ExpiresAt,
		MaxHits: link.MaxHits, Disabled: link.Disabled, ForwardQuery: link.ForwardQuery,
		RedirectStatus: link.RedirectStatus, CacheSeconds: link.CacheSeconds,
	}
}

// forStrangers keeps the target only if following the link would show it for free.
func (v View) forStrangers() View {
	shown := View{Code: v.Code, ShortURL: v.ShortURL, Hits: v.Hits, Status: v.Status, CreatedAt: v.CreatedAt, ExpiresAt: v.ExpiresAt}
	if v.Status == shortener.StatusActive && v.MaxHits == 0 {
		shown.LongURL = v.LongURL
	}
	return shown
}

func health(w http.ResponseWriter, _ *Request) error {
	_, err := io.WriteString(w, "ok\n")
	return err
}

func (s *Server) stats(w http.ResponseWriter, r *Request) error {
	if s.opts.PrivateStats {
		return s.get(w, r)
	}
	link, err := s.opts.Service.Get(r.Context(), r.Param("code"))
	if err != nil {
		return err
	}
	view := r.View(link)
	if !r.Owns(link) {
		view = view.forStrangers()
	}
	return WriteJSON(w, http.StatusOK, view)
}

func (s *Server) get(w http.ResponseWriter, r *Request) error {
	link, err := r.OwnLink(r.Param("code"))
	if err != nil {
		return err
	}
	return WriteJSON(w, http.StatusOK, r.View(link))
}

func (s *Server) edit(w http.ResponseWriter, r *Request) error {
	body, err := ReadBody(w, r)
	if err != nil {
		return err
	}
	change, err := parseEdit(body)
	if err != nil {
		return err
	}
	link, err := s.opts.Service.Edit(r.Context(), r.Actor(), r.Param("code"), change)
	if err != nil {
		return err
	}
	return WriteJSON(w, http.StatusOK, r.View(link))
}

func (s *Server) delete(w http.ResponseWriter, r *Request) error {
	if err := s.opts.Service.Delete(r.Context(), r.Actor(), r.Param("code")); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *Server) list(w http.ResponseWriter, r *Request) error {
	params, err := r.Query("limit", "cursor", "q", "tag")
	if err != nil {
		return err
	}
	limit, err := r.IntParam("limit", 50, 1, 1000)
	if err != nil {
		return err
	}
	page, err := s.opts.Lister.List(r.Context(), catalog.Query{
		Caller: r.Actor(), Text: params.Get("q"), Tag: params.Get("tag"), Cursor: params.Get("cursor"), Limit: limit,
	})
	if err != nil {
		return err
	}
	items := make([]View, len(page.Links))
	for i, link := range page.Links {
		items[i] = r.View(link)
	}
	return WriteJSON(w, http.StatusOK, struct {
		Items []View `json:"items"`
		Next  string `json:"next,omitempty"`
	}{items, page.Next})
}
