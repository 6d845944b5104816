package links

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/internal/features/history"
	"example.com/urlshort/internal/features/names"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

const (
	maxMatches = 100_000
	// maxFailures are described, and any more only counted.
	maxFailures = 1000
	// bulkBatch links share a write. Each holds one of the store's locks meanwhile, and most must stay free for others.
	bulkBatch = 100
	// bulkBytes is the failures, and the links that are being read and written.
	bulkBytes = 768 << 10
)

// A Job is a bulk change. Each link gets all of its change in one write, and a job
// states a result, never a difference. So one that was cut short can be run again.
type Job struct {
	Codes  []string        // as they are stored
	Filter *Filter         // in place of Codes
	If     func(Link) bool // if set, a link that fails it at the write is left out

	Set                 field.Change // may be nil
	RemoveTags, AddTags []string     // after Set, in this order
	Owner               string       // to hand the links over to

	// Each of these goes alone.
	Delete, Restore bool
	ForGood         bool       // beside Delete
	Undo            history.ID // without Codes, on every link of that change

	DryRun  bool
	Reserve func(bytes int64) error // is asked for the job's memory
}

// A Result counts links. One that was as it should be has matched, and neither changed nor failed.
type Result struct {
	Matched int       `json:"matched"`
	Changed int       `json:"changed"`
	Failed  int       `json:"failed"`
	Errors  []Failure `json:"errors"`

	Change history.ID `json:"-"` // empty if nothing has changed
}

// A Failure says why a link was left as it was.
type Failure struct {
	Code   string           `json:"code"`
	Domain string           `json:"domain,omitempty"`
	Reason shortener.Reason `json:"reason"`
	Detail string           `json:"detail"`
}

// A bulkRun is a job under way.
type bulkRun struct {
	Job
	Result
	service  *Service
	caller   access.Caller
	change   *Change
	matches  func(Link) bool
	seen     map[string]bool // those of Codes that have had their turn, as typed and as stored
	hasNames bool            // further names may be among its links
	waiting  map[string]bool // those of Codes that led to a link when they were put off
	undone   ChangeRecord    // of the change to undo, if it is among the caller's recent ones
}

// Bulk does a job for the caller. It stops with an error when the store is away or the caller leaves.
func (s *Service) Bulk(ctx context.Context, caller access.Caller, job Job) (Result, error) {
	action := Bulk
	if job.Undo != "" {
		action = Undo
	}
	run := bulkRun{Job: job, Result: Result{Errors: []Failure{}}, service: s, caller: caller, change: s.Begin(caller, action)}
	run.seen, run.waiting = map[string]bool{}, map[string]bool{}
	defer run.change.End(ctx)
	if err := run.plan(ctx); err != nil {
		return run.Result, err
	}
	var err error
	for _, wanted := range run.passes() {
		if err == nil && (run.hasNames || wanted(Link{})) {
			err = run.pass(ctx, wanted)
		}
	}
	if err == nil && job.Undo != "" {
		if run.Matched == 0 && run.undone.ID == "" {
			return run.Result, errNoSuchChange
		}
		run.countMissing()
	}
	run.Change = run.change.ID()
	if !job.DryRun {
		counts := Counts{Changed: run.Changed, Skipped: run.Matched - run.Changed - run.Failed, Failed: run.Failed}
		s.publish(Event{Op: OpFinished, Action: action, Actor: caller, Change: run.Change, Counts: counts, Job: &job})
	}
	return run.Result, err
}

// passes returns which links to take in turn. A link takes its further names along to
// another owner or to the trash, so they come before it. They cannot come back before it does.
func (run *bulkRun) passes() []func(Link) bool {
	isLink := func(l Link) bool { return !names.Is(l) }
	switch {
	case run.Restore:
		return []func(Link) bool{isLink, names.Is}
	case run.Undo != "":
		return []func(Link) bool{func(l Link) bool { return isLink(l) && !run.goesBack(l) }, names.Is, run.goesBack}
	}
	return []func(Link) bool{names.Is, isLink}
}

func (run *bulkRun) query() Query { return Query{Caller: run.caller.Caller, Filter: *run.Filter} }

func (job *Job) check(caller access.Caller) error {
	edits := job.Set != nil || len(job.AddTags) > 0 || len(job.RemoveTags) > 0 || job.Owner != ""
	switch {
	case !edits && !job.Delete && !job.Restore && job.Undo == "":
		return shortener.Errorf(shortener.InvalidField, "", "Say what to do, with set, addTags, removeTags, owner, delete or restore.")
	case job.Delete && (edits || job.Restore):
		return shortener.Errorf(shortener.InvalidField, "delete", "delete cannot go with set, addTags, removeTags, owner or restore.")
	case job.Restore && edits:
		return shortener.Errorf(shortener.InvalidField, "restore", "restore cannot go with set, addTags, removeTags or owner.")
	case job.ForGood && !job.Delete:
		return shortener.Errorf(shortener.InvalidField, "forGood", "forGood goes with delete.")
	case job.Owner != "" && !caller.Admin:
		return errHandOver
	case job.Owner != "" && access.CheckName(job.Owner) != nil:
		return shortener.Errorf(shortener.InvalidField, "owner", "owner cannot be used: %v.", access.CheckName(job.Owner))
	}
	return job.Reserve(bulkBytes)
}

// plan counts the matches in a walk of its own, which costs less than holding their
// codes would: a server that is full must still be able to delete.
func (run *bulkRun) plan(ctx context.Context) error {
	if err := run.check(run.caller); err != nil {
		return err
	}
	if run.Undo != "" {
		return run.planUndo(ctx)
	}
	if run.Filter == nil {
		run.hasNames = true
		return nil
	}
	if run.Restore && run.Filter.Status == "" {
		inTrash := *run.Filter
		inTrash.Status = StatusDeleted
		run.Filter = &inTrash
	}
	run.matches = run.service.Matcher(run.query())
	matches := 0
	for l, err := range run.service.All(ctx, run.query()) {
		if err != nil {
			return err
		}
		run.hasNames = run.hasNames || names.Is(l)
		matches++
		if matches > maxMatches {
			return shortener.Errorf(shortener.TooLarge, "filter", "More than 100,000 links match, and nothing was changed. Narrow the filter.")
		}
	}
	return nil
}

// pass applies the job to those of its links that are wanted.
func (run *bulkRun) pass(ctx context.Context, wanted func(Link) bool) error {
	for batch, err := range inBatches(run.links(ctx, wanted), bulkBatch) {
		if err != nil {
			return err
		}
		following := map[string]bool{} // the names that are about to go with their link
		for _, l := range batch {
			moves := run.Delete || run.Owner != "" && run.Owner != l.Owner
			following[l.Code] = moves && names.Is(l) && run.covers(ctx, names.TieOf(l).Code)
		}
		var stopped error
		for i, err := range run.change.Write(ctx, run.request(batch, following)) {
			if errors.Is(err, ErrUnchanged) && following[batch[i].Code] {
				err = nil
			}
			stopped = cmp.Or(stopped, run.count(batch[i].Code, err))
		}
		if stopped != nil {
			return stopped
		}
	}
	return nil
}

func (run *bulkRun) request(batch []Link, following map[string]bool) Request {
	change := func(l *Link) { run.apply(l, following[l.Code]) }
	wanted := func(l Link) bool { return (run.matches == nil || run.matches(l)) && (run.If == nil || run.If(l)) }
	return Request{Links: batch, Change: change, ForGood: run.ForGood, If: wanted, DryRun: run.DryRun}
}

// links yields the job's links that are wanted. It counts the codes that lead to none of the caller's.
func (run *bulkRun) links(ctx context.Context, wanted func(Link) bool) iter.Seq2[Link, error] {
	all := run.named(ctx, wanted)
	if run.Filter != nil {
		all = run.service.All(ctx, run.query())
	} else if run.Undo != "" && run.Codes == nil {
		all = run.service.withTrash(ctx, run.caller.Caller)
	}
	return func(yield func(Link, error) bool) {
		for l, err := range all {
			if err == nil && run.Undo != "" && !run.matches(l) {
				continue
			}
			run.hasNames = run.hasNames || names.Is(l) || run.goesBack(l)
			if (err != nil || wanted(l)) && !yield(l, err) {
				return
			}
		}
	}
}

func (run *bulkRun) named(ctx context.Context, wanted func(Link) bool) iter.Seq2[Link, error] {
	return func(yield func(Link, error) bool) {
		for _, code := range run.Codes {
			if run.seen[code] {
				continue
			}
			l, err := run.own(ctx, code)
			if err == nil && run.seen[l.Code] {
				continue
			}
			// A further name is gone while its link is in the trash, so it waits for the names' turn.
			gone := shortener.ReasonOf(err) == shortener.Gone
			if gone && wanted(Link{}) && (run.Restore || run.Undo != "") || err == nil && !wanted(l) {
				run.waiting[code] = !gone
				continue
			}
			run.seen[code], run.seen[cmp.Or(l.Code, code)] = true, true
			if gone && run.waiting[code] && run.Undo != "" { // it has just gone with its link
				_ = run.count(code, nil)
			} else if gone && run.undone.Action == Import {
				_ = run.count(code, ErrUnchanged)
			} else if (err == nil || run.count(code, err) != nil) && !yield(l, err) {
				return
			}
		}
	}
}

func (run *bulkRun) own(ctx context.Context, code string) (Link, error) {
	if run.Restore || run.ForGood || run.Undo != "" {
		return run.service.OwnOrTrashed(ctx, run.caller, code)
	}
	return run.service.Own(ctx, run.caller, code)
}

// covers reports whether the job is about to change the link with this code.
func (run *bulkRun) covers(ctx context.Context, code string) bool {
	named := slices.ContainsFunc(run.Codes, func(typed string) bool { return store.Fold(typed) == store.Fold(code) })
	l, err := run.own(ctx, code)
	if err != nil || run.Filter == nil && !named {
		return false
	}
	trial := run.request([]Link{l}, nil)
	trial.DryRun = true
	return run.change.Write(ctx, trial)[0] == nil
}

// count notes the outcome for one link. It returns the error if that must stop the job.
func (run *bulkRun) count(code string, err error) error {
	if errors.Is(err, ErrNoMatch) {
		return nil
	}
	run.Matched++
	switch {
	case errors.Is(err, ErrUnchanged):
	case err == nil:
		run.Changed++
	default:
		run.Failed++
		e, _ := errors.AsType[*shortener.Error](shortener.Explain(err))
		if domain, key := store.Split(code); run.Failed <= maxFailures {
			run.Errors = append(run.Errors, Failure{key, domain, e.Reason, e.Detail})
		}
		if e.Reason == shortener.Unavailable {
			return err
		}
	}
	return nil
}

// apply changes l, but for what a name that is following its link gets from that.
func (job *Job) apply(l *Link, following bool) {
	l.Deleted = l.Deleted && !job.Restore || job.Delete && !following
	if job.Owner != "" && !following {
		l.Owner = job.Owner
	}
	if job.Set != nil {
		job.Set(l)
	}
	// Set may have given every link the same slice.
	l.Tags = slices.DeleteFunc(slices.Clone(l.Tags), func(tag string) bool { return hasTag(job.RemoveTags, tag) && !hasTag(job.AddTags, tag) })
	for _, tag := range job.AddTags {
		if !hasTag(l.Tags, tag) {
			l.Tags = append(l.Tags, tag)
		}
	}
}

func hasTag(tags []string, tag string) bool {
	return slices.ContainsFunc(tags, func(other string) bool { return strings.TrimSpace(other) == strings.TrimSpace(tag) })
}
