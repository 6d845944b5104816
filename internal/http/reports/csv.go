package reports

import (
	"bufio"
	"cmp"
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
)

// WriteCSV answers with a row for each bucket that has clicks, of each of the
// caller's links that match filter.
func (h Reports) WriteCSV(w http.ResponseWriter, r *server.Request, filter links.Filter, over clicks.Range) error {
	const batchSize = 1 << 20 // the links that the catalog holds at once, a link's buckets, and pending rows
	if err := r.Reserve(batchSize); err != nil {
		return err
	}
	out := h.beginCSV(w, over)
	write := func(history clicks.History) error { return h.writeRows(out, r, history, over) }
	if _, err := h.Reporter.Histories(r.Context(), selection(r, filter, true), write); err != nil {
		return err
	}
	return out.Flush()
}

// WriteLinkCSV is WriteCSV for one link that the caller may see.
func (h Reports) WriteLinkCSV(w http.ResponseWriter, r *server.Request, l shortener.Link, over clicks.Range) error {
	history, err := h.history(r, l)
	if err != nil {
		return err
	}
	out := h.beginCSV(w, over)
	return cmp.Or(h.writeRows(out, r, history, over), out.Flush())
}

// beginCSV sends nothing until it has a good deal, so that most errors can still be answered as such.
func (h Reports) beginCSV(w http.ResponseWriter, over clicks.Range) *bufio.Writer {
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="clicks-%s-to-%s.csv"`,
		over.From().Format(time.DateOnly), over.To().Add(-time.Second).Format(time.DateOnly)))
	header := "code,shortUrl,title,start,clicks,bots"
	if h.ForPeople {
		header = sheet.Mark + header + ",tags"
	}
	out := bufio.NewWriterSize(w, 32<<10)
	fmt.Fprintln(out, header)
	return out
}

func (h Reports) writeRows(out *bufio.Writer, r *server.Request, history clicks.History, over clicks.Range) error {
	l, shortURL := history.Link, r.ShortURL(history.Link.Code)
	tags, _ := r.Fields().Field("tags") // spelled as in an export
	for _, b := range history.Buckets(over) {
		cells := []string{l.Key(), shortURL, l.Title, b.Start.In(over.Zone).Format(time.RFC3339), strconv.FormatUint(b.Clicks, 10), strconv.FormatUint(b.Bots, 10)}
		if h.ForPeople {
			cells = append(cells, tags.Text(&field.View{Link: l}))
		}
		if _, err := out.Write(sheet.AppendRow(out.AvailableBuffer(), cells...)); err != nil {
			return err
		}
	}
	return nil
}
