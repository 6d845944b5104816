package release

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// SampleFlags are for each server that makes or checks a Sample, beside its key file.
var SampleFlags = []string{"-base-url", "https://sho.rt", "-trusted-proxy", "127.0.0.1/32", "-country-header", "Country"}

const (
	everyField = `{"longUrl":"https://example.com/all?a=b#c","alias":"Füll","title":"Tea, \"hot\"","tags":["a","b c"],"notBefore":"2020-01-01T00:00:00Z",
		"expiresAt":"2999-01-01T00:00:00Z","maxHits":50,"forwardQuery":true,"redirectStatus":307,"cacheSeconds":60}`
	reusable = `{"longUrl":"https://example.com/reused","reuse":true}`
	browser  = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
)

// creates are Alice's. Each is sent with its place as its Idempotency-Key.
var creates = []string{
	everyField, reusable, "https://example.com/plain", `{"longUrl":"https://example.com/off","disabled":true}`,
	`{"longUrl":"https://example.com/once","alias":"once","maxHits":1}`, `{"longUrl":"https://example.com/old","alias":"old"}`, "https://example.com/deleted",
}

// Keys are those of an admin and of the owner alice.
type Keys struct{ Admin, Alice string }

// A Sample is one of everything that the release stores, and what the release said of it.
type Sample struct {
	keys    Keys
	created []string          // the answers to creates
	answers map[string]string // by path
	deleted []string          // codes
}

// Fill puts a Sample into the released server at url.
func Fill(t *testing.T, url string, keys Keys) Sample {
	t.Helper()
	s, admin, alice := Sample{keys: keys, answers: map[string]string{}}, client{t, url, keys.Admin}, client{t, url, keys.Alice}
	for i, body := range creates {
		s.created = append(s.created, alice.expect(201, "POST /api/v1/urls", body, "Idempotency-Key", fmt.Sprint(i)))
	}
	plain := codeOf(t, s.created[2])
	alice.expect(200, "PATCH /api/v1/urls/"+plain, `{"title":"Edited"}`)
	admin.expect(200, "POST /api/v1/import?owner=bob", "code,longUrl,hits,createdAt\nmoved,https://example.com/moved,7,2019-05-06T07:08:09Z\n")
	s.deleted = []string{"old", codeOf(t, s.created[6])}
	for _, code := range s.deleted {
		alice.expect(204, "DELETE /api/v1/urls/"+code, "")
	}

	days := fmt.Sprintf("?from=%s&to=%s", time.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly), time.Now().UTC().AddDate(0, 0, 1).Format(time.DateOnly))
	paths := []string{"/api/v1/urls", "/api/v1/urls?tag=a", "/api/v1/urls?q=edited", "/api/v1/top", "/stats/füll"}
	for code, status := range map[string]int{"Füll": 307, plain: 302, "moved": 302} {
		for _, agent := range []string{browser, browser, "curl/8.5.0"} {
			client{t, url, ""}.expect(status, "GET /"+code, "", "User-Agent", agent, "Referer", "https://news.example/", "Country", "DE")
		}
		paths = append(paths, "/api/v1/urls/"+code+"/stats"+days)
		admin.await("/api/v1/urls/"+code+"/stats"+days, `"clicks":2,"bots":1`)
	}
	admin.expect(302, "GET /once", "")
	admin.await("/api/v1/urls/once/stats", `"bots":1`)
	admin.await("/api/v1/urls", `"moved"`)
	for _, path := range paths {
		s.answers[path] = admin.expect(200, "GET "+path, "")
	}
	require.Contains(t, s.answers[paths[len(paths)-1]], `"DE"`)
	return s
}

// CheckLinks holds the server at url to what an export carries: the links and their hits.
func (s Sample) CheckLinks(t *testing.T, url string) {
	t.Helper()
	byCode := func(list string) map[string]any {
		var page struct{ Items []map[string]any }
		require.NoError(t, json.Unmarshal([]byte(list), &page))
		links := map[string]any{}
		for _, link := range page.Items {
			links[fmt.Sprint(link["code"])] = link
		}
		return links
	}
	want, got := byCode(s.answers["/api/v1/urls"]), byCode(client{t, url, s.keys.Admin}.expect(200, "GET /api/v1/urls", ""))
	assert.Len(t, got, len(want))
	assert.Equal(t, want, trim(got, want))
}

// Check holds the server at url to the whole Sample. It adds a link and a hit.
func (s Sample) Check(t *testing.T, url string) {
	t.Helper()
	admin, alice := client{t, url, s.keys.Admin}, client{t, url, s.keys.Alice}
	for path, want := range s.answers {
		assertKeeps(t, want, admin.expect(200, "GET "+path, ""), path)
	}
	for i, body := range creates {
		answer, header := alice.do(201, "POST /api/v1/urls", body, "Idempotency-Key", fmt.Sprint(i))
		assertKeeps(t, s.created[i], answer, body)
		assert.Equal(t, "true", header.Get("Idempotent-Replayed"), body)
	}
	alice.expect(422, "POST /api/v1/urls", "https://example.com/other", "Idempotency-Key", "0")
	assert.Equal(t, codeOf(t, s.created[1]), codeOf(t, alice.expect(200, "POST /api/v1/urls", reusable)))
	for _, code := range append(s.deleted, "once") {
		alice.expect(410, "GET /"+code, "")
	}
	alice.expect(403, "GET /api/v1/urls/moved", "")
	_, header := alice.do(307, "GET /füll?d=e", "", "User-Agent", browser)
	assert.Equal(t, "https://example.com/all?a=b&d=e#c", header.Get("Location"))
	assert.NotContains(t, strings.Join(s.created, ""), codeOf(t, alice.expect(201, "POST /api/v1/urls", "https://example.com/new")))
}

func assertKeeps(t *testing.T, released, now, what string) {
	t.Helper()
	var want, got any
	require.NoError(t, json.Unmarshal([]byte(released), &want), what)
	require.NoError(t, json.Unmarshal([]byte(now), &got), what)
	assert.Equal(t, want, trim(got, want), what)
}

// trim drops from a JSON value the fields that like does not have.
func trim(value, like any) any {
	switch value := value.(type) {
	case map[string]any:
		like, _ := like.(map[string]any)
		for name := range value {
			if old, ok := like[name]; ok {
				trim(value[name], old)
			} else {
				delete(value, name)
			}
		}
	case []any:
		like, _ := like.([]any)
		for i := range min(len(value), len(like)) {
			trim(value[i], like[i])
		}
	}
	return value
}

func codeOf(t *testing.T, answer string) string {
	var link struct{ Code string }
	require.NoError(t, json.Unmarshal([]byte(answer), &link))
	return link.Code
}

type client struct {
	t        *testing.T
	url, key string
}

// do sends a request such as "GET /healthz", with header names and values in turn.
func (c client) do(status int, request, body string, header ...string) (string, http.Header) {
	c.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	require.NoError(c.t, err)
	if req.Close = true; c.key != "" {
		req.Header.Set("Authorization", "Bearer "+c.key)
	}
	for pair := range slices.Chunk(header, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	require.NoError(c.t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	require.NoError(c.t, err)
	require.Equal(c.t, status, resp.StatusCode, "%s %s\n%s", request, body, answer)
	return string(answer), resp.Header
}

func (c client) expect(status int, request, body string, header ...string) string {
	c.t.Helper()
	answer, _ := c.do(status, request, body, header...)
	return answer
}

func (c client) await(path, want string) {
	c.t.Helper()
	require.Eventually(c.t, func() bool { return strings.Contains(c.expect(200, "GET "+path, ""), want) }, time.Minute, 50*time.Millisecond, "%s in %s", want, path)
}
