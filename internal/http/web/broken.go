package web

import (
	"net/http"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/features/broken"
	"example.com/urlshort/internal/http/server"
)

// mostCounted bounds what the front page reads to count broken links.
const mostCounted = 1000

// UncountedBroken reports whether there may be more broken links than the page says.
func (p homePage) UncountedBroken() bool { return p.Broken == mostCounted }

// Broken returns the link's mark, if it is broken.
func (l shownLink) Broken() *broken.Mark {
	if !broken.Is(l.Link) {
		return nil
	}
	return new(broken.Of(l.Link))
}

// MayCheck reports whether the visitor can have the link's targets checked now.
func (l shownLink) MayCheck() bool {
	return l.request.Links.Probe != nil && l.request.Caller.Role != access.Viewer
}

func (s *Site) check(w http.ResponseWriter, r *server.Request, f form) error {
	l, err := r.Links.CheckNow(r.Context(), r.Caller, r.Code())
	if err != nil {
		return err
	}
	done := "mended"
	if broken.Is(l) {
		done = "broken"
	}
	return s.seeOther(w, f.get("next"), done, "link", r.Code())
}
