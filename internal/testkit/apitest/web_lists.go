package apitest

import (
	"html"
	"net/http"
	"regexp"
	"strings"
)

// codesIn returns the stored codes of a list's rows.
func codesIn(page Response) (codes []string) {
	for _, box := range regexp.MustCompile(`class="pick" name="code" value="([^"]*)"`).FindAllStringSubmatch(page.Body, -1) {
		codes = append(codes, html.UnescapeString(box[1]))
	}
	return codes
}

// addressIn returns the address in the first attribute that rest follows.
func addressIn(page Response, rest string) string {
	return html.UnescapeString(regexp.MustCompile(`="([^"]*)" ` + rest).FindStringSubmatch(page.Body)[1])
}

// confirm asks for a bulk change, and sends its confirmation with what is typed there.
func (s *Server) confirm(asked []string, typed ...string) Response {
	s.t.Helper()
	return s.submit("/-/bulk", append(inputsOf(s.submit("/-/bulk", asked...)), typed...)...)
}

// TestPageFiltersAndSorts tries each control of the list.
func (s *Suite) TestPageFiltersAndSorts() {
	keys := NewKeys(s.T())
	srv := s.start("-keys", keys.File, "-base-url", "https://a.example", "-domain", "b.example")
	srv.As(keys.Alice).Create(`{"longUrl":"https://example.com/","alias":"tea","title":"Green leaves","tags":["spring"]}`)
	srv.As(keys.Bob).Create(`{"longUrl":"https://example.com/","alias":"shop/tea","domain":"b.example","disabled":true}`)
	srv.As(keys.Bob).Create(`{"longUrl":"https://example.com/a.example/tea","alias":"later"}`)
	srv.Get("/tea")
	admin := s.signedIn(srv, keys.Admin)
	const other = "b.example shop/tea"
	for query, want := range map[string][]string{
		"tag=spring": {"tea"}, "status=disabled": {other}, "domain=b.example": {other}, "domain=a.example&owner=bob": {"later"},
		"sort=hits": {"tea", "later", other}, "search=leaves+green": {"tea"}, "search=SPRING": {"tea"}, "search=a.example/tea": {"tea", "later"},
		"search=&tag=&status=&domain=&owner=&sort=": {"later", other, "tea"},
	} {
		s.Equal(want, codesIn(admin.Get("/-/links?"+query)), query)
	}
	for _, host := range []string{"a.example", "b.example"} {
		for query, short := range map[string]string{"tag=spring": "https://a.example/tea", "status=disabled": "https://b.example/shop/tea"} {
			there := admin.With("Host", host)
			page := there.Get(addressIn(there.Get("/-/links?"+query), `data-control="open"`))
			s.Contains(page.Body, `data-copy="`+short+`"`, host)
			edit := addressIn(page, `data-control="edit"`)
			saved := there.submit(edit, append(inputsOf(there.Get(edit)), "maxHits", "9")...)
			s.Contains(there.Get(saved.Header.Get("Location")).Body, "Saved your changes to "+strings.TrimPrefix(short, "https://"))
		}
	}
}

// TestPageChangesManyLinks goes through each action's confirmation.
func (s *Suite) TestPageChangesManyLinks() {
	srv := s.start()
	for _, alias := range []string{"a", "b"} {
		srv.Create(`{"longUrl":"https://example.com/","alias":"` + alias + `","tags":["old"]}`)
	}
	untouched := srv.Create(`{"longUrl":"https://example.com/","alias":"c"}`)
	browser := srv.browser()
	all := func(action, tag string) []string {
		return []string{"action", action, "all", "on", "tag", tag, "next", "/-/links?tag=" + tag}
	}
	s.Contains(browser.submit("/-/bulk", all("disable", "old")...).Body, "Disable 2 links?")
	s.Contains(browser.Get("/-/bulk?action=disable&all=on&confirmed=3").Body, "Disable 3 links?")
	s.False(srv.view("a").Disabled, "neither asking nor an address changes anything")

	done := browser.confirm(all("disable", "old")).Header.Get("Location")
	s.Regexp(`^/-/links\?change=\w+&done=disabled&links=2&tag=old$`, done)
	s.Contains(browser.Get(done).Body, "Disabled 2 links.")
	browser.confirm([]string{"action", "enable", "code", "b"})
	browser.confirm(all("tag", "old"), "addTags", "x, y")
	browser.confirm(all("untag", "x"))
	browser.confirm(all("rename", "old"), "name", "new")
	browser.confirm(all("expire", "new"), "expiresAt", "2999-01-01T09:00", "tz", "Asia/Tokyo")
	browser.confirm([]string{"action", "expire", "code", "b"}, "never", "true")
	browser.confirm(all("owner", "new"), "newOwner", "sales")
	a, b := srv.view("a"), srv.view("b")
	s.Equal([]any{true, false, "2999-01-01 00:00:00 +0000 UTC", true}, []any{a.Disabled, b.Disabled, a.ExpiresAt.String(), b.ExpiresAt.IsZero()})
	s.ElementsMatch([]string{"new", "y"}, a.Tags)
	s.Equal("sales", b.Owner)
	s.Regexp(`(?s)<bdi>new</bdi>.*<b>2</b> links`, browser.Get("/-/tags").Body)

	s.Regexp(`id="expiresAt-error"[^<]*in the past`, browser.confirm(all("expire", "new"), "expiresAt", "2001-01-01T00:00").Body)
	s.Regexp(`id="name-error"[^<]*too long`, browser.confirm(all("rename", "new"), "name", strings.Repeat("x", 65)).Body)
	s.Contains(browser.confirm(all("tag", "new"), "addTags", "a,b,c,d,e,f,g,h,i,j,k,l,m,n,o").Body, "2 links could not be changed")
	s.Equal(2, strings.Count(browser.submit("/-/bulk/download?format=jsonl", all("export", "new")...).Body, "\n"))
	s.Contains(browser.submit("/-/bulk/download?format=qr", "code", "b").Body, "b.svg")

	asked := inputsOf(browser.submit("/-/bulk", all("delete", "new")...))
	srv.Create(`{"longUrl":"https://example.com/","alias":"d","tags":["new"]}`)
	again := browser.submit("/-/bulk", asked...)
	s.Equal(http.StatusConflict, again.Status, "the count that was confirmed is no longer true")
	s.Contains(again.Body, "Delete 3 links?")
	s.Equal(http.StatusSeeOther, browser.submit("/-/bulk", inputsOf(again)...).Status)
	s.Equal([]string{"c"}, codesIn(browser.Get("/-/links")))
	s.Equal(untouched, srv.view("c"))
}

// TestPageChangesOnlyOnesOwn names another owner's link in each way that the forms allow.
func (s *Suite) TestPageChangesOnlyOnesOwn() {
	keys := NewKeys(s.T())
	srv := s.start("-keys", keys.File)
	hers := srv.As(keys.Alice).Create(`{"longUrl":"https://example.com/secret","alias":"hers","tags":["secret"]}`)
	srv.As(keys.Bob).Create(`{"longUrl":"https://example.com/","alias":"his"}`)
	bob := s.signedIn(srv, keys.Bob)
	for _, chosen := range [][]string{{"code", "hers"}, {"all", "on", "owner", "alice"}} {
		for _, path := range []string{"/-/bulk", "/-/bulk/download?format=csv"} {
			s.Equal(http.StatusForbidden, bob.submit(path, append(chosen, "action", "delete", "confirmed", "1")...).Status)
		}
	}
	s.NotContains(bob.Get("/-/tags").Body+bob.Get("/-/tags.json").Body, "secret")
	s.Equal(http.StatusForbidden, bob.confirm([]string{"action", "owner", "code", "his"}, "newOwner", "alice").Status)
	s.Equal(http.StatusSeeOther, bob.confirm([]string{"action", "delete", "all", "on"}).Status)
	s.Equal(hers, srv.As(keys.Alice).view("hers"))
}

// TestPageExportsForExcel checks that its CSV alone has a byte-order mark, and that an import takes that back.
func (s *Suite) TestPageExportsForExcel() {
	srv := s.start()
	srv.Create(`{"longUrl":"https://example.com/","alias":"çay"}`)
	browser, plain := srv.browser(), srv.Get("/api/v1/export").Body
	s.Regexp(`^code,`, plain)
	s.Equal("\uFEFF"+plain, browser.Get("/-/export?format=csv").Body)
	s.Equal("\uFEFF"+plain, browser.submit("/-/bulk/download?format=csv", "all", "on").Body)
	s.Regexp(`^\{`, browser.Get("/-/export?format=jsonl").Body)
	s.Equal(1, s.start().importFile("", "\uFEFF"+plain).Imported)
}

// TestTheTrashIsInNoExport asks for it, since an import would bring its links to life.
func (s *Suite) TestTheTrashIsInNoExport() {
	s.start().Get("/api/v1/export?status=deleted").Refused(http.StatusBadRequest, "invalid_field")
}
