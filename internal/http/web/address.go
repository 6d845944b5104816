package web

import (
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"example.com/urlshort/internal/http/server"
)

// The addresses here begin after the base path.

const listPath = "/-/links"

// address adds valuesOf(query) to a path.
func address(path string, query ...string) string {
	return strings.TrimSuffix(path+"?"+valuesOf(query...).Encode(), "?")
}

// valuesOf returns those of the names and values, given in turn, whose value is not empty.
func valuesOf(pairs ...string) url.Values {
	values := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			values.Add(pair[0], pair[1])
		}
	}
	return values
}

// withQuery returns a page's address with these names and values, given in turn. An empty value removes its name.
func withQuery(page url.URL, changes ...string) string {
	query := page.Query()
	for pair := range slices.Chunk(changes, 2) {
		query.Set(pair[0], pair[1])
		if pair[1] == "" {
			query.Del(pair[0])
		}
	}
	page.RawQuery = query.Encode()
	return page.String()
}

// here returns the address that was asked for, without its notice.
func (s *Site) here(r *server.Request) string {
	asked := r.RequestURI // r.URL no longer tells %2F from a slash once the base path is cut off
	if rest, ok := strings.CutPrefix(asked, s.base+"/"); ok {
		asked = "/" + rest
	}
	return withQuery(ownPage(asked), noNotice...)
}

// seeOther sends the browser to one of our pages, which shows the notice done,
// if any. About has the notice's further parameters.
func (s *Site) seeOther(w http.ResponseWriter, to, done string, about ...string) error {
	w.Header().Set("Location", s.base+withQuery(ownPage(to), append(about, "done", done)...))
	w.WriteHeader(http.StatusSeeOther)
	return nil
}

// ownPage returns the page that address names, or the front page if it names
// anything else. A short link does not count, since it may lead anywhere.
func ownPage(address string) url.URL {
	address, place, _ := strings.Cut(address, "#")
	u, err := url.ParseRequestURI(address)
	if err != nil || u.Scheme != "" || u.Path != path.Clean(u.Path) && u.Path != "/-/" || u.Path != "/" && !strings.HasPrefix(u.EscapedPath(), "/-/") {
		return url.URL{Path: "/"}
	}
	return url.URL{Path: u.Path, RawPath: u.RawPath, RawQuery: u.Query().Encode(), Fragment: place}
}

// ownAddress returns address if it names one of our pages, or fallback if it is empty.
func ownAddress(address, fallback string) string {
	if address == "" {
		return fallback
	}
	return withQuery(ownPage(address))
}
