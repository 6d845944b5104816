package server

import (
	"context"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/internal/link"
	"example.com/urlshort/shortener"
)

// CheckIdempotencyKey refuses a key that is too long to keep.
func CheckIdempotencyKey(key string) error {
	const most = 255 // ample for a UUID with a prefix
	if len(key) > most {
		return shortener.Errorf(shortener.InvalidField, "Idempotency-Key", "Idempotency-Key may be at most %d bytes.", most)
	}
	return nil
}

// Create makes a link for the caller, under every rule that applies to the caller.
func (r *Request) Create(req shortener.Request, idempotencyKey string) (catalog.Created, error) {
	opts := &r.server.opts
	if !r.Caller.Known {
		if !opts.Guard.Public() {
			return catalog.Created{}, r.server.needKey()
		}
		allowed := shortener.Request{Settings: shortener.Settings{URL: req.URL, ExpiresAt: req.ExpiresAt}}
		if len(req.Tags) == 0 {
			req.Tags = nil
		}
		if !reflect.DeepEqual(req, allowed) {
			return catalog.Created{}, notForStrangers()
		}
	}
	if err := CheckIdempotencyKey(idempotencyKey); err != nil {
		return catalog.Created{}, err
	}

	if idempotencyKey == "" && !req.Reusable {
		link, err := r.shorten(r.Context(), req)
		return catalog.Created{Link: link}, err
	}
	return opts.Catalog.Create(r.Context(), catalog.Creation{
		Caller: r.Actor(), Request: req, IdempotencyKey: idempotencyKey, Scope: r.Caller.Scope(), Shorten: r.shorten,
	})
}

func (r *Request) shorten(ctx context.Context, req shortener.Request) (shortener.Link, error) {
	guard, service := r.server.opts.Guard, r.server.opts.Service
	if !guard.Local() { // where there are limits, a mistyped URL does not count against them
		if _, err := service.Prepare(r.Actor(), shortener.Link{Settings: req.Settings}); err != nil {
			return shortener.Link{}, err
		}
	}
	if err := guard.AllowCreate(ctx, r.Caller); err != nil {
		return shortener.Link{}, err
	}
	return service.Shorten(ctx, r.Actor(), req)
}

func (s *Server) create(w http.ResponseWriter, r *Request) error {
	body, err := ReadBody(w, r)
	if err != nil {
		return err
	}
	req, err := parseCreate(r.Fields(), first(r.Header, "Content-Type"), body)
	if err != nil {
		return err
	}
	created, err := r.Create(req, first(r.Header, "Idempotency-Key"))
	if err != nil {
		return err
	}

	status := http.StatusCreated
	if created.Reused {
		status = http.StatusOK
	}
	if created.Replayed {
		w.Header().Set("Idempotent-Replayed", "true")
	}
	// HTTP libraries ask for "application/json, text/plain", and expect JSON.
	if accept := first(r.Header, "Accept"); strings.Contains(accept, "text/plain") && !strings.Contains(accept, "json") {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.WriteHeader(status)
		_, err := io.WriteString(w, r.ShortURL(created.Link.Code)+"\n")
		return err
	}
	return WriteJSON(w, status, r.View(created.Link))
}

func notForStrangers() error {
	return shortener.Errorf(Unauthorized, "", "Without an API key a link may have only longUrl and expiresAt. Leave out the rest, or send a key.")
}

// forStrangers returns fields that refuse a value which is slow to hash, before hashing it.
func forStrangers(fields link.Schema) link.Schema {
	fields = slices.Clone(fields)
	for i, f := range fields {
		if f.Is(link.Salted) {
			fields[i].Read = func(text string) (link.Change, error) {
				if text != "" {
					return nil, notForStrangers()
				}
				return f.Read("")
			}
		}
	}
	return fields
}
