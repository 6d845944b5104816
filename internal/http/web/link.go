package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/features/history"
	"example.com/urlshort/internal/features/names"
	"example.com/urlshort/internal/features/targeting"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/links"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// A shownLink is a link as the templates show it to its owner.
type shownLink struct {
	field.View
	// Answers is the link whose settings a visitor meets: this one, or the one that it is a name of.
	Answers links.Link
	Target  string // its destination or, if it has a split, the first page of that
	Page    string // the address of its page, which may have a query; see At
	Name    string // its title, or else the host that it leads to
	Prefix  string // the short URL up to its code
	Slug    string // its code, without its domain
	State   string // its status, in a word for people
	Advice  string // why it does not redirect, and what to do about it
	Doom    string // when it will be deleted, if it has expired or is in the trash
	Age     string
	Other   string // its owner, if that is not the visitor

	Locked   bool
	HasTrash bool // deleting it can be undone
	Fixed    bool // the visitor may not change it

	Anchor string // its id in a list
	Back   string // where it is shown: the page, and in a list the row
	After  string // where to go once it is deleted

	Created, Starts, Expires string
	Zone                     *time.Location

	base    string
	request *server.Request
}

// states are the statuses as the pages name them, in the order of the filter.
var states = []option{
	{string(shortener.StatusActive), "Active"}, {string(shortener.StatusScheduled), "Scheduled"},
	{string(shortener.StatusDisabled), "Disabled"}, {string(shortener.StatusExpired), "Expired"},
	{string(shortener.StatusExhausted), "Used up"}, {string(links.StatusFlagged), "Blocked"},
	{string(links.StatusDeleted), "In the trash"},
}

// An option is one choice of a <select>.
type option struct{ Value, Label string }

func stateOf(status string) string {
	if i := slices.IndexFunc(states, func(o option) bool { return o.Value == status }); i >= 0 {
		return states[i].Label
	}
	return capital(status)
}

func (s *Site) show(r *server.Request, in frame, l shortener.Link) shownLink {
	view := r.View(l)
	shown := shownLink{
		View: view, Answers: l, Target: view.URL,
		State: stateOf(string(view.Status)), Age: age(l.CreatedAt, s.now(), in.Zone),
		Anchor: "link-" + digest(l.Code), Back: in.Here, base: s.base, request: r,
		Created: moment(l.CreatedAt, in.Zone), Starts: moment(l.NotBefore, in.Zone), Expires: moment(l.ExpiresAt, in.Zone),
		Doom: moment(s.sweptAt(view), in.Zone), Zone: in.Zone,
	}
	if names.Is(l) {
		shown.Answers, _ = r.Links.Get(r.Context(), names.TieOf(l).Code) // without it, the view says that the name is disabled
	}
	if shares := targeting.SharesOf(shown.Answers); shares != nil {
		shown.Target = shares[0].URL
	}
	shown.Name = cmp.Or(strings.TrimSpace(l.Title), hostOf(shown.Target), shown.Target)
	shown.HasTrash = in.HasTrash
	shown.Locked = field.IsLocked(l)
	shown.Fixed = in.Viewer || links.MayChange(r.Caller, l) != nil
	shown.Prefix, shown.Slug = shortName(r, l.Code)
	shown.Page = shown.At("")
	shown.Advice = shown.advice()
	if l.Owner != in.Owner {
		shown.Other = l.Owner
	}
	return shown
}

// showAll returns the links of a list, each of which leads back to its place in it.
func (s *Site) showAll(r *server.Request, in frame, found []links.Link) []shownLink {
	rows := make([]shownLink, len(found))
	for i, l := range found {
		rows[i] = s.show(r, in, l)
		rows[i].Back, rows[i].After = in.Here+"#"+rows[i].Anchor, in.Here
		if i > 0 {
			rows[i-1].After, rows[i].After = rows[i].Back, rows[i-1].Back
		}
	}
	return rows
}

// shortName returns a short URL as people read it, in two parts.
func shortName(r *server.Request, stored string) (prefix, code string) {
	domain, code := store.Split(stored)
	return readable(cmp.Or(domain, bare(r.BaseURL()))) + "/", code
}

// fullName is shortName in one piece.
func fullName(r *server.Request, stored string) string {
	prefix, code := shortName(r, stored)
	return prefix + code
}

// sweptAt returns when a link that has expired, or is in the trash, will be deleted, or else zero.
func (s *Site) sweptAt(v field.View) time.Time {
	if v.Deleted {
		return history.DeletedAt(v.Link).Add(s.opts.Links.KeepDeleted)
	}
	if v.ExpiresAt.IsZero() || v.ExpiresAt.After(s.now()) || s.opts.Links.KeepExpired == 0 || v.Fields.Has(v.Extras, field.NoSweep) {
		return time.Time{}
	}
	return time.Unix(links.Due(v.Link), 0).Add(s.opts.Links.KeepExpired)
}

func (l shownLink) advice() (text string) {
	if l.Deleted {
		return "It is in the trash until " + l.Doom + "."
	}
	if l.SameAs() != nil && !l.Disabled && l.Status != shortener.StatusActive {
		return "It answers as the link that it is a name of, which is not active."
	}
	switch l.Status {
	case shortener.StatusDisabled:
		text = "Visitors are told that it is no longer available."
		if l.Locked {
			text = "An admin has taken it down. " + text
		}
	case shortener.StatusExpired:
		text = "It expired on " + l.Expires + ". To revive it, give it a later expiry, or none."
	case shortener.StatusExhausted:
		text = "It has had as many hits as it may. To revive it, raise its max hits, or remove them."
	case shortener.StatusScheduled:
		text = "It will not work before " + l.Starts + "."
	case links.StatusFlagged:
		text = "Its destination is on this server’s blocklist, so visitors see a warning."
	}
	if l.Locked {
		text += " It is locked, so only an admin can change or delete it."
	}
	if l.Doom != "" {
		text += " Unless its expiry is changed, it will be deleted on " + l.Doom + "."
	}
	return text
}

// LatestChange lets the edit form tell its own change from the one before.
func (l shownLink) LatestChange() string { return string(history.Latest(l.Link).Change) }

// OwnPage returns the address of the link's page, as a form's next has it.
func (l shownLink) OwnPage() string { return linkAddress(l.request, l.Code, "") }

// Host returns the link's domain, as a form names it.
func (l shownLink) Host() string { return cmp.Or(l.Domain(), l.request.Hosts()[0]) }

// At returns the address of one of the link's pages. See linkAddress.
func (l shownLink) At(action string, query ...string) string {
	return l.base + linkAddress(l.request, l.Code, action, query...)
}

// linkAddress returns, after the base path, the address of a link's page or of
// an action under it. Query has names and values in turn.
func linkAddress(r *server.Request, stored, action string, query ...string) string {
	domain, code := store.Split(stored)
	if domain == "" && r.Domain() != "" { // or it would be looked for on the domain that shows the page
		domain = r.Hosts()[0]
	}
	return address(strings.TrimSuffix(listPath+"/"+url.PathEscape(code)+"/"+action, "/"), append(query, "domain", domain)...)
}

type detailPage struct {
	frame
	Link    shownLink
	QR      picture
	Names   namesCard
	Report  linkReport
	History []historyEntry
}

func (s *Site) link(w http.ResponseWriter, r *server.Request) error {
	l, err := r.Links.OwnOrTrashed(r.Context(), r.Caller, r.Code())
	if err != nil {
		return err
	}
	page := detailPage{frame: s.frame(r, "links", cmp.Or(l.Title, l.Key()))}
	page.Link = s.show(r, page.frame, l)
	page.Link.After = ownAddress(r.URL.Query().Get("list"), listPath+"#"+page.Link.Anchor)
	page.History = historyOf(r.Fields(), l, page.Zone)
	if l.Deleted {
		return s.render(w, http.StatusOK, "link", page)
	}
	if page.QR, err = s.picture(r, l); err != nil {
		return err
	}
	if page.Names, err = s.namesCard(r, page.frame, page.Link); err != nil {
		return err
	}
	if page.Report, err = s.linkReport(r, page.frame, page.Link); err != nil {
		return err
	}
	return s.render(w, http.StatusOK, "link", page)
}
