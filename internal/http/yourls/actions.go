package yourls

import (
	"cmp"
	"hash/maphash"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/urlshort/internal/features/names"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
	"example.com/urlshort/validate"
)

const (
	// maxTitle is the service's limit. Browser extensions send a page's title
	// unasked, so a longer one is cut, and one in another encoding mended,
	// rather than refused.
	maxTitle = 256
	// The links that stats ranks are held in memory, start + limit of them.
	defaultLimit, maxLimit, maxStart = 10, 1000, 10_000
	// describedBytes is what a link takes in the answer, beside its texts.
	describedBytes = 1100

	noSimpleStats = "Need either XML or JSON format for stats"
)

func shorten(r *server.Request, params url.Values) (answer, error) {
	title := strings.ToValidUTF8(strings.TrimSpace(params.Get("title")), "\uFFFD")
	if runes := []rune(title); len(runes) > maxTitle {
		title = string(runes[:maxTitle-1]) + "…"
	}
	keyword := strings.TrimSpace(params.Get("keyword"))
	created, err := r.Create(links.Link{
		Settings: shortener.Settings{URL: params.Get("url"), Title: title}, Code: store.Join("", keyword), Reusable: keyword == "",
	}, "")
	if shortener.ReasonOf(err) == shortener.AliasTaken { // in YOURLS's words, which clients match
		err = shortener.Errorf(shortener.AliasTaken, "keyword", "Short URL %s already exists in database or is reserved", keyword)
	}
	if err != nil {
		return answer{}, err
	}
	link, short := created.Link, r.ShortURL(created.Link.Code)
	message := link.URL + " added to database"
	if created.Reused {
		message = link.URL + " already exists in database"
	}
	return answer{http.StatusOK, short, members{
		{"url", members{{"keyword", text(link.Key())}, {"url", text(link.URL)}, {"title", text(link.Title)}, {"date", date(link)}, {"ip", text("")}}},
		{"status", text("success")}, {"code", text("")}, {"message", text(message)}, {"title", text(link.Title)},
		{"shorturl", text(short)}, {"errorCode", text("")}, {"statusCode", number(http.StatusOK)},
	}}, nil
}

func date(link shortener.Link) text { return text(link.CreatedAt.UTC().Format(time.DateTime)) }

func expand(r *server.Request, params url.Values) (answer, error) {
	link, err := find(r, params.Get("shorturl"))
	if err != nil {
		return answer{}, err
	}
	target := r.View(link).URL
	return success(target, members{
		{"keyword", text(link.Key())}, {"shorturl", text(r.ShortURL(link.Code))}, {"longurl", text(target)}, {"title", text(link.Title)},
	}...), nil
}

func linkStats(r *server.Request, params url.Values) (answer, error) {
	link, err := find(r, params.Get("shorturl"))
	if err != nil {
		return answer{}, err
	}
	return success(noSimpleStats, member{"link", describe(r, link)}), nil
}

// find returns the caller's link, given its code or its short URL. Another
// owner's link is not found, like one that does not exist.
func find(r *server.Request, short string) (shortener.Link, error) {
	short = strings.TrimSpace(short)
	code := store.Join(r.Domain(), short)
	if target, err := validate.Target(short, server.MaxBody); err == nil && r.Links.Core.Self.Owns(target, r.Caller.Host) {
		code, _ = r.CodeAt(target)
		if domain, key := store.Split(code); !slices.Contains(r.Hosts(), domain) { // such as localhost
			code = store.Join("", key)
		}
	}
	link, err := r.OwnLink(code)
	switch shortener.ReasonOf(err) {
	case shortener.NotFound, shortener.Gone, shortener.Forbidden:
		return link, shortener.Errorf(shortener.NotFound, "shorturl", "Error: short URL not found")
	}
	return link, err
}

// describe has an empty ip, because no address is kept.
func describe(r *server.Request, link shortener.Link) members {
	return members{
		{"shorturl", text(r.ShortURL(link.Code))}, {"url", text(r.View(link).URL)}, {"title", text(link.Title)},
		{"timestamp", date(link)}, {"ip", text("")}, {"clicks", number(link.Hits)},
	}
}

func totals(r *server.Request) (answer, error) {
	totals, err := walk(r, func(shortener.Link) error { return nil })
	return success(noSimpleStats, member{"db-stats", totals}), err
}

func stats(r *server.Request, params url.Values) (answer, error) {
	limit, err := intParam(params, "limit", defaultLimit)
	if err != nil {
		return answer{}, err
	}
	start, err := intParam(params, "start", 0)
	if err != nil {
		return answer{}, err
	}
	if start > maxStart {
		return answer{}, shortener.Errorf(shortener.InvalidField, "start", "start may be at most %d. For all links, use /api/v1/export.", maxStart)
	}
	best := links.Ranking{Size: start + min(limit, maxLimit), Order: orderOf(params.Get("filter")), Reserve: r.Reserve}
	totals, err := walk(r, best.Add)
	if err != nil {
		return answer{}, err
	}
	ranked := best.First()
	ranked = ranked[min(start, len(ranked)):]
	if err := r.Reserve(int64(len(ranked)) * describedBytes); err != nil {
		return answer{}, err
	}

	var links, result members
	for i, link := range ranked {
		links = append(links, member{"link_" + strconv.Itoa(i+1), describe(r, link)})
	}
	if links != nil {
		result = members{{"links", links}}
	}
	return success(noSimpleStats, append(result, member{"stats", totals})...), nil
}

func intParam(params url.Values, name string, fallback int) (int, error) {
	n, err := strconv.Atoi(cmp.Or(params.Get(name), strconv.Itoa(fallback)))
	if err != nil || n < 0 {
		return 0, shortener.Errorf(shortener.InvalidField, name, "%s must be a whole number.", name)
	}
	return n, nil
}

// walk visits the caller's links on the request's domain, the last added first, and returns their totals.
func walk(r *server.Request, visit func(shortener.Link) error) (members, error) {
	var total, hits uint64
	for link, err := range r.Links.All(r.Context(), links.Query{Caller: r.Caller.Caller, Filter: links.Filter{Domain: new(r.Domain())}}) {
		if err == nil {
			err = visit(link)
		}
		if err != nil {
			return nil, err
		}
		total++
		if !names.Is(link) { // whose hits are its link's too
			hits += link.Hits
		}
	}
	return members{{"total_links", number(total)}, {"total_clicks", number(hits)}}, nil
}

// orderOf returns how a filter ranks. As in YOURLS, one it does not know is "top".
func orderOf(filter string) func(a, b links.Link) int {
	switch filter {
	case "bottom":
		return func(a, b links.Link) int { return links.MostHits(b, a) }
	case "last":
		return func(a, b links.Link) int { return b.CreatedAt.Compare(a.CreatedAt) }
	case "rand", "random":
		seed := maphash.MakeSeed()
		return func(a, b links.Link) int {
			return cmp.Compare(maphash.String(seed, a.Code), maphash.String(seed, b.Code))
		}
	}
	return links.MostHits
}
