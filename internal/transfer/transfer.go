// Package transfer moves links in and out: POST /api/v1/import and
// GET /api/v1/export. The formats are package linkfile's; this one decides what
// becomes of each row. It needs only the service and a lister, so it works on
// any store.
package transfer

import (
	"cmp"
	"net/http"
	"time"

	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/internal/server"
	"example.com/urlshort/internal/transfer/linkfile"
	"example.com/urlshort/shortener"
)

const (
	// maxImports run at once, and the rest wait: each holds its file in memory.
	// With two, one slow upload holds up nobody.
	maxImports = 2
	// batchSize links share one write to the disk. Other writers wait for a
	// batch, which at this size takes a few milliseconds.
	batchSize = 1000
)

// Options are what the routes work on.
type Options struct {
	Service *shortener.Service
	Lister  catalog.Lister
	Room    func() int64 // bytes of memory that are left
	Now     func() time.Time
}

type handlers struct {
	Options
	turns chan struct{}
}

// Handlers answer the API's routes, and the web page's.
type Handlers struct{ Import, Export server.Handler }

// New returns the handlers.
func New(opts Options) Handlers {
	h := &handlers{opts, make(chan struct{}, maxImports)}
	return Handlers{h.importFile, h.export}
}

// Routes returns the routes for import and export.
func (h Handlers) Routes() []server.Route {
	return []server.Route{
		{Method: http.MethodPost, Path: "/api/v1/import", Need: server.NeedAdmin, Handle: h.Import},
		{Method: http.MethodGet, Path: "/api/v1/export", Need: server.NeedKey, Handle: h.Export},
	}
}

// ExportJSONL returns a handler that answers with all the caller's links, in a
// form that an import takes back.
func ExportJSONL(lister catalog.Lister) server.Handler {
	h := &handlers{Options: Options{Lister: lister}}
	return func(w http.ResponseWriter, r *server.Request) error { return h.exportAs(linkfile.JSONL, w, r) }
}

func (h *handlers) export(w http.ResponseWriter, r *server.Request) error {
	return h.exportAs(cmp.Or(linkfile.Format(r.URL.Query().Get("format")), linkfile.CSV), w, r)
}

// exportAs writes the oldest link first, so that an import keeps the order.
func (h *handlers) exportAs(format linkfile.Format, w http.ResponseWriter, r *server.Request) error {
	switch format {
	case linkfile.CSV:
		w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	case linkfile.JSONL:
		w.Header().Set("Content-Type", "application/x-ndjson")
	default:
		return shortener.Errorf(shortener.InvalidField, "format", "format must be csv or jsonl.")
	}
	w.Header().Set("Content-Disposition", `attachment; filename="links.`+string(format)+`"`)
	if r.Method == http.MethodHead {
		return nil
	}

	out := linkfile.NewWriter(server.NewStream(w, r), format)
	for query := (catalog.Query{Caller: r.Actor(), Limit: batchSize, OldestFirst: true}); ; {
		page, err := h.Lister.List(r.Context(), query)
		if err != nil {
			return err
		}
		for _, link := range page.Links {
			if err := out.Write(linkfile.Item{Link: link, ShortURL: r.ShortURL(link.Code), Status: r.View(link).Status}); err != nil {
				return err
			}
		}
		if query.Cursor = page.Next; page.Next == "" {
			return out.Flush()
		}
	}
}
