package apitest

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"example.com/urlshort/internal/app"
)

type linkPage struct {
	Items    []Link `json:"items"`
	Previous string `json:"previous"`
	Next     string `json:"next"`
}

// listCodes returns the codes on one page of the list, and its cursor.
func (s *Server) listCodes(query string) (codes []string, next string) {
	s.t.Helper()
	page := Decode[linkPage](s.Get("/api/v1/urls?"+query), http.StatusOK)
	for _, item := range page.Items {
		codes = append(codes, item.Code)
	}
	return codes, page.Next
}

// listed expects exactly these codes. A generated key can hold any short word, so
// a test that searches gives its links aliases, or puts punctuation in the word.
func (s *Suite) listed(srv *Server, query string, want ...string) {
	s.T().Helper()
	codes, next := srv.listCodes(query)
	s.Equal(want, codes, query)
	s.Empty(next, query)
}

// postAtOnce sends one create from n goroutines, and returns the answers.
func (s *Server) postAtOnce(n int, body string) []Response {
	answers := make([]Response, n)
	var wg sync.WaitGroup
	for i := range answers {
		wg.Go(func() { answers[i] = s.Post(body) })
	}
	wg.Wait()
	return answers
}

// TestListPages checks the order, the limit, and that a cursor keeps its place.
func (s *Suite) TestListPages() {
	srv := s.start()
	s.JSONEq(`{"items":[]}`, srv.Get("/api/v1/urls").Body)
	for i := range 53 {
		srv.Create(fmt.Sprintf(`{"longUrl":"https://example.com/","alias":"n%d"}`, i))
	}
	codes, next := srv.listCodes("")
	s.Len(codes, 50)
	s.listed(srv, "limit=3&cursor="+url.QueryEscape(next), "n2", "n1", "n0")

	codes, next = srv.listCodes("limit=2")
	s.Equal([]string{"n52", "n51"}, codes)
	srv.Create("https://example.com/later")
	srv.Do(http.MethodDelete, "/api/v1/urls/n51", "")
	srv.Do(http.MethodDelete, "/api/v1/urls/n50", "")
	srv.Do(http.MethodPatch, "/api/v1/urls/n48", `{"title":"An edit moves nothing"}`)
	codes, _ = srv.listCodes("limit=3&cursor=" + url.QueryEscape(next))
	s.Equal([]string{"n49", "n48", "n47"}, codes)

	for query, field := range map[string]string{"limit=0": "limit", "limit=1001": "limit", "cursor=%21%21": "cursor"} {
		s.Equal(field, srv.Get("/api/v1/urls?"+query).Refused(http.StatusBadRequest, "invalid_field").Field)
	}
}

// TestListFilters checks owners, search and tags, also after an edit.
func (s *Suite) TestListFilters() {
	keys := NewKeys(s.T())
	srv := s.start("-keys", keys.File)
	alice, bob, admin := srv.As(keys.Alice), srv.As(keys.Bob), srv.As(keys.Admin)
	alice.Create(`{"longUrl":"https://example.com/Report","alias":"a1","tags":["work","q3"]}`)
	bob.Create(`{"longUrl":"https://example.com/report","alias":"b1","tags":["work"]}`)
	alice.Create(`{"longUrl":"https://example.org/München","alias":"a2","title":"ÉTÉ report"}`)
	alice.Create(`{"longUrl":"https://example.org/","alias":"Reports"}`)

	s.listed(alice, "", "Reports", "a2", "a1")
	s.listed(bob, "", "b1")
	s.listed(admin, "", "Reports", "a2", "b1", "a1")
	s.listed(alice, "q=rEPORT", "Reports", "a2", "a1")
	s.listed(alice, "q="+url.QueryEscape("été"), "a2")
	s.listed(alice, "q="+url.QueryEscape("münchen"), "a2")
	s.listed(alice, "q=.com&limit=1", "a1")
	s.listed(bob, "q=.org")
	s.listed(alice, "tag=work", "a1")
	s.listed(admin, "tag=work", "b1", "a1")
	s.listed(admin, "tag=work&q=b1", "b1")
	s.listed(admin, "tag=wor")

	admin.Do(http.MethodPatch, "/api/v1/urls/a1", `{"tags":["q3"]}`)
	alice.Do(http.MethodPatch, "/api/v1/urls/a2", `{"tags":["work","q3"],"title":null}`)
	s.listed(alice, "tag=work", "a2")
	s.listed(alice, "tag=q3", "a2", "a1")
	s.listed(alice, "q="+url.QueryEscape("été"))
}

// TestReuse checks whose link is handed out again, and when.
func (s *Suite) TestReuse() {
	keys := NewKeys(s.T())
	srv := s.start("-keys", keys.File)
	alice := srv.As(keys.Alice)
	const body = `{"longUrl":"https://example.com/~a","reuse":true}`
	reused := func(body string) string { return Decode[Link](alice.Post(body), http.StatusOK).Code }

	alice.Create("https://example.com/~a") // made without reuse, so never handed out
	first := alice.Create(body)
	s.Equal(first.Code, reused(body))
	s.Equal(first.Code, reused(`{"longUrl":" HTTPS://Example.COM:443/%7ea","reuse":true}`))
	alice.Create(`{"longUrl":"https://example.com/~A","reuse":true}`)
	alice.Create("https://example.com/~a")
	srv.As(keys.Bob).Create(body)
	srv.As(keys.Admin).Create(body)
	alice.Post(`{"longUrl":"https://example.com/~a","reuse":true,"redirectStatus":303}`).Refused(http.StatusBadRequest, "invalid_field")

	alice.Do(http.MethodPatch, "/api/v1/urls/"+first.Code, `{"disabled":true}`)
	second := alice.Create(body)
	alice.Do(http.MethodDelete, "/api/v1/urls/"+second.Code, "")
	alice.Do(http.MethodPatch, "/api/v1/urls/"+first.Code, `{"disabled":false}`)
	s.Equal(first.Code, reused(body))

	alice.Do(http.MethodPatch, "/api/v1/urls/"+first.Code, `{"longUrl":"https://example.com/moved"}`)
	s.Equal(first.Code, reused(`{"longUrl":"https://example.com/moved","reuse":true}`))
	alice.Create(body)
}

// TestReuseWithAlias checks that whoever names an alias gets that one.
func (s *Suite) TestReuseWithAlias() {
	srv := s.start()
	const named = `{"longUrl":"https://example.com/a","reuse":true,"alias":"docs"}`
	srv.Create(`{"longUrl":"https://example.com/a","reuse":true}`)
	s.Equal("docs", srv.Create(named).Code)
	s.Equal("docs", Decode[Link](srv.Post(named), http.StatusOK).Code)
	srv.Post(`{"longUrl":"https://example.com/b","reuse":true,"alias":"docs"}`).Refused(http.StatusConflict, "alias_taken")
}

// TestReuseAtOnce checks that equal requests which race make one link.
func (s *Suite) TestReuseAtOnce() {
	srv := s.start()
	statuses := map[int]int{}
	for _, r := range srv.postAtOnce(50, `{"longUrl":"https://example.com/a","reuse":true}`) {
		statuses[r.Status]++
	}
	s.Equal(map[int]int{http.StatusCreated: 1, http.StatusOK: 49}, statuses)
	codes, _ := srv.listCodes("")
	s.Len(codes, 1)
}

// TestIdempotencyKey checks that a retry gets the first answer, whatever became of the link.
func (s *Suite) TestIdempotencyKey() {
	keys := NewKeys(s.T())
	srv := s.start("-keys", keys.File).With("Idempotency-Key", "k")
	alice := srv.As(keys.Alice)
	const body = `{"longUrl":" https://example.com/ü","tags":[" a","a"],"expiresAt":"2999-01-01T05:30:00.5+05:30"}`

	alice.Post("not a URL").Refused(http.StatusBadRequest, "invalid_url") // and so does not use up the key
	first := alice.Post(body)
	link := Decode[Link](first, http.StatusCreated)
	s.Empty(first.Header.Get("Idempotent-Replayed"))
	replayed := func() {
		s.T().Helper()
		again := alice.Post(body + "\n")
		s.Equal(http.StatusCreated, again.Status)
		s.Equal(first.Body, again.Body)
		s.Equal("true", again.Header.Get("Idempotent-Replayed"))
	}
	replayed()
	alice.Post("https://example.com/other").Refused(http.StatusUnprocessableEntity, "idempotency_mismatch")
	s.NotEqual(link.Code, srv.As(keys.Bob).Create(body).Code)

	srv.Get("/" + link.Code)
	alice.Do(http.MethodPatch, "/api/v1/urls/"+link.Code, `{"longUrl":"https://example.com/edited"}`)
	replayed()
	alice.Do(http.MethodDelete, "/api/v1/urls/"+link.Code, "")
	srv.Advance(24*time.Hour - time.Second)
	replayed()
	s.listed(alice, "")

	srv.Advance(2 * time.Second)
	s.NotEqual(link.Code, alice.Create(body).Code)
}

// TestIdempotencyKeyWithReuse checks that a 200 is replayed as a 200.
func (s *Suite) TestIdempotencyKeyWithReuse() {
	srv := s.start()
	link := srv.Create(`{"longUrl":"https://example.com/a","reuse":true,"title":"First"}`)
	const body = `{"longUrl":"https://EXAMPLE.com/a","reuse":true}`
	first := srv.With("Idempotency-Key", "k").Post(body)
	s.Equal(link, Decode[Link](first, http.StatusOK))
	srv.Do(http.MethodDelete, "/api/v1/urls/"+link.Code, "")
	again := srv.With("Idempotency-Key", "k").Post(body)
	s.Equal(link, Decode[Link](again, http.StatusOK))
	s.Equal("true", again.Header.Get("Idempotent-Replayed"))
}

// TestIdempotencyKeyAtOnce checks that 50 callers with one key make one link, and use up one creation.
func (s *Suite) TestIdempotencyKeyAtOnce() {
	keys := NewKeys(s.T())
	srv := s.start("-keys", keys.File, "-rate", "1").As(keys.Alice)
	answers := srv.With("Idempotency-Key", "k").postAtOnce(50, "https://example.com/a")
	replays := 0
	for _, r := range answers {
		s.Equal(http.StatusCreated, r.Status)
		s.Equal(answers[0].Body, r.Body)
		if r.Header.Get("Idempotent-Replayed") == "true" {
			replays++
		}
	}
	s.Equal(49, replays)
	s.listed(srv, "", Decode[Link](answers[0], http.StatusCreated).Code)
}

// TestIdempotencyKeyOfStrangers checks that callers without a key are told apart by address.
func (s *Suite) TestIdempotencyKeyOfStrangers() {
	srv := s.start("-public", "-trusted-proxy", "127.0.0.1/32").With("Idempotency-Key", "k")
	from := func(addr string) string {
		return srv.With("X-Forwarded-For", addr).Create("https://example.com/a").Code
	}
	first := from("192.0.2.1")
	s.Equal(first, from("192.0.2.1"))
	s.NotEqual(first, from("192.0.2.2"))
}

// TestSweep checks that an expired link can be revived until -keep-expired has passed, and then goes.
func (s *Suite) TestSweep() {
	srv := s.start("-keep-expired", "1h")
	body := fmt.Sprintf(`{"longUrl":"https://example.com/a","expiresAt":%q}`, srv.Now().Add(time.Minute).Format(time.RFC3339))
	revived, left := srv.Create(body), srv.Create(body)
	srv.Advance(time.Hour)
	s.Equal(http.StatusOK, srv.Do(http.MethodPatch, "/api/v1/urls/"+revived.Code, `{"expiresAt":null}`).Status)
	s.listed(srv, "", left.Code, revived.Code)

	srv.Advance(time.Minute)
	s.Eventually(func() bool { return srv.Get("/stats/"+left.Code).Status == http.StatusGone }, time.Minute, 20*time.Millisecond)
	s.listed(srv, "", revived.Code)
}

// TestSweepDoubtsAJump checks that a clock which leaps a year ahead deletes only what was due anyway.
func (s *Suite) TestSweepDoubtsAJump() {
	srv := Start(s.T(), func(ctx context.Context, args []string, getenv func(string) string, env app.Env) int {
		env.Steady = nil // so that Advance is a jump, and not time passing
		return s.Main(ctx, args, getenv, env)
	}, "-keep-expired", "1s")
	expiring := func(in time.Duration) string {
		return srv.Create(fmt.Sprintf(`{"longUrl":"https://example.com/a","expiresAt":%q}`, srv.Now().Add(in).Format(time.RFC3339))).Code
	}
	due, notDue := expiring(time.Second), expiring(time.Hour)
	srv.Advance(365 * 24 * time.Hour)
	s.Eventually(func() bool { return srv.Get("/stats/"+due).Status == http.StatusGone }, time.Minute, 20*time.Millisecond)
	s.listed(srv, "", notDue)
}
