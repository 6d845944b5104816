package transfer

import (
	"archive/zip"
	"bufio"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/links/qr"
	"example.com/urlshort/internal/links/sheet"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

const (
	maxQRCodes = 10_000
	bufferSize = 32 << 10
)

// A Format is a kind of file that links are exported as.
type Format struct {
	MediaType, FileName string
	Mark                string // goes before the first line
	write               func(io.Writer, Requester, field.Schema, iter.Seq2[shortener.Link, error]) error
}

// Formats are those of an export, by name.
var Formats = map[string]Format{
	"csv":   {"text/csv; charset=utf-8", "links.csv", "", writeLines("csv")},
	"jsonl": {"application/x-ndjson", "links.jsonl", "", writeLines("jsonl")},
	"qr":    {"application/zip", "qr-codes.zip", "", writeQRCodes},
}

// Export writes links, which must be the caller's. A viewer learns only that a link has a password.
func (f Format) Export(w io.Writer, r Requester, caller access.Caller, links iter.Seq2[shortener.Link, error]) error {
	if err := r.Reserve(2 * bufferSize); err != nil {
		return err
	}
	fields := r.Fields().With(field.Exported)
	for i := range fields {
		if fields[i].Name == "passwordHash" && caller.Role == access.Viewer {
			fields[i], _ = r.Fields().Field("hasPassword")
			fields[i].Traits |= field.Exported
		}
	}
	out := bufio.NewWriterSize(w, bufferSize)
	_, _ = out.WriteString(f.Mark) // only buffered
	if err := f.write(out, r, fields, links); err != nil {
		return err
	}
	return out.Flush()
}

func writeLines(format string) func(io.Writer, Requester, field.Schema, iter.Seq2[shortener.Link, error]) error {
	return func(out io.Writer, r Requester, fields field.Schema, links iter.Seq2[shortener.Link, error]) error {
		cells := fields.Names()
		var line []byte
		if format == "csv" {
			_, _ = out.Write(sheet.AppendRow(nil, cells...)) // only buffered
		}
		for l, err := range links {
			if err != nil {
				return err
			}
			// What guards the link cannot be written here, so it must not come back open.
			l.Disabled = l.Disabled || !r.Fields().Knows(l.Extras)
			view := r.View(l)
			view.Fields = fields
			if format == "csv" {
				for i := range fields {
					cells[i] = fields[i].Text(&view)
				}
				line = sheet.AppendRow(line[:0], cells...)
			} else {
				line = append(view.AppendJSON(line[:0], field.Exported), '\n')
			}
			if _, err := out.Write(line); err != nil {
				return err
			}
		}
		return nil
	}
}

// writeQRCodes counts the links first, since a refusal must come before the first byte.
func writeQRCodes(out io.Writer, r Requester, _ field.Schema, links iter.Seq2[shortener.Link, error]) error {
	const compressor, entry, step = 1200 << 10, 1 << 10, 100 // bytes, bytes with its place in the ZIP's directory, entries
	var chosen []shortener.Link
	for l, err := range links {
		if err == nil && len(chosen) == maxQRCodes {
			err = shortener.Errorf(shortener.TooLarge, "", "One ZIP holds at most %d QR codes. Choose fewer links, such as those of one tag.", maxQRCodes)
		} else if err == nil && len(chosen)%step == 0 {
			err = r.Reserve(step * entry)
		}
		if err != nil {
			return err
		}
		chosen = append(chosen, shortener.Link{Code: strings.Clone(l.Code)})
	}
	if err := r.Reserve(compressor); err != nil {
		return err
	}
	archive, spellings, now := zip.NewWriter(out), map[string]int{}, time.Now()
	for _, l := range chosen {
		code, err := qr.New(r.View(l).ShortURL)
		if err != nil {
			return err
		}
		domain, name := store.Split(l.Code)
		if domain != "" {
			name = strings.ReplaceAll(domain, ":", "_") + "/" + name
		}
		// Windows and macOS would unpack "Tea" over "tea".
		folded := strings.ToLower(name)
		spellings[folded]++
		if spellings[folded] > 1 {
			name += fmt.Sprintf(" (%d)", spellings[folded])
		}
		file, err := archive.CreateHeader(&zip.FileHeader{Name: name + ".svg", Method: zip.Deflate, Modified: now})
		if err == nil {
			_, err = file.Write(code.SVG(qr.DefaultSize))
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}
