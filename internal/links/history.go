package links

import (
	"context"
	"fmt"
	"strconv"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/features/history"
	"example.com/urlshort/internal/features/names"
	"example.com/urlshort/shortener"
)

// Conflict is the reason for refusing what the present state of things does not allow.
const Conflict = access.Conflict

// ETag returns a text that changes whenever l is changed, but not with its hits.
func ETag(l Link) string {
	return fmt.Sprintf(`"%x"`, field.DigestOf(strconv.FormatUint(l.Seq, 10), l.Owner, string(history.Latest(l).Change)))
}

// planUndo makes the job put back what the change Job.Undo altered: on the links
// that its record names or, failing that, wherever their histories have it.
func (run *bulkRun) planUndo(ctx context.Context) error {
	s, id := run.service, run.Undo
	if id.Time().IsZero() {
		return errNoSuchChange
	}
	if run.Codes == nil {
		if err := run.Reserve(ChangesBytes); err != nil {
			return err
		}
		records, err := s.readChanges(ctx, run.caller, 1, func(other string) bool { return other == string(id) })
		if err != nil {
			return err
		}
		if len(records) > 0 {
			run.undone = records[0]
			run.Codes = run.undone.Codes
		}
	}
	run.hasNames = run.Codes != nil
	run.change.undoes = id
	run.matches = func(l Link) bool {
		_, standing := history.Find(l, id)
		// The walk meets a link again in the trash, if this undo has just put it there.
		return (standing != history.Absent || run.Codes != nil) && history.Latest(l).Change != run.change.id
	}
	return nil
}

// countMissing fails the links of a large change that the walk did not meet. An import's are as its undo wants them.
func (run *bulkRun) countMissing() {
	missing := run.undone.Links - run.Matched
	if missing <= 0 || run.Codes != nil || run.undone.Action == Import {
		return
	}
	run.Matched += missing
	run.Failed += missing
	detail := fmt.Sprintf("%d of this change's links are deleted for good, are no longer yours, or no longer have it in their history.", missing)
	run.Errors = append(run.Errors, Failure{Reason: shortener.Gone, Detail: detail})
}

// goesBack reports whether the job undoes the restore of l, which is no further name.
func (run *bulkRun) goesBack(l Link) bool {
	if run.Undo == "" || names.Is(l) || l.Origin == string(run.Undo) {
		return false
	}
	entry, _ := history.Find(l, run.Undo)
	return entry.Action == history.Restored
}

var errNoSuchChange = shortener.Errorf(shortener.NotFound, "", "None of your links has a change with this id.")

// revert returns what undoing a change makes of l.
func (s *Service) revert(l Link, change history.ID) (Link, error) {
	entry, standing := history.Find(l, change)
	wanted := l
	entry.Revert(s.Fields, &wanted)
	switch {
	case standing == history.Absent:
		return l, shortener.Errorf(Conflict, "", "This link's history no longer has that change.")
	case standing == history.Undone, wanted.Deleted == l.Deleted && len(history.Differences(s.Fields, l, wanted)) == 0:
		return l, ErrUnchanged
	case standing == history.Superseded:
		return l, shortener.Errorf(Conflict, "", "This link has been changed in the same way since. Undo the later change first, or edit it.")
	}
	return wanted, nil
}
