package apitest

import (
	"html"
	"net/http"
	"regexp"
	"strings"
)

// then returns the page that a form has led to.
func (s *Suite) then(browser *Server, answer Response) Response {
	s.T().Helper()
	s.Require().Equal(http.StatusSeeOther, answer.Status, answer.Body)
	address, _, _ := strings.Cut(answer.Header.Get("Location"), "#")
	return browser.Get(address)
}

// undosIn returns the addresses of a page's Undo buttons. That of its notice is the last.
func undosIn(page Response) (addresses []string) {
	for _, form := range regexp.MustCompile(`action="(/-/changes/\w+/undo[^"]*)"`).FindAllStringSubmatch(page.Body, -1) {
		addresses = append(addresses, html.UnescapeString(form[1]))
	}
	return addresses
}

// TestPageOffersUndoInEveryNotice presses each button twice, and then its Undo twice.
func (s *Suite) TestPageOffersUndoInEveryNotice() {
	srv := s.start()
	srv.Create(`{"longUrl":"https://example.com/","alias":"x"}`)
	browser, before := srv.browser(), srv.view("x")
	twice := func(path string, form ...string) Response {
		browser.submit(path, append(form, "next", listPage)...)
		return browser.submit(path, append(form, "next", listPage)...)
	}
	for says, do := range map[string]func() Response{
		"Saved": func() Response {
			page := browser.Get("/-/links/x/edit?next=" + listPage)
			return twice(addressIn(page, `autocomplete="off" data-watch`), append(inputsOf(page), "longUrl", "example.com/new")...)
		},
		"Disabled":        func() Response { return twice("/-/links/x/switch", "to", "disabled") },
		"Took down":       func() Response { return twice("/-/links/x/takedown") },
		"in the trash":    func() Response { return twice("/-/links/x/delete") },
		"Deleted 1 link.": func() Response { return browser.confirm([]string{"action", "delete", "all", "on"}) },
		"tags of 1 link.": func() Response { return browser.confirm([]string{"action", "tag", "code", "x"}, "addTags", "a") },
	} {
		page := s.then(browser, do())
		s.Contains(page.Body, says)
		s.Require().Len(undosIn(page), 1, says)
		for _, notice := range []string{"Undid the change to 1 link.", "Nothing was changed"} {
			after := s.then(browser, browser.submit(undosIn(page)[0], "next", listPage))
			s.Contains(after.Body, notice, says)
			s.Empty(undosIn(after), says)
			s.Equal(before, srv.view("x"), says)
		}
	}
	page := browser.Get("/-/links/x/edit?next=" + listPage)
	untouched := s.then(browser, browser.submit(addressIn(page, `autocomplete="off" data-watch`), inputsOf(page)...))
	s.Contains(untouched.Body, "Nothing was changed")
	s.Empty(undosIn(untouched))
}

const listPage = "/-/links"

// TestPageTellsALinksHistory undoes a bulk change for one link, and then for all.
func (s *Suite) TestPageTellsALinksHistory() {
	keys := NewKeys(s.T())
	srv := s.start("-keys", keys.File)
	alice, browser := srv.As(keys.Alice), s.signedIn(srv, keys.Alice)
	alice.Create(`{"longUrl":"https://example.com/a","alias":"x"}`)
	alice.Create(`{"longUrl":"https://example.com/a","alias":"y"}`)
	moved := srv.As(keys.Admin).Patch("x", `{"longUrl":"https://example.com/b","password":"sesame","title":"<x-y>","expiresAt":"2999-01-01T09:00:00Z",
		"rules":[{"if":{"system":["ios"]},"longUrl":"https://example.com/i"}]}`).Header.Get("Change-Id")
	browser.confirm([]string{"action", "disable", "all", "on"})

	page := browser.Get("/-/links/x")
	words := regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page.Body, "")
	for _, says := range []string{
		"Edited by root", "Edited by alice", "Destination: from https://example.com/a to https://example.com/b", "Password: from none to a password",
		"Expiry: from none to 1 Jan 2999, 09:00", "Disabled: from off to on", "Rules: from none to Visitors on iOS: https://example.com/i", "to &lt;x-y&gt;",
	} {
		s.Contains(words, says)
	}
	s.NotRegexp("sesame|pbkdf2", page.Body)
	s.Require().Len(undosIn(page), 2)
	s.Contains(page.Body, `name="code" value="x"`)
	s.Contains(s.then(browser, browser.submit(undosIn(page)[0], "code", "x", "next", "/-/links/x")).Body, ">Undone<")
	s.Equal([]bool{false, true}, []bool{alice.view("x").Disabled, alice.view("y").Disabled})

	changes := browser.Get("/-/changes")
	s.Regexp(`(?s)Undid a change to 1 link.*in bulk, 2 links.*Edited 1 link.*root`, changes.Body)
	browser.submit(undosIn(changes)[1])
	s.False(alice.view("y").Disabled)
	s.Contains(s.signedIn(srv, keys.Bob).Get("/-/changes").Body, "No changes yet")

	alice.Patch("x", `{"longUrl":"https://example.com/c"}`)
	s.Contains(browser.submit("/-/changes/"+moved+"/undo").Body, "1 link could not be changed")
}

// TestPageHasATrash restores and deletes for good, singly and in bulk.
func (s *Suite) TestPageHasATrash() {
	srv := s.start()
	browser := srv.browser()
	for _, code := range []string{"a", "b", "c", "d", "live"} {
		srv.Create(`{"longUrl":"https://example.com/","alias":"` + code + `"}`)
	}
	s.NotContains(browser.Get(listPage).Body, `href="/-/links/a/delete`, "no page asks first")
	for _, code := range []string{"a", "b", "c", "d"} {
		browser.submit("/-/links/" + code + "/delete")
	}
	trash := func() []string { return codesIn(browser.Get("/-/links?status=deleted")) }
	s.ElementsMatch([]string{"a", "b", "c", "d"}, trash())
	s.Contains(s.then(browser, browser.Get("/-/links/a/edit")).Body, "It is in the trash until")

	asked := inputsOf(browser.Get("/-/links/a/delete"))
	s.Contains(s.then(browser, browser.submit("/-/links/a/restore", "next", listPage)).Body, "Restored ")
	s.Contains(browser.submit("/-/links/a/delete", asked...).Body, "no longer in the trash")
	s.Equal(http.StatusFound, srv.Get("/a").Status, "it was restored after the page had asked")
	purged := s.then(browser, browser.submit("/-/links/b/delete", asked...))
	s.Contains(purged.Body, "/b for good.")
	s.Empty(undosIn(purged))

	browser.confirm([]string{"action", "restore", "code", "c"})
	s.Equal([]string{"d"}, trash())
	s.Equal(http.StatusBadRequest, browser.submit("/-/bulk", "action", "purge", "all", "on").Status)
	s.Contains(browser.submit("/-/bulk", "action", "purge", "code", "live").Body, "No links are selected")
	s.Contains(s.then(browser, browser.confirm([]string{"action", "purge", "all", "on", "status", "deleted"})).Body, "Deleted 1 link for good.")
	s.Empty(trash())
	s.ElementsMatch([]string{"a", "c", "live"}, codesIn(browser.Get(listPage)))

	without := s.start("-keep-deleted", "0")
	without.Create(`{"longUrl":"https://example.com/","alias":"a"}`)
	s.Contains(without.browser().Get(listPage).Body, `href="/-/links/a/delete`)
	s.Contains(without.browser().Get("/-/links/a/delete").Body, "cannot be undone")
	s.Empty(undosIn(s.then(without.browser(), without.browser().submit("/-/links/a/delete"))))
	s.Empty(undosIn(without.browser().Get("/-/changes")))
}

// TestPageAsksBeforeAnUndoDeletesForGood undoes an edit, and then an import, on a server without a trash.
func (s *Suite) TestPageAsksBeforeAnUndoDeletesForGood() {
	srv := s.start("-keep-deleted", "0")
	srv.importFile("", "code,url\na,https://example.com/\nb,https://example.com/\n")
	srv.Patch("a", `{"title":"New"}`)
	browser := srv.browser()
	undos := undosIn(browser.Get("/-/changes"))
	s.Contains(s.then(browser, browser.submit(undos[0])).Body, "Undid the change to 1 link.")

	asked := browser.submit(undos[1], "next", listPage)
	s.Contains(asked.Body, "Delete 2 links for good?")
	s.Equal(http.StatusFound, srv.Get("/b").Status)
	for _, notice := range []string{"Undid the change to 2 links.", "Nothing was changed"} {
		s.Contains(s.then(browser, browser.submit(undosIn(asked)[0], inputsOf(asked)...)).Body, notice)
	}
	s.Equal(http.StatusGone, srv.Get("/b").Status)
}

// TestPageOffersToRestoreAnAlias types one from the trash into both forms that take an alias.
func (s *Suite) TestPageOffersToRestoreAnAlias() {
	keys := NewKeys(s.T())
	srv := s.start("-keys", keys.File)
	alice := s.signedIn(srv, keys.Alice)
	alice.submit("/", "longUrl", "example.com/old", "customAlias", "tea")
	alice.submit("/", "longUrl", "example.com/", "customAlias", "other")
	alice.submit("/-/links/tea/delete")
	typed := []string{"longUrl", "example.com/new", "customAlias", "Tea"}
	for _, path := range []string{"/", "/-/links/other/names"} {
		page := alice.submit(path, typed...)
		s.Equal(http.StatusConflict, page.Status)
		s.Contains(page.Body, `formaction="/-/links/tea/restore"`)
	}
	s.NotRegexp("example.com/old|in your trash", s.signedIn(srv, keys.Bob).submit("/", typed...).Body)
	alice.submit("/", append(typed, "retake", "Tea")...)
	s.Equal("https://example.com/new", srv.leadsTo("/tea"))
}

// TestAStaleFormLosesNobodysWork has a colleague edit while the form is open.
func (s *Suite) TestAStaleFormLosesNobodysWork() {
	srv := s.start()
	srv.Create(`{"longUrl":"https://example.com/","alias":"x","title":"Old","tags":["kept","mine-out","theirs-out"]}`)
	browser := srv.browser()
	typed := append(inputsOf(browser.Get("/-/links/x/edit")), "tags", "kept, theirs-out, mine-in", "title", "Mine")
	srv.Patch("x", `{"title":"Theirs","maxHits":5,"tags":["kept","mine-out","theirs-in"]}`)

	asked := browser.submit("/-/links/x/edit", typed...)
	s.Equal(http.StatusConflict, asked.Status)
	s.Regexp(`id="title-error"[^<]*Theirs`, asked.Body)
	s.Equal("Theirs", srv.view("x").Title)
	s.Equal(http.StatusSeeOther, browser.submit("/-/links/x/edit", inputsOf(asked)...).Status)
	saved := srv.view("x")
	s.Equal([]any{"Mine", uint64(5)}, []any{saved.Title, saved.MaxHits})
	s.ElementsMatch([]string{"kept", "mine-in", "theirs-in"}, saved.Tags)

	browser.submit("/-/links/x/delete")
	s.Contains(inputsOf(browser.submit("/-/links/x/edit", append(typed, "title", "Too late")...)), "Too late")
}

// TestAStaleFormAsksAboutANewPassword replaces and removes one that a colleague has set, and presses Save twice.
func (s *Suite) TestAStaleFormAsksAboutANewPassword() {
	srv := s.start()
	srv.Create(`{"longUrl":"https://example.com/","alias":"x","password":"old"}`)
	browser := srv.browser().With("Content-Type", "application/x-www-form-urlencoded")
	opened := inputsOf(browser.Get("/-/links/x/edit"))
	srv.Patch("x", `{"password":"theirs"}`)

	s.Equal(http.StatusConflict, browser.submit("/-/links/x/edit", append(opened, "removePassword", "on")...).Status)
	asked := browser.submit("/-/links/x/edit", append(opened, "password", "mine")...)
	s.Regexp(`id="password-error"[^<]*Meanwhile`, asked.Body)
	s.Equal(http.StatusSeeOther, browser.submit("/x", "password", "theirs").Status)
	for range 2 {
		s.Contains(s.then(browser, browser.submit("/-/links/x/edit", append(inputsOf(asked), "password", "mine")...)).Body, "Saved")
	}
	s.Equal(http.StatusSeeOther, browser.submit("/x", "password", "mine").Status)
}

// TestAStaleFormAsksAboutANewSplit changes a destination that a colleague's split has put out of use.
func (s *Suite) TestAStaleFormAsksAboutANewSplit() {
	srv := s.start()
	srv.Create(`{"longUrl":"https://example.com/","alias":"x"}`)
	browser := srv.browser()
	typed := append(inputsOf(browser.Get("/-/links/x/edit")), "longUrl", "example.com/mine")
	srv.Patch("x", `{"split":[{"longUrl":"https://example.com/a","weight":1},{"longUrl":"https://example.com/b","weight":1}]}`)

	asked := browser.submit("/-/links/x/edit", typed...)
	s.Regexp(`id="split-error"[^<]*example.com/b`, asked.Body)
	browser.submit("/-/links/x/edit", inputsOf(asked)...)
	s.Equal("https://example.com/mine", srv.leadsTo("/x"))
}

// TestPageDoesWhatItAskedAndSaysWhatItDid swaps a link under a confirmation, and counts only changes.
func (s *Suite) TestPageDoesWhatItAskedAndSaysWhatItDid() {
	srv := s.start()
	srv.Create(`{"longUrl":"https://example.com/","alias":"a","tags":["q4"]}`)
	srv.Create(`{"longUrl":"https://example.com/","alias":"b"}`)
	browser, all := srv.browser(), []string{"action", "tag", "all", "on"}
	s.Contains(s.then(browser, browser.confirm(all, "removeTags", "Q4")).Body, "Nothing was changed")

	asked := inputsOf(browser.submit("/-/bulk", "action", "delete", "all", "on", "tag", "q4"))
	s.Contains(s.then(browser, browser.confirm(all, "removeTags", "q4")).Body, "Changed the tags of 1 link.")
	srv.Patch("b", `{"tags":["q4"]}`)
	s.Equal(http.StatusConflict, browser.submit("/-/bulk", asked...).Status)
	s.Equal(http.StatusFound, srv.Get("/b").Status)
}

// TestNoPageIsADeadEnd checks that a refusal has the menu, and leads back.
func (s *Suite) TestNoPageIsADeadEnd() {
	keys := NewKeys(s.T())
	srv := s.start("-keys", keys.File, "-keep-deleted", "0")
	alice := s.signedIn(srv, keys.Alice)
	alice.submit("/", "longUrl", "example.com", "customAlias", "x")
	viewer := s.signedIn(srv, srv.As(keys.Admin).AddKey(`{"owner":"alice","role":"viewer"}`).Secret)
	s.Equal("/-/links/x", viewer.Get("/-/links/x/edit").Header.Get("Location"))

	long := alice.Get("/-/links?search=" + strings.Repeat("a+", 33))
	s.Contains(long.Body, "at most 32 words")
	s.Contains(long.Body, `value="a a a`)
	asked := alice.submit("/-/bulk", "action", "qr", "all", "on", "next", "/-/tags")
	download := html.UnescapeString(regexp.MustCompile(`formaction="([^"]*)"`).FindStringSubmatch(asked.Body)[1])
	srv.As(keys.Admin).Do(http.MethodPost, "/api/v1/import", "longUrl\n"+strings.Repeat("https://example.com/\n", 10_000))
	tooMany := s.signedIn(srv, keys.Admin).submit(download, "all", "on")
	s.Contains(tooMany.Body, "Choose fewer links")
	alice.submit("/-/links/x/delete")
	for _, page := range []Response{
		alice.Get("/-/links/x?next=/-/tags"), alice.Get("/-/links/x/delete?next=/-/tags"),
		viewer.submit("/-/bulk?next=/-/tags"), tooMany,
	} {
		s.GreaterOrEqual(page.Status, http.StatusBadRequest)
		s.Contains(page.Body, `<nav aria-label="Pages">`)
		s.Contains(page.Body, `href="/-/tags">Go back`)
	}
}
