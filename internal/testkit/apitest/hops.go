package apitest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
)

// redirector starts a loopback server on which /N takes N redirects to end,
// and /back redirects to back. It counts its requests.
func (s *Suite) redirector(back string) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.URL.Path == "/back" {
			http.Redirect(w, r, back, http.StatusFound)
		} else if n, _ := strconv.Atoi(r.URL.Path[1:]); n > 0 {
			http.Redirect(w, r, strconv.Itoa(n-1), http.StatusFound)
		}
	}))
	s.T().Cleanup(other.Close)
	return other.URL, requests
}

// TestCheckHops covers a target's own redirects, on create and on edit.
func (s *Suite) TestCheckHops() {
	srv := s.start("-check-hops", "2", "-check-private")
	other, requests := s.redirector(srv.URL + "/abc")

	s.Equal("longUrl", srv.Post(other+"/back").Refused(http.StatusBadRequest, "own_host").Field)
	srv.Post(other+"/3").Refused(http.StatusBadRequest, "too_many_hops")
	link := srv.Create(other + "/2")

	path := "/api/v1/urls/" + link.Code
	srv.Do(http.MethodPatch, path, fmt.Sprintf(`{"longUrl":%q}`, other+"/back")).Refused(http.StatusBadRequest, "own_host")
	s.Equal(other+"/2", srv.Get("/"+link.Code).Header.Get("Location"))

	requests.Store(0)
	s.Equal(http.StatusOK, srv.Do(http.MethodPatch, path, `{"disabled":true}`).Status)
	s.Zero(requests.Load(), "an edit that keeps the target does not check it again")
}

// TestCheckHopsNeedsBothFlagsForLoopback holds that a private target is
// otherwise accepted unseen.
func (s *Suite) TestCheckHopsNeedsBothFlagsForLoopback() {
	for _, args := range [][]string{nil, {"-check-hops", "2"}} {
		srv := s.start(args...)
		other, requests := s.redirector(srv.URL)
		srv.Create(other + "/back")
		s.Zero(requests.Load(), args)
	}
}
