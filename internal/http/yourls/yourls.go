// Package yourls speaks the API of YOURLS at /yourls-api.php, so that the tools
// written for it need only a new address and signature. Links are made and
// looked up through the links.Service, under the same rules as in our own API.
package yourls

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"

	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/shortener"
)

// Routes returns the one path, for GET and POST. The server identifies nobody
// there: a cookie or local mode would let any web page make links with a GET.
func Routes() []server.Route {
	const path = "/yourls-api.php"
	return []server.Route{
		{Method: http.MethodGet, Path: path, Need: server.NeedNothing, Handle: serve},
		{Method: http.MethodPost, Path: path, Need: server.NeedNothing, Handle: serve},
	}
}

func serve(w http.ResponseWriter, r *server.Request) error {
	params, err := readParams(w, r)
	// To YOURLS "JSON" is unknown, and WordPress plugins that send it expect the bare
	// URL. Programs written for this server expect JSON, and never sign as those do.
	name := params.Get("format")
	if !timeLimited(params) {
		name = strings.ToLower(name)
	}
	format, formatErr := parseFormat(name)
	var result answer
	if err = errors.Join(err, formatErr); err == nil {
		result, err = act(r, params)
	}
	if err != nil {
		p := server.ProblemOf(err)
		switch p.Reason {
		case server.Internal:
			r.Links.Log.Error("request failed", "method", r.Method, "path", r.URL.Path, "error", err)
		case server.RateLimited:
			p.SetHeaders(w.Header())
		}
		result = failure(p)
	}
	return result.write(w, format)
}

func act(r *server.Request, params url.Values) (answer, error) {
	if err := identify(r, params); err != nil {
		return answer{}, err
	}
	switch params.Get("action") {
	case "shorturl":
		return shorten(r, params)
	case "expand":
		return expand(r, params)
	case "url-stats":
		return linkStats(r, params)
	case "stats":
		return stats(r, params)
	case "db-stats":
		return totals(r)
	case "version":
		return answer{http.StatusOK, version, members{{"version", text(version)}}}, nil
	}
	return answer{}, shortener.Errorf(shortener.InvalidField, "action", `Unknown or missing "action" parameter`)
}

// version is the release of YOURLS whose answers these follow. Clients compare
// it to learn what they may ask for, so it is not our own.
const version = "1.10.0"

// readParams returns the query's parameters and, over those, the form's. Beside
// an error it returns those that could be read, which may name the format.
func readParams(w http.ResponseWriter, r *server.Request) (url.Values, error) {
	params, err := parseQuery(r.URL.RawQuery)
	if err != nil || r.Method != http.MethodPost {
		return params, err
	}
	body, err := server.ReadBody(w, r)
	if err != nil {
		return params, err
	}
	var form url.Values
	if kind, options, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind == "multipart/form-data" {
		form, err = parseMultipart(body, options["boundary"])
	} else {
		form, err = parseQuery(string(body))
	}
	maps.Copy(params, form)
	return params, err
}

func parseQuery(query string) (url.Values, error) {
	// To PHP a semicolon is text, and clients leave it unescaped.
	params, err := url.ParseQuery(strings.ReplaceAll(query, ";", "%3B"))
	if err != nil {
		return params, shortener.Errorf(shortener.InvalidBody, "", "The parameters cannot be read: %v. Percent-encode each value.", err)
	}
	return params, nil
}

func parseMultipart(body []byte, boundary string) (url.Values, error) {
	form := url.Values{}
	for parts := multipart.NewReader(bytes.NewReader(body), boundary); ; {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a form that broke off
			return form, nil
		}
		var value []byte
		if err == nil {
			value, err = io.ReadAll(part)
		}
		if err != nil {
			return form, shortener.Errorf(shortener.InvalidBody, "", "The multipart form is broken. Send it again.")
		}
		form.Set(part.FormName(), string(value))
	}
}
