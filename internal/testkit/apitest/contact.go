package apitest

import "net/http"

// TestWhatPeopleTypeFirstWorks covers the guesses that come before the manual.
func (s *Suite) TestWhatPeopleTypeFirstWorks() {
	srv := s.start()
	for body, want := range map[string]string{
		`{"url":"https://example.com/a"}`:                                   "https://example.com/a",
		`{"url":"https://example.com/a","longUrl":"https://example.com/a"}`: "https://example.com/a",
		"url=https://example.com/a+b%2F":                                    "https://example.com/a+b%2F",
		"url=https://example.com/a?b=c":                                     "https://example.com/a?b=c",
		"longUrl=https%3A%2F%2Fexample.com%2F%3Fa%3D1%26b&title=x":          "https://example.com/?a=1&b",
	} {
		s.Equal(want, srv.Create(body).LongURL, body)
	}
	form := srv.Create("url=https://example.com/a&alias=f&title=a+b%21&tags=x,y&tags=z&maxHits=3&forwardQuery=true")
	s.Equal([]any{"f", "a b!", []string{"x", "y", "z"}, uint64(3), true}, []any{form.Code, form.Title, form.Tags, form.MaxHits, form.ForwardQuery})

	const part = "--b\r\nContent-Disposition: form-data; name=\"url\"\r\n\r\nhttps://example.com/?a&b+\r\n--b--\r\n"
	multipart := srv.With("Content-Type", "multipart/form-data; boundary=b")
	s.Equal("https://example.com/?a&b+", multipart.Create(part).LongURL)
	multipart.Post(part[:len(part)-9]).Refused(http.StatusBadRequest, "invalid_body")

	s.Contains(srv.Post("url=https://example.com/?a=1&title=2").Refused(http.StatusBadRequest, "invalid_body").Detail, "--data-urlencode")
	srv.Post(`{"url":"https://example.com/a","longUrl":"https://example.com/b"}`).Refused(http.StatusBadRequest, "invalid_field")
	srv.Post("url=https://example.com/a&colour=red").Refused(http.StatusBadRequest, "invalid_field")

	for _, srv := range []*Server{srv, s.start("-keys", NewKeys(s.T()).File)} {
		for _, path := range []string{"/", "/shorten", "/api/shorten", "/api/v1/links"} {
			for _, body := range []string{`{"url":"https://example.com/%"}`, "url=https://example.com/"} {
				answer := srv.Do(http.MethodPost, path, body)
				s.Contains(answer.Body, "POST /api/v1/urls", path)
				s.Equal("application/problem+json", answer.Header.Get("Content-Type"))
			}
		}
	}
}
