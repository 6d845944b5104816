package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
)

// eightRules ask for every fact but the country, and none matches a request of the load.
const eightRules = `[{"if":{"system":["chromeos"]},"longUrl":"https://example.com/1"},
	{"if":{"system":["linux"],"language":["en"]},"longUrl":"https://example.com/2"},
	{"if":{"device":["tablet"]},"longUrl":"https://example.com/3"},
	{"if":{"language":["de","fr"]},"longUrl":"https://example.com/4"},
	{"if":{"language":["pt-BR"]},"longUrl":"https://example.com/5"},
	{"if":{"query":{"utm_source":"mail"}},"longUrl":"https://example.com/6"},
	{"if":{"until":"2001-01-01T00:00:00Z"},"longUrl":"https://example.com/7"},
	{"if":{"from":"2999-01-01T00:00:00Z"},"longUrl":"https://example.com/8"}]`

// features measures what rules and the click stream cost a redirect.
func (b *bench) features() error {
	s, err := b.startFilled()
	if err != nil {
		return err
	}
	ruled, err := b.startFilled() // a server of its own, since CPU time is counted by process
	if err != nil {
		return err
	}
	body := `{"url":"https://example.com/","alias":"rules123","rules":` + eightRules + "}"
	if status, answer, _ := ruled.do(http.MethodPost, "/api/v1/urls", strings.NewReader(body)); status != http.StatusCreated {
		return fmt.Errorf("the link with rules gave %d: %s", status, answer)
	}
	loads := []*load{{name: "One plain link", server: s, keys: []byte(s.key(0))}, {name: "One link with eight rules", server: ruled, keys: []byte("rules123")}}
	if err := b.compare(loads...); err != nil {
		return err
	}
	printTable(loads...)

	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer receiver.Close()
	streaming, err := b.startFilled("-click-stream", receiver.URL, "-webhook-secret", "whsec_"+strings.Repeat("A", 32))
	if err != nil {
		return err
	}
	loads = []*load{redirects("Default flags", s), redirects("With a signed `-click-stream`", streaming)}
	if err := b.compare(loads...); err != nil {
		return err
	}
	printTable(loads...)
	fmt.Printf("- Dropped from the stream: %s, and %s before it, of %s\n",
		streaming.metric("urlshort_events_dropped_total"), streaming.metric("urlshort_clicks_dropped_total"), streaming.metric("urlshort_redirects_total"))
	return nil
}
