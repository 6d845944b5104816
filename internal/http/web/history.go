package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"

	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/features/history"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/shortener"
)

const changesPath = "/-/changes"

// A historyEntry is one change to a link, in words.
type historyEntry struct {
	history.Item
	Undone bool
	Values []changedValue
}

type changedValue struct{ Field, From, To string }

func historyOf(fields field.Schema, l links.Link, zone *time.Location) (entries []historyEntry) {
	for _, item := range history.Items(fields, l) {
		_, standing := history.Find(l, item.Change)
		entry := historyEntry{Item: item, Undone: standing == history.Undone}
		for _, in := range history.Differences(fields, item.Before, item.After) {
			entry.Values = append(entry.Values, changedValue{in.Name, valueInWords(in, item.Before, zone), valueInWords(in, item.After, zone)})
		}
		entries = append(entries, entry)
	}
	return entries
}

func valueInWords(in field.Field, l links.Link, zone *time.Location) string {
	text := shown(in, l, zone)
	switch {
	case in.Is(field.Salted) && l.Extras.Get(in.Tag) != "":
		return "a password"
	case in.Kind == field.Flag:
		return cmp.Or(text, "off")
	case text == "":
		return "none"
	case in.Kind == field.Time:
		t, _ := field.ParseTime(in.Text(&field.View{Link: l}))
		return moment(t, zone)
	case in.Kind == field.JSON:
		alone := links.Link{Settings: shortener.Settings{URL: "the destination"}}
		field.Set(in.Tag, l.Extras.Get(in.Tag))(&alone)
		var ways []string
		for _, lead := range leadsOf(alone, zone) {
			ways = append(ways, lead.Who+": "+lead.URL)
		}
		return strings.Join(ways, "; ")
	}
	return text
}

type changesPage struct {
	frame
	Changes []links.ChangeRecord
	Later   bool   // this is not the first page
	Older   string // the cursor of the next

	request *server.Request
}

// Address returns that of a link's page, after the base path.
func (p changesPage) Address(code string) string { return linkAddress(p.request, code, "") }

// Name returns a link's short URL, as people read it.
func (p changesPage) Name(code string) string { return fullName(p.request, code) }

func (s *Site) changes(w http.ResponseWriter, r *server.Request) error {
	if err := r.Reserve(links.ChangesBytes); err != nil {
		return err
	}
	cursor := r.URL.Query().Get("cursor")
	changes, older, err := r.Links.Changes(r.Context(), r.Caller, cursor, pageSize)
	if err != nil {
		return err
	}
	return s.render(w, http.StatusOK, "changes", changesPage{s.frame(r, "links", "Changes"), changes, cursor != "", older, r})
}

type undoPage struct {
	frame
	Doomed int
	Held   url.Values // the form that asked
	Back   string
}

// undo is of the whole change, unless the form names links. It asks first if it would delete any for good.
func (s *Site) undo(w http.ResponseWriter, r *server.Request, f form) error {
	job := links.Job{Undo: history.ID(r.Param("id")), Codes: f.values["code"], Reserve: r.Reserve}
	next := ownAddress(f.get("next"), changesPath)
	if r.Links.KeepDeleted > 0 || f.Uses("confirmed") {
		return s.runJob(w, r, job, next, "undone")
	}
	server.NewStream(w, r) // lifts the deadline for the answer
	trial := job
	trial.DryRun = true
	trial.If = func(l links.Link) bool {
		entry, _ := history.Find(l, job.Undo)
		return entry.Action == history.Restored // as an import counts
	}
	doomed, err := r.Links.Bulk(r.Context(), r.Caller, trial)
	switch {
	case err != nil && shortener.ReasonOf(err) != shortener.NotFound:
		return err
	case doomed.Changed == 0:
		return s.runJob(w, r, job, next, "undone")
	}
	return s.render(w, http.StatusOK, "undo", undoPage{s.frame(r, "links", "Undo"), doomed.Changed, f.values, next})
}
