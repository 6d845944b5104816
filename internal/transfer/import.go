package transfer

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for tz, on a machine that has no zones of its own
	"unicode"
	"unicode/utf8"

	"example.com/urlshort/internal/server"
	"example.com/urlshort/internal/transfer/linkfile"
	"example.com/urlshort/shortener"
)

const (
	maxFile = 256 << 20
	// maxOwner is the longest name that a key can have.
	maxOwner = 64
)

func (h *handlers) importFile(w http.ResponseWriter, r *server.Request) error {
	p, err := parseParams(r.URL.RawQuery)
	if err != nil {
		return err
	}
	if r.ContentLength > maxFile {
		return tooLarge()
	}
	stream := server.NewStream(w, r)
	select {
	case h.turns <- struct{}{}:
		defer func() { <-h.turns }()
	case <-r.Context().Done():
		return r.Context().Err()
	}

	data, err := h.receive(stream, r.ContentLength)
	if err != nil {
		return err
	}
	p.file.Now = h.Now()
	file, err := linkfile.Open(data, p.file)
	if err != nil {
		return shortener.Errorf(server.InvalidBody, "", "Nothing was imported: %v.", err)
	}

	j := job{service: h.Service, caller: r.Actor(), owner: p.owner}
	if p.dryRun {
		j.rehearsal = newRehearsal(h.Room)
	}
	if err := j.run(r.Context(), file.Records()); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	return j.report.write(stream, r.ShortURL(""))
}

// receive holds the whole file, since nothing may be imported from one whose
// end cannot be read. Size is -1 if the request does not say.
func (h *handlers) receive(body io.Reader, size int64) (*linkfile.Buffer, error) {
	room := h.Room()
	if room <= 0 || size > room {
		return nil, noRoom()
	}
	data := new(linkfile.Buffer)
	switch n, err := io.Copy(data, io.LimitReader(body, min(room, maxFile)+1)); {
	case err != nil:
		return nil, server.BodyError(err)
	case n > maxFile:
		return nil, tooLarge()
	case n > room:
		return nil, noRoom()
	}
	return data, nil
}

func tooLarge() error {
	return shortener.Errorf(server.TooLarge, "", "The file is over the limit of %d MiB. Split it, and import each part.", maxFile>>20)
}

func noRoom() error {
	return shortener.Errorf(shortener.OutOfMemory, "", "The server has too little memory left for this file. Import it in parts, or raise -max-memory.")
}

// params are the query of an import.
type params struct {
	dryRun bool
	owner  string
	file   linkfile.Options
}

// parseParams refuses a name that it does not know, so that a mistyped dryRun
// never makes a real import.
func parseParams(rawQuery string) (p params, err error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return p, shortener.Errorf(shortener.InvalidField, "", "The query cannot be read: %v.", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if err := p.set(name, query.Get(name)); err != nil {
			return p, shortener.Errorf(shortener.InvalidField, name, "%.64q %v.", name, err)
		}
	}
	return p, nil
}

func (p *params) set(name, value string) (err error) {
	switch name {
	case "dryRun":
		if p.dryRun, err = strconv.ParseBool(value); value == "" {
			p.dryRun = true
		} else if err != nil {
			return errors.New("must be true or false, or stand alone")
		}
	case "owner":
		if p.owner = strings.TrimSpace(value); !isOwner(p.owner) {
			return errors.New(ownerRule)
		}
	case "tz":
		if p.file.Zone, err = time.LoadLocation(value); err != nil || value == "Local" {
			return errors.New("must be the name of a time zone, such as Europe/Istanbul")
		}
	case "dateOrder":
		order, ok := map[string]linkfile.DateOrder{"": 0, "dmy": linkfile.DayFirst, "mdy": linkfile.MonthFirst}[value]
		if p.file.Order = order; !ok {
			return errors.New("must be dmy or mdy")
		}
	default:
		return errors.New("is not a parameter of an import. There are dryRun, owner, tz and dateOrder")
	}
	return nil
}

const ownerRule = "must be a name of at most 64 printable characters"

// isOwner reports whether name is empty, or could be a key's.
func isOwner(name string) bool {
	return utf8.ValidString(name) && utf8.RuneCountInString(name) <= maxOwner &&
		!strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
}
