package apitest

import (
	"fmt"
	"net/http"
	"strings"
)

// A rule is the refusal that each kind of caller gets, or 0 if it is let in.
type rule struct{ nobody, owner, other, admin int }

var (
	anyone     = rule{}
	anyKey     = rule{nobody: 401}
	ownLink    = rule{nobody: 401, other: 403}
	adminsOnly = rule{nobody: 401, owner: 403, other: 403}
	// The key goes in the query there, which is no place for an admin's.
	ownersOnly = rule{nobody: 403, admin: 403}
)

// rules says who may call each route, on a server with keys and no other flag.
func rules() map[string]rule {
	return map[string]rule{
		"GET /healthz":                 anyone,
		"GET /stats/:code":             anyone,
		"GET /metrics":                 adminsOnly,
		"GET /api/v1/openapi.json":     anyone,
		"POST /api/v1/urls":            anyKey,
		"GET /api/v1/urls":             anyKey,
		"GET /api/v1/urls/:code":       ownLink,
		"PATCH /api/v1/urls/:code":     ownLink,
		"DELETE /api/v1/urls/:code":    ownLink,
		"GET /api/v1/urls/:code/stats": ownLink,
		"GET /api/v1/urls/:code/qr":    ownLink,
		"GET /api/v1/top":              anyKey,
		"GET /api/v1/stats":            anyKey,
		"GET /-/reports":               anyKey,
		"GET /api/v1/tags":             anyKey,
		"POST /api/v1/bulk":            anyKey,
		"GET /api/v1/export":           anyKey,
		"POST /api/v1/import":          anyKey,
		"GET /api/v1/backup":           adminsOnly,
		"GET /yourls-api.php":          ownersOnly,
		"POST /yourls-api.php":         ownersOnly,

		"GET /":                      anyone,
		"GET /-/":                    anyone,
		"POST /":                     anyKey,
		"GET /favicon.ico":           anyone,
		"GET /robots.txt":            anyone,
		"GET /-/style.css":           anyone,
		"GET /-/script.js":           anyone,
		"GET /-/signin":              anyone,
		"POST /-/signin":             anyKey,
		"POST /-/signout":            anyone,
		"GET /-/links":               anyKey,
		"GET /-/links/:code":         ownLink,
		"GET /-/links/:code/qr":      ownLink,
		"GET /-/links/:code/edit":    ownLink,
		"GET /-/links/:code/clicks":  ownLink,
		"POST /-/links/:code/edit":   ownLink,
		"POST /-/links/:code/names":  ownLink,
		"POST /-/links/:code/switch": ownLink,
		"GET /-/links/:code/delete":  ownLink,
		"POST /-/links/:code/delete": ownLink,
		"GET /-/transfer":            anyKey,
		"POST /-/import":             anyKey,
		"GET /-/export":              anyKey,
	}
}

// TestEveryRouteAsEveryCallerInEveryMode fails for a route that rules lacks.
func (s *Suite) TestEveryRouteAsEveryCallerInEveryMode() {
	keys := NewKeys(s.T())
	for flag, changed := range map[string]map[string]rule{
		"-public=false":  nil,
		"-public":        {"POST /api/v1/urls": anyone, "POST /": anyone},
		"-private-stats": {"GET /stats/:code": ownLink},
	} {
		srv := s.start("-keys", keys.File, "-rate", "0", flag)
		s.eachRoute(srv, func(name string, r rule) {
			if other, ok := changed[name]; ok {
				r = other
			}
			for key, want := range map[string]int{"": r.nobody, keys.Alice: r.owner, keys.Bob: r.other, keys.Admin: r.admin} {
				caller := srv
				if key != "" {
					caller = srv.As(key)
				}
				s.Equal(want, s.refusal(caller, name, srv.As(keys.Alice).Create("https://example.com/").Code, key), "%s with %s: %+v", name, flag, r)
			}
		})
	}

	// Local mode has two callers: the admin, and a nobody who came through a proxy.
	srv := s.start()
	s.eachRoute(srv, func(name string, r rule) {
		s.Equal(r.nobody, s.refusal(srv.With("Via", "1.1 proxy"), name, srv.Create("https://example.com/").Code, ""), name)
		if r != ownersOnly && name != "POST /-/signin" { // these two always need a key, and there is none
			s.Zero(s.refusal(srv, name, srv.Create("https://example.com/").Code, ""), name)
		}
	})
}

func (s *Suite) eachRoute(srv *Server, try func(name string, r rule)) {
	table := rules()
	for _, route := range srv.Routes {
		name := route.Method + " " + route.Path
		if s.Contains(table, name, "say who may call this route") {
			try(name, table[name])
		}
		delete(table, name)
	}
	s.Empty(table, "routes that are gone")
}

// refusal makes a request that is good in all but perhaps its caller, and
// returns the status if it is refused, or else 0.
func (s *Suite) refusal(caller *Server, route, code, key string) int {
	method, path, _ := strings.Cut(strings.Replace(route, ":code", code, 1), " ")
	body := "https://example.com/"
	switch {
	case path == "/yourls-api.php":
		path, body = fmt.Sprintf("%s?action=db-stats&signature=%s", path, key), ""
	case path == "/api/v1/bulk":
		body = `{"codes":[],"delete":true}`
	case method == http.MethodPatch:
		body = "{}"
	case method == http.MethodGet:
		body = ""
	case !strings.HasPrefix(path, "/api/") && !strings.HasSuffix(path, "/import"):
		caller, body = caller.With("Content-Type", "application/x-www-form-urlencoded"), "longUrl=https://example.com/&to=enabled&key="+key
	}
	if r := caller.Do(method, path, body); r.Status >= http.StatusBadRequest {
		return r.Status
	}
	return 0
}
