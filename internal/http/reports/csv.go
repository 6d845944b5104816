package reports

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"example.com/urlshort/internal/clicks"
	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/internal/links/sheet"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// WriteCSV answers with a row for each bucket that has clicks, of each of the
// caller's links that match filter.
func (h Reports) WriteCSV(w http.ResponseWriter, r *server.Request, filter links.Filter, over clicks.Range) error {
	const batchSize = 1 << 20 // the links that the catalog holds at once, a link's buckets, and pending rows
	if err := r.Reserve(batchSize); err != nil {
		return err
	}
	file := h.newCSV(w, r, over)
	if _, err := h.Reporter.Histories(r.Context(), selection(r, filter, true), file.add); err != nil {
		return err
	}
	return file.flush()
}

// WriteLinkCSV is WriteCSV for one link that the caller may see.
func (h Reports) WriteLinkCSV(w http.ResponseWriter, r *server.Request, l shortener.Link, over clicks.Range) error {
	history, err := h.history(r, l)
	if err != nil {
		return err
	}
	file := h.newCSV(w, r, over)
	if err := file.add(history); err != nil {
		return err
	}
	return file.flush()
}

// A csvFile sends nothing until it has a good deal, so that most errors can still be answered as such.
type csvFile struct {
	w       http.ResponseWriter
	r       *server.Request
	over    clicks.Range
	columns int
	pending []byte
}

func (h Reports) newCSV(w http.ResponseWriter, r *server.Request, over clicks.Range) *csvFile {
	f := &csvFile{w: w, r: r, over: over}
	header := []string{"code", "shortUrl", "title", "start", "clicks", "bots", "tags"}
	f.columns = len(header) - 1
	if h.ForPeople {
		f.columns++
		f.pending = []byte(sheet.Mark)
	}
	f.addRow(header...)
	return f
}

func (f *csvFile) addRow(cells ...string) {
	f.pending = sheet.AppendRow(f.pending, cells[:f.columns]...)
}

func (f *csvFile) add(h clicks.History) error {
	_, code := store.Split(h.Link.Code)
	shortURL := f.r.ShortURL(h.Link.Code)
	tags, _ := f.r.Fields().Field("tags") // spelled as in an export
	tagsCell := tags.Text(&field.View{Link: h.Link})
	for _, b := range h.Buckets(f.over) {
		f.addRow(code, shortURL, h.Link.Title,
			b.Start.In(f.over.Zone).Format(time.RFC3339), strconv.FormatUint(b.Clicks, 10), strconv.FormatUint(b.Bots, 10), tagsCell)
		if len(f.pending) > 32<<10 {
			if err := f.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *csvFile) flush() error {
	f.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	f.w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="clicks-%s-to-%s.csv"`,
		f.over.From().Format(time.DateOnly), f.over.To().Add(-time.Second).Format(time.DateOnly)))
	_, err := f.w.Write(f.pending)
	f.pending = f.pending[:0]
	return err
}
