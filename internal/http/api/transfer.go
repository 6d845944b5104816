package api

import (
	"cmp"
	"errors"
	"io"
	"iter"
	"net/http"
	"time"

	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/internal/links/linkfile"
	"example.com/urlshort/internal/links/sheet"
	"example.com/urlshort/internal/links/transfer"
	"example.com/urlshort/shortener"
)

// After a second without "100 Continue", clients send all the same. A refusal
// is then lost in a reset, unless the file is read first.
const continueWait = 500 * time.Millisecond

// ExportParams are those that Export takes.
var ExportParams = append([]string{"format"}, links.FilterNames...)

// TransferRoutes returns those for import and export.
func TransferRoutes(importer *transfer.Importer) []server.Route {
	return []server.Route{
		{Method: http.MethodPost, Path: "/api/v1/import", Params: transfer.ParamNames, Need: server.NeedKey, Handle: Import(importer, false)},
		{Method: http.MethodGet, Path: "/api/v1/export", Params: ExportParams, Need: server.NeedKey, Handle: Export(false)},
	}
}

// Import returns the handler of an import. On the web page it speaks of the page's
// controls, and adds the new links and the failed rows as CSV.
func Import(importer *transfer.Importer, onPage bool) server.Handler {
	return func(w http.ResponseWriter, r *server.Request) error {
		stream, began := server.NewStream(w, r), time.Now()
		report, err := importer.Import(r, transfer.Upload{
			Caller: r.Caller, Body: stream, Size: r.ContentLength, Query: r.URL.Query(), IdempotencyKey: r.Header.Get("Idempotency-Key"), OnPage: onPage,
		})
		if err != nil {
			if stream.Begun() || time.Since(began) > continueWait {
				_, _ = io.Copy(io.Discard, io.LimitReader(stream, transfer.MaxFile)) // a client that is still sending would not see the answer
			}
			return refuseFile(w, err)
		}
		SetChangeID(w, report.Change)
		if report.Replayed {
			w.Header().Set("Idempotent-Replayed", "true")
		}
		w.Header().Set("Content-Type", "application/json")
		return report.Write(stream)
	}
}

// refuseFile adds what was understood of a file to the reason why it cannot be imported.
func refuseFile(w http.ResponseWriter, err error) error {
	p := server.ProblemOf(err)
	unreadable, ok := errors.AsType[*transfer.FileError](err)
	if !ok || p.Status != http.StatusBadRequest {
		return err
	}
	p.SetHeaders(w.Header())
	w.Header().Set("Content-Type", "application/problem+json")
	return server.Encode(w, p.Status, struct {
		server.Problem
		Read linkfile.Summary `json:"read"`
	}{p, unreadable.Read})
}

// Export returns the handler that answers with the links that the request's filter matches,
// the oldest first, so that an import keeps the order.
func Export(onPage bool) server.Handler {
	return func(w http.ResponseWriter, r *server.Request) error {
		filter, err := r.Filter()
		if err != nil {
			return err
		}
		matches := r.Links.All(r.Context(), links.Query{Caller: r.Caller.Caller, Filter: filter, OldestFirst: true})
		return WriteExport(w, r, cmp.Or(r.URL.Query().Get("format"), "csv"), onPage, matches)
	}
}

// ExportAll answers with all the caller's links, in a form that an import takes back.
func ExportAll(w http.ResponseWriter, r *server.Request) error {
	return WriteExport(w, r, "jsonl", false, r.Links.All(r.Context(), links.Query{Caller: r.Caller.Caller, OldestFirst: true}))
}

// WriteExport answers with links, which must be the caller's, as a file of one of transfer.Formats.
func WriteExport(w http.ResponseWriter, r *server.Request, name string, onPage bool, chosen iter.Seq2[links.Link, error]) error {
	format, ok := transfer.Formats[name]
	if !ok {
		return shortener.Errorf(shortener.InvalidField, "format", "format must be csv, jsonl or qr.")
	}
	if onPage && name == "csv" {
		format.Mark = sheet.Mark
	}
	w.Header().Set("Content-Type", format.MediaType)
	w.Header().Set("Content-Disposition", `attachment; filename="`+format.FileName+`"`)
	if r.Method == http.MethodHead {
		return nil
	}
	return format.Export(server.NewStream(w, r), r, r.Caller, chosen)
}
