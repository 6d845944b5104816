package server

import (
	"io"
	"net/http"

	"example.com/urlshort/internal/link"
	"example.com/urlshort/shortener"
)

func (s *Server) linkRoutes() []Route {
	return []Route{
		{Method: http.MethodPost, Path: "/api/v1/urls", Need: NeedCreator, Handle: s.create},
		{Method: http.MethodGet, Path: "/stats/:code", Need: NeedCaller, Handle: s.stats},
		{Method: http.MethodGet, Path: "/healthz", Need: NeedNothing, Handle: health},
		{Method: http.MethodGet, Path: "/api/v1/urls", Need: NeedKey, Handle: s.list},
		{Method: http.MethodGet, Path: "/api/v1/tags", Need: NeedKey, Handle: s.tags},
		{Method: http.MethodGet, Path: "/api/v1/urls/:code", Need: NeedKey, Handle: s.get},
		{Method: http.MethodPatch, Path: "/api/v1/urls/:code", Need: NeedKey, Handle: s.edit},
		{Method: http.MethodDelete, Path: "/api/v1/urls/:code", Need: NeedKey, Handle: s.delete},
	}
}

// View returns l as its owner sees it.
func (r *Request) View(l shortener.Link) link.View {
	return link.View{Link: l, ShortURL: r.ShortURL(l.Code), Status: r.server.opts.Service.Status(l), Fields: r.Fields()}
}

func health(w http.ResponseWriter, _ *Request) error {
	_, err := io.WriteString(w, "ok\n")
	return err
}

func (s *Server) stats(w http.ResponseWriter, r *Request) error {
	if s.opts.PrivateStats {
		return s.get(w, r)
	}
	link, err := s.opts.Service.Get(r.Context(), r.Code())
	if err != nil {
		return err
	}
	view := r.View(link)
	if !r.Owns(link) {
		view = view.ForStrangers()
	}
	return WriteJSON(w, http.StatusOK, view)
}

func (s *Server) get(w http.ResponseWriter, r *Request) error {
	link, err := r.OwnLink(r.Code())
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
	change, err := ParseEdit(r.Fields(), body)
	if err != nil {
		return err
	}
	link, err := s.opts.Service.Edit(r.Context(), r.Actor(), r.Code(), change)
	if err != nil {
		return err
	}
	return WriteJSON(w, http.StatusOK, r.View(link))
}

func (s *Server) delete(w http.ResponseWriter, r *Request) error {
	if err := s.opts.Service.Delete(r.Context(), r.Actor(), r.Code()); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
