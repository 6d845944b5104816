package apitest

import "net/http"

// TestThePageOffersDomainsAndNames makes a link on the other domain, and gives it a name.
func (s *Suite) TestThePageOffersDomainsAndNames() {
	srv, keys := s.startBrands("-root-url", "https://example.com/", "-schemes", "tel")
	signIn := srv.browser().Get("/-/?url=example.com")
	s.Contains(signIn.Body, "Sign in")
	s.NotContains(signIn.Body, "starts")
	s.Equal("/-/?url=example.com", srv.submit("/-/signin", append(inputsOf(signIn), "key", keys.Alice)...).Header.Get("Location"))

	page, b := s.signedIn(srv, keys.Alice), srv.With("Host", "b.example")
	s.Contains(page.With("Host", "b.example").Get("/-/").Body, "<option selected>b.example</option>")
	made := page.submit("/", "longUrl", "example.com/tea", "domain", "b.example", "customAlias", "shop/tea", "forwardPath", "on")
	s.Contains(page.Get(made.Header.Get("Location")).Body, `data-copy="https://b.example/shop/tea"`)
	page.submit("/", "longUrl", "tel:112", "domain", "a.example", "customAlias", "help")
	s.Equal("tel:112", srv.leadsTo("/help"))
	s.NotContains(page.Get("/-/links/help").Body, "ZgotmplZ")

	const on = "?domain=b.example"
	refused := page.submit("/-/links/shop%2Ftea/names"+on, "customAlias", "shop/TEA")
	s.Equal(http.StatusConflict, refused.Status)
	s.Contains(refused.Body, `value="shop/TEA"`)
	added := page.submit("/-/links/shop%2Ftea/names"+on, "customAlias", "tea")
	s.Contains(page.Get(added.Header.Get("Location")).Body, `href="/-/links/tea?domain=b.example"`)
	s.Equal([]any{"https://example.com/tea/green", 404}, []any{b.leadsTo("/tea/green"), srv.leadsTo("/tea")})
	s.Contains(page.Get("/-/links/shop%2Ftea/delete"+on).Body, "1 further name")
	s.NotContains(page.Get("/-/links/tea"+on).Body, "Add a name")

	edit := page.Get("/-/links/tea/edit" + on)
	s.NotContains(edit.Body, `name="longUrl"`)
	s.Equal(http.StatusSeeOther, page.submit("/-/links/tea/edit"+on, append(inputsOf(edit), "title", "Tea")...).Status)
	s.Equal("Tea", b.As(keys.Alice).viewOf("tea").Title)

	page.With("Host", "b.example").submit("/-/links/help/names?domain=a.example", "customAlias", "sos")
	s.Equal("tel:112", srv.leadsTo("/sos"))
}
