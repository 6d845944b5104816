package apitest

import "net/http"

// TestDeletedAliasesCanBeForgotten frees one owner's deleted aliases, and then the rest.
func (s *Suite) TestDeletedAliasesCanBeForgotten() {
	keys := NewKeys(s.T())
	srv := s.start("-keys", keys.File)
	admin, alice, bob := srv.As(keys.Admin), srv.As(keys.Alice), srv.As(keys.Bob)
	body := func(alias string) string { return `{"longUrl":"https://example.com/","alias":"` + alias + `"}` }
	for alias, owner := range map[string]*Server{"Docs": alice, "Again": alice, "imported": alice, "blog": bob} {
		owner.Create(body(alias))
		owner.Do(http.MethodDelete, "/api/v1/urls/"+alias, "")
	}
	alice.Create(body("again"))
	admin.Do(http.MethodPost, "/api/v1/import", "code,longUrl\nimported,https://example.com/\n")
	key := alice.Create("https://example.com/").Code
	alice.Do(http.MethodDelete, "/api/v1/urls/"+key, "")
	s.Contains(admin.Get("/metrics").Body, "urlshort_deleted_links 2\n")

	alice.Do(http.MethodDelete, "/api/v1/deleted", "").Refused(http.StatusForbidden, "forbidden")
	for _, query := range []string{"ownr=alice", "owner=", "owner=alice&owner=bob"} {
		admin.Do(http.MethodDelete, "/api/v1/deleted?"+query, "").Refused(http.StatusBadRequest, "invalid_field")
	}
	srv.Get("/Docs").Refused(http.StatusGone, "gone")
	bob.Post(body("docs")).Refused(http.StatusConflict, "alias_taken")

	s.JSONEq(`{"forgotten":1}`, admin.Do(http.MethodDelete, "/api/v1/deleted?owner=alice", "").Body)
	srv.Get("/Docs").Refused(http.StatusNotFound, "not_found")
	srv.Get("/blog").Refused(http.StatusGone, "gone")
	bob.Create(body("docs"))

	s.JSONEq(`{"forgotten":1}`, admin.Do(http.MethodDelete, "/api/v1/deleted", "").Body)
	s.Contains(admin.Get("/metrics").Body, "urlshort_deleted_links 0\n")
	s.Equal(http.StatusFound, srv.Get("/again").Status)
	srv.Get("/"+key).Refused(http.StatusGone, "gone")
}
