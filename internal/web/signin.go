package web

import (
	"net/http"
	"net/url"

	"example.com/urlshort/internal/server"
)

type signInPage struct {
	frame
	Form form
}

func (s *Site) askForKey(w http.ResponseWriter, r *server.Request) error {
	if r.Caller.Known {
		return s.seeOther(w, "/", "")
	}
	return s.renderSignIn(w, r, http.StatusOK, form{})
}

func (s *Site) signIn(w http.ResponseWriter, r *server.Request) error {
	f, err := readForm(w, r)
	if err != nil {
		return err
	}
	if _, err = s.opts.Guard.SignIn(w, r.Request, f.get("key")); err == nil {
		return s.seeOther(w, f.get("next"), "")
	}
	status, err := f.refuse(w, err)
	if err != nil {
		return err
	}
	// The key is not sent back: it may be a good one for some other server.
	f.values, f.fault = url.Values{"next": {f.get("next")}}, "key"
	return s.renderSignIn(w, r, status, f)
}

func (s *Site) signOut(w http.ResponseWriter, r *server.Request) error {
	s.opts.Guard.SignOut(w, r.Request)
	return s.seeOther(w, "/", "")
}

func (s *Site) renderSignIn(w http.ResponseWriter, r *server.Request, status int, f form) error {
	return s.render(w, status, "signin", signInPage{s.frame(r, "signin", "Sign in"), f})
}
