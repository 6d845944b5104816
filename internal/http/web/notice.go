package web

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"example.com/urlshort/internal/features/history"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// noNotice removes the parameters that tell a page what the form before it has done: a key of notices,
// the link or the number of links, and the change. They carry no words, so that nobody can
// make a page say their own.
var noNotice = []string{"done", "", "link", "", "links", "", "change", ""}

// notices have {links} where the link's name, or the number of links, goes.
var notices = map[string]string{
	"saved":     "Saved your changes to {links}.",
	"disabled":  "Disabled {links}.",
	"enabled":   "Enabled {links}.",
	"named":     "Added the name {links}.",
	"deleted":   "Deleted {links}.",
	"purged":    "Deleted {links} for good.",
	"restored":  "Restored {links}.",
	"undone":    "Undid the change to {links}.",
	"unchanged": "Nothing was changed: all was as you asked already.",
	"tagged":    "Changed the tags of {links}.",
	"renamed":   "Renamed the tag on {links}.",
	"untagged":  "Removed the tag from {links}.",
	"expiry":    "Changed the expiry of {links}.",
	"handed":    "Handed over {links}.",
	"takenDown": "Took down {links}.",
	"unlocked":  "Unlocked {links}.",
	"broken":    "Checked {links}. It is still marked as broken.",
	"mended":    "Checked {links}. It is no longer marked as broken.",
	"revoked":   "Revoked the key.",
	"signedIn":  "You are signed in again. Start the download once more.",
}

// undoOf returns the change that a notice offers to undo. The notice of an undo
// offers none, or pressing twice would put the change back.
func undoOf(query url.Values) history.ID {
	id := history.ID(query.Get("change"))
	if done := query.Get("done"); id.Time().IsZero() || done == "purged" || done == "undone" {
		return ""
	}
	return id
}

func (s *Site) notice(r *server.Request, in frame) string {
	query := r.URL.Query()
	text, what := notices[query.Get("done")], "the link"
	if text == "" || !in.Known {
		return ""
	}
	if n, err := strconv.Atoi(query.Get("links")); err == nil && n >= 0 {
		return withLinks(text, n)
	}
	if code := query.Get("link"); code != "" {
		l, err := r.Links.OwnOrTrashed(r.Context(), r.Caller, code)
		domain, _ := store.Split(code)
		if err == nil || shortener.ReasonOf(err) == shortener.Gone && (domain == "" || slices.Contains(r.Hosts(), domain)) {
			what = fullName(r, code)
		}
		if err == nil {
			text += " " + s.show(r, in, l).Advice
		}
	}
	return strings.TrimSpace(strings.Replace(text, "{links}", what, 1))
}

func withLinks(text string, n int) string {
	return strings.Replace(text, "{links}", count(n)+" "+plural(n, "link"), 1)
}
