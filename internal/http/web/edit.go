package web

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/features/gate"
	"example.com/urlshort/internal/features/history"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/shortener"
)

// A changePage asks what to do to one link. Its address says where the visitor came from.
type changePage struct {
	frame
	Link shownLink
	Form form
}

func (s *Site) changePage(r *server.Request, verb string) (changePage, error) {
	l, err := r.Links.OwnOrTrashed(r.Context(), r.Caller, r.Code())
	if err != nil {
		return changePage{}, err
	}
	in := s.frame(r, "links", verb+" "+l.Key())
	shown := s.show(r, in, l)
	shown.Back = ownAddress(r.URL.Query().Get("next"), shown.OwnPage())
	return changePage{in, shown, settingsForm(r.View(l), in.Zone)}, nil
}

func (s *Site) askForEdit(w http.ResponseWriter, r *server.Request) error {
	page, err := s.changePage(r, "Edit")
	if err != nil {
		return err
	}
	if page.Link.Fixed || page.Link.Deleted { // its page says why
		return s.seeOther(w, page.Link.OwnPage(), "")
	}
	return s.render(w, http.StatusOK, "edit", page)
}

func (s *Site) edit(w http.ResponseWriter, r *server.Request, f form) error {
	page, err := s.changePage(r, "Edit")
	if err != nil {
		return err
	}
	change, err := f.changes(r.Fields())
	if err == nil {
		unopposed := func(l links.Link) bool { return len(f.conflicts(r.Fields(), l, change)) == 0 }
		err = s.apply(w, r, links.Edit, links.Request{Change: change, If: unopposed}, page.Link.Back, "saved")
	}
	if errors.Is(err, links.ErrNoMatch) {
		var l links.Link
		if l, err = r.OwnLink(r.Code()); err != nil {
			return err
		}
		if f.values.Get("password") != "" && gate.Opens(l, f.values.Get("password")) { // as a second click finds it
			f.values.Del("password")
			return s.edit(w, r, f)
		}
		err = f.explainConflicts(r.Fields(), l, change)
	}
	if err == nil {
		return nil
	}
	status, err := f.refuseLink(w, r, err, page.Link.Link, change)
	if err != nil {
		return err
	}
	page.Form = f
	return s.render(w, status, "edit", page)
}

// secondClick is how soon after a change the same request is taken for its repeat.
const secondClick = 10 * time.Second

// apply makes a request to the link that the path names, and leads to the page next with the notice done.
func (s *Site) apply(w http.ResponseWriter, r *server.Request, action links.Action, req links.Request, next, done string) error {
	outcome, err := r.Links.Apply(r.Context(), r.Caller, action, r.Code(), req)
	if action == links.Delete && shortener.ReasonOf(err) == shortener.Gone { // as a second click finds it
		outcome.Link, _ = r.Links.OwnOrTrashed(r.Context(), r.Caller, r.Code())
	} else if err != nil {
		return err
	}
	// The browser drops the answer to a first click, so the second must offer its Undo.
	latest := history.Latest(outcome.Link)
	repeated := latest.By == links.ActorOf(r.Caller) && s.now().Sub(latest.Change.Time()) < secondClick
	if outcome.Change == "" && repeated && string(latest.Change) != r.URL.Query().Get("since") {
		outcome.Change = latest.Change
	}
	if outcome.Change == "" && action != links.Delete {
		done = "unchanged"
	}
	return s.seeOther(w, next, done, "link", r.Code(), "change", string(outcome.Change))
}

// press is apply for a button, whose form says where to go next.
func (s *Site) press(action links.Action, change field.Change, done string) server.Handler {
	return withForm(func(w http.ResponseWriter, r *server.Request, f form) error {
		return s.apply(w, r, action, links.Request{Change: change}, f.get("next"), done)
	})
}

// turnOnOrOff is told the state to set, so that a second click does not undo the first.
func (s *Site) turnOnOrOff(w http.ResponseWriter, r *server.Request, f form) error {
	state := f.get("to")
	if state != "enabled" && state != "disabled" {
		return shortener.Errorf(shortener.InvalidField, "to", "The form must say whether the link is to be enabled or disabled.")
	}
	change := func(l *links.Link) { l.Disabled = state == "disabled" }
	return s.apply(w, r, links.Edit, links.Request{Change: change}, f.get("next"), state)
}

// takeDown disables and locks a link in one write. Unlocking leaves it disabled, for its owner to mend and enable.
func takeDown(l *links.Link) {
	l.Disabled = true
	field.Set(field.TagLocked, field.FlagText(true))(l)
}

// confirmDelete is for what cannot be undone: a link in the trash, or any link on a server without one.
func (s *Site) confirmDelete(w http.ResponseWriter, r *server.Request) error {
	page, err := s.changePage(r, "Delete")
	if err != nil {
		return err
	}
	return s.render(w, http.StatusOK, "delete", page)
}

func (s *Site) delete(w http.ResponseWriter, r *server.Request, f form) error {
	req := links.Request{Change: links.Remove, ForGood: f.Uses("forGood")}
	if req.ForGood {
		req.If = history.InTrash // it may have been restored since the page asked
	}
	err := s.apply(w, r, links.Delete, req, cmp.Or(r.URL.Query().Get("after"), listPath), s.deleted(req.ForGood))
	if errors.Is(err, links.ErrNoMatch) {
		return shortener.Errorf(links.Conflict, "", "Nothing was deleted, because this link is no longer in the trash.")
	}
	return err
}

// deleted returns the notice for a delete.
func (s *Site) deleted(forGood bool) string {
	if forGood || s.opts.Links.KeepDeleted == 0 {
		return "purged"
	}
	return "deleted"
}
