package web

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/http/api"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/shortener"
)

// A bulkAction is something to do to many links. In its texts, {links} stands for their number.
type bulkAction struct {
	Question, Button string
	done             string // a key of notices
	// plan reads the inputs of the confirmation into a job. It is nil for a download.
	plan func(*server.Request, form, *links.Job) error
}

var bulkActions = map[string]bulkAction{
	"tag":     {"Change the tags of {links}", "Tag {links}", "tagged", planTags},
	"rename":  {"Rename this tag on {links}", "Rename it", "renamed", planRename},
	"untag":   {"Remove this tag from {links}?", "Remove it", "untagged", planUntag},
	"disable": {"Disable {links}?", "Disable {links}", "disabled", planDisabled(true)},
	"enable":  {"Enable {links}?", "Enable {links}", "enabled", planDisabled(false)},
	"expire":  {"Set the expiry of {links}", "Set it for {links}", "expiry", planExpiry},
	"owner":   {"Hand over {links}", "Hand over {links}", "handed", planOwner},
	"delete":  {"Delete {links}?", "Delete {links}", "deleted", planDelete},
	"purge":   {"Delete {links} for good?", "Delete {links} for good", "purged", planDelete},
	"restore": {"Restore {links}?", "Restore {links}", "restored", planRestore},
	"export":  {Question: "Export {links}"},
	"qr":      {Question: "Download the QR codes of {links}"},
}

// A selection is the rows that were ticked, or else all that a filter matches.
type selection struct {
	codes    []string
	Filter   filter
	matching *links.Filter
	trash    bool // it is of links in the trash, or else of no such link
}

func selectionOf(r *server.Request, f form) (selection, error) {
	sel := selection{trash: f.get("action") == "restore" || f.get("action") == "purge"}
	if !f.Uses("all") {
		sel.codes = slices.Compact(f.values["code"])
		return sel, nil
	}
	sel.Filter = filterOf(f)
	if sel.trash != sel.Filter.Trash() {
		return sel, shortener.Errorf(shortener.InvalidField, "status", "Links in the trash, and they alone, can be restored or deleted for good.")
	}
	matching, err := r.FilterOf(sel.Filter.Values())
	sel.matching = &matching
	return sel, err
}

// All reports whether the links are chosen by the filter.
func (sel selection) All() bool { return sel.matching != nil }

// Values returns the fields that make this selection again.
func (sel selection) Values() url.Values {
	if sel.All() {
		return valuesOf(append(sel.Filter.pairs(), "all", "on")...)
	}
	return url.Values{"code": sel.codes}
}

// selected yields the selection as it is now: without the rows that have been deleted or restored since they were ticked.
func selected(r *server.Request, sel selection, oldestFirst bool) iter.Seq2[shortener.Link, error] {
	if sel.All() {
		return r.Links.All(r.Context(), links.Query{Caller: r.Caller.Caller, Filter: *sel.matching, OldestFirst: oldestFirst})
	}
	return func(yield func(shortener.Link, error) bool) {
		for _, code := range sel.codes {
			l, err := r.Links.OwnOrTrashed(r.Context(), r.Caller, code)
			left := shortener.ReasonOf(err) == shortener.Gone || err == nil && l.Deleted != sel.trash
			if !left && !yield(l, err) {
				return
			}
		}
	}
}

// sampleSize links are named in a confirmation.
const sampleSize = 5

type bulkPage struct {
	frame
	bulkAction
	Action    string
	Selection selection
	Count     int
	Sample    []shownLink
	Unnamed   int    // Count, less the sample
	Digest    string // of which links they are
	Back      string
	Form      form

	seqs []uint64 // of the links, sorted
}

// bulk asks for a confirmation, and acts on a form that has one. A confirmation
// holds a digest of its links, and is asked for again if they are no longer the same.
func (s *Site) bulk(w http.ResponseWriter, r *server.Request, f form) error {
	action, ok := bulkActions[f.get("action")]
	if !ok { // as after Back or a reload, when only the form's address is left
		return s.seeOther(w, ownAddress(f.get("next"), listPath), "")
	}
	page, err := s.bulkPage(r, f, action)
	if err != nil {
		return err
	}
	switch {
	case r.Method != http.MethodPost || !f.Uses("confirmed") || action.plan == nil || page.Count == 0:
		f.values.Set("tz", page.Zone.String())
		return s.render(w, http.StatusOK, "bulk", page)
	case f.get("confirmed") != page.Digest:
		err = shortener.Errorf(links.Conflict, "", "Nothing was done, because these are no longer the links that you were asked about. Check them, and confirm again.")
	default:
		err = s.runBulk(w, r, page)
	}
	if err == nil {
		return nil
	}
	status, err := page.Form.refuse(w, err)
	if err != nil {
		return err
	}
	return s.render(w, status, "bulk", page)
}

func (s *Site) bulkPage(r *server.Request, f form, action bulkAction) (page bulkPage, err error) {
	const reserveEvery = 1 << 14 // links
	page = bulkPage{frame: s.frame(r, "links", ""), bulkAction: action, Action: f.get("action"), Back: ownAddress(f.get("next"), listPath), Form: f}
	if page.Selection, err = selectionOf(r, f); err != nil {
		return page, err
	}
	for l, err := range selected(r, page.Selection, false) {
		page.seqs = append(page.seqs, l.Seq)
		if err == nil && len(page.seqs)%reserveEvery == 0 {
			err = r.Reserve(16 * reserveEvery)
		}
		if err != nil {
			return page, err
		}
		if len(page.Sample) < sampleSize {
			page.Sample = append(page.Sample, s.show(r, page.frame, l))
		}
	}
	slices.Sort(page.seqs)
	sum := sha256.New()
	for _, seq := range page.seqs {
		fmt.Fprintln(sum, seq)
	}
	page.Digest = fmt.Sprintf("%.16x", sum.Sum(nil))
	page.Count = len(page.seqs)
	page.Unnamed = page.Count - len(page.Sample)
	page.Question, page.Button = withLinks(action.Question, page.Count), withLinks(action.Button, page.Count)
	page.Title = page.Question
	return page, nil
}

func (s *Site) runBulk(w http.ResponseWriter, r *server.Request, page bulkPage) error {
	job := links.Job{Codes: page.Selection.codes, Filter: page.Selection.matching}
	job.If = func(l links.Link) bool { // another may come to match while the job runs
		_, confirmed := slices.BinarySearch(page.seqs, l.Seq)
		return confirmed && l.Deleted == page.Selection.trash
	}
	if err := page.plan(r, page.Form, &job); err != nil {
		return err
	}
	if job.Delete {
		page.done = s.deleted(job.ForGood)
	}
	return s.runJob(w, r, job, page.Back, page.done)
}

type failuresPage struct {
	frame
	links.Result
	Back string
}

// runJob leads to the page next with the notice done, or shows the links that failed.
func (s *Site) runJob(w http.ResponseWriter, r *server.Request, job links.Job, next, done string) error {
	server.NewStream(w, r) // lifts the deadline for the answer
	job.Reserve = r.Reserve
	result, err := r.Links.Bulk(r.Context(), r.Caller, job)
	switch {
	case shortener.ReasonOf(err) == shortener.Unavailable && result.Matched > 0:
		return shortener.Errorf(shortener.Unavailable, "", "This stopped part of the way, because the server could not save. No link is half changed. Send it again to finish.")
	case err != nil:
		return err
	case result.Failed > 0:
		page := failuresPage{s.frame(r, "links", "Not all was done"), result, next}
		page.Undo = undoOf(valuesOf("done", done, "change", string(result.Change)))
		return s.render(w, http.StatusOK, "failures", page)
	case result.Changed == 0:
		done = "unchanged"
	}
	return s.seeOther(w, next, done, "links", strconv.Itoa(result.Changed), "change", string(result.Change))
}

func planTags(r *server.Request, f form, job *links.Job) error {
	job.AddTags, job.RemoveTags = splitTags(f.get("addTags")), splitTags(f.get("removeTags"))
	if job.AddTags == nil && job.RemoveTags == nil {
		return shortener.Errorf(shortener.InvalidField, "addTags", "Name a tag to add, or one to remove.")
	}
	return field.Blame("addTags", checkSettings(r, shortener.Settings{Tags: job.AddTags}))
}

func planRename(r *server.Request, f form, job *links.Job) error {
	job.AddTags = []string{f.get("name")}
	if f.get("name") == "" || f.get("name") == f.get("tag") {
		return shortener.Errorf(shortener.InvalidField, "name", "Give the tag a new name.")
	}
	return errors.Join(field.Blame("name", checkSettings(r, shortener.Settings{Tags: job.AddTags})), planUntag(r, f, job))
}

func planUntag(_ *server.Request, f form, job *links.Job) error {
	job.RemoveTags = []string{f.get("tag")}
	if !f.Uses("tag") {
		return shortener.Errorf(shortener.InvalidField, "", "The form names no tag.")
	}
	return nil
}

func planDisabled(disabled bool) func(*server.Request, form, *links.Job) error {
	return func(_ *server.Request, _ form, job *links.Job) error {
		job.Set = func(l *links.Link) { l.Disabled = disabled }
		return nil
	}
}

func planExpiry(r *server.Request, f form, job *links.Job) (err error) {
	var alone shortener.Settings
	job.Set = func(l *links.Link) { l.ExpiresAt = alone.ExpiresAt }
	if f.Uses("never") {
		return nil
	}
	alone.ExpiresAt, err = f.time("expiresAt")
	return cmp.Or(err, checkSettings(r, alone))
}

func planOwner(_ *server.Request, f form, job *links.Job) error {
	job.Owner = f.get("newOwner")
	if err := access.CheckName(job.Owner); err != nil {
		return shortener.Errorf(shortener.InvalidField, "newOwner", "%v", err)
	}
	return nil
}

func planDelete(_ *server.Request, f form, job *links.Job) error {
	job.Delete = true
	job.ForGood = f.get("action") == "purge"
	return nil
}

func planRestore(_ *server.Request, _ form, job *links.Job) error {
	job.Restore = true
	return nil
}

// download answers with the selection as a file.
func (s *Site) download(w http.ResponseWriter, r *server.Request, f form) error {
	sel, err := selectionOf(r, f)
	if err != nil {
		return err
	}
	return api.WriteExport(w, r, r.URL.Query().Get("format"), true, selected(r, sel, true))
}

// checkSettings says what the service would say of these settings, so that a form is refused before any link is touched.
func checkSettings(r *server.Request, settings shortener.Settings) error {
	_, err := r.Links.Core.CheckSettings(shortener.Settings{}, settings)
	return err
}
