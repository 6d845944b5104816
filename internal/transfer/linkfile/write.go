package linkfile

import (
	"bufio"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// ownNames are the names that our own files, and the API, give the fields.
var ownNames = [fieldCount]string{
	fieldCode: "code", fieldShortURL: "shortUrl", fieldTarget: "longUrl", fieldHits: "hits", fieldStatus: "status",
	fieldCreated: "createdAt", fieldOwner: "owner", fieldTitle: "title", fieldTags: "tags", fieldNotBefore: "notBefore",
	fieldExpires: "expiresAt", fieldMaxHits: "maxHits", fieldDisabled: "disabled", fieldForwardQuery: "forwardQuery",
	fieldRedirectStatus: "redirectStatus", fieldCacheSeconds: "cacheSeconds", fieldReuse: "reuse", fieldGenerated: "generated",
}

// ownOrder is the order of our columns. Scripts count on it: add only at the end.
var ownOrder = []field{
	fieldCode, fieldShortURL, fieldTarget, fieldHits, fieldStatus, fieldCreated, fieldOwner, fieldTitle, fieldTags, fieldNotBefore,
	fieldExpires, fieldMaxHits, fieldDisabled, fieldForwardQuery, fieldRedirectStatus, fieldCacheSeconds, fieldReuse, fieldGenerated,
}

// Format is a way of writing links.
type Format string

// The formats. Open reads either back to the same links.
const (
	CSV   Format = "csv"
	JSONL Format = "jsonl"
)

// An Item is a link, and what an export shows beside it.
type Item struct {
	shortener.Link
	ShortURL string
	Status   shortener.Status
}

// A Writer writes links to a stream. After an error it writes no more.
type Writer struct {
	out    *bufio.Writer
	format Format
	json   *json.Encoder
}

// NewWriter returns a writer, which must be flushed at the end.
func NewWriter(out io.Writer, format Format) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10), format: format}
	w.json = json.NewEncoder(w.out)
	w.json.SetEscapeHTML(false)
	if format == CSV {
		_ = w.writeRow(&ownNames) // only buffered
	}
	return w
}

// Flush writes what is buffered.
func (w *Writer) Flush() error { return w.out.Flush() }

// Write writes one link.
func (w *Writer) Write(it Item) error {
	generated := it.Kind != store.Alias
	if w.format == JSONL {
		return w.json.Encode(jsonItem{
			it.Code, it.ShortURL, it.URL, it.Hits, it.Status, it.CreatedAt, it.Owner, it.Title, it.Tags, it.NotBefore,
			it.ExpiresAt, it.MaxHits, it.Disabled, it.ForwardQuery, it.RedirectStatus, it.CacheSeconds, it.Reusable, generated,
		})
	}
	return w.writeRow(&[fieldCount]string{
		fieldCode: it.Code, fieldShortURL: it.ShortURL, fieldTarget: it.URL, fieldHits: strconv.FormatUint(it.Hits, 10),
		fieldStatus: string(it.Status), fieldCreated: timeCell(it.CreatedAt), fieldOwner: it.Owner, fieldTitle: it.Title,
		fieldTags: tagsCell(it.Tags), fieldNotBefore: timeCell(it.NotBefore), fieldExpires: timeCell(it.ExpiresAt),
		fieldMaxHits: countCell(it.MaxHits), fieldDisabled: flagCell(it.Disabled), fieldForwardQuery: flagCell(it.ForwardQuery),
		fieldRedirectStatus: countCell(uint64(it.RedirectStatus)), fieldCacheSeconds: countCell(uint64(it.CacheSeconds)),
		fieldReuse: flagCell(it.Reusable), fieldGenerated: flagCell(generated),
	})
}

type jsonItem struct {
	Code           string           `json:"code"`
	ShortURL       string           `json:"shortUrl"`
	LongURL        string           `json:"longUrl"`
	Hits           uint64           `json:"hits"`
	Status         shortener.Status `json:"status"`
	CreatedAt      time.Time        `json:"createdAt"`
	Owner          string           `json:"owner,omitempty"`
	Title          string           `json:"title,omitempty"`
	Tags           []string         `json:"tags,omitempty"`
	NotBefore      time.Time        `json:"notBefore,omitzero"`
	ExpiresAt      time.Time        `json:"expiresAt,omitzero"`
	MaxHits        uint64           `json:"maxHits,omitempty"`
	Disabled       bool             `json:"disabled,omitempty"`
	ForwardQuery   bool             `json:"forwardQuery,omitempty"`
	RedirectStatus int              `json:"redirectStatus,omitempty"`
	CacheSeconds   int              `json:"cacheSeconds,omitempty"`
	Reuse          bool             `json:"reuse,omitempty"`
	Generated      bool             `json:"generated,omitempty"`
}

func (w *Writer) writeRow(cells *[fieldCount]string) error {
	line := w.out.AvailableBuffer()
	for _, f := range ownOrder {
		// A semicolon or tab is quoted too, since a spreadsheet may split there.
		if text := guard(cells[f]); strings.ContainsAny(text, "\",;\t\r\n") || strings.TrimSpace(cells[f]) != cells[f] {
			line = append(append(append(line, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"', ',')
		} else {
			line = append(append(line, text...), ',')
		}
	}
	line[len(line)-1] = '\n'
	_, err := w.out.Write(line)
	return err
}

func timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339)
}

func countCell(n uint64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatUint(n, 10)
}

func flagCell(set bool) string {
	if set {
		return "true"
	}
	return ""
}

// tagsCell joins tags with bars or, if that could be misread, as a JSON array.
func tagsCell(tags []string) string {
	if slices.ContainsFunc(tags, func(tag string) bool { return strings.ContainsAny(tag, "|,;[") }) {
		array, _ := json.Marshal(tags) // strings always encode
		return string(array)
	}
	return strings.Join(tags, "|")
}

// needsGuard reports whether a spreadsheet might run text as a formula. Text
// that only looks guarded needs a guard too, or unguard would change it.
func needsGuard(text string) bool {
	text = strings.TrimLeft(text, "'")
	if strings.HasPrefix(text, "\t") || strings.HasPrefix(text, "\r") {
		return true
	}
	r, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(text, unicode.IsSpace))
	return strings.ContainsRune("=+-@＝＋－＠", r)
}

// guard puts an apostrophe, which makes a cell text, before a formula.
func guard(text string) string {
	if needsGuard(text) {
		return "'" + text
	}
	return text
}

// unguard undoes guard.
func unguard(text string) string {
	if rest, ok := strings.CutPrefix(text, "'"); ok && needsGuard(rest) {
		return rest
	}
	return text
}
