// Package bulk changes or deletes many links at once: POST /api/v1/bulk, and the
// same for the web page.
//
// Each link gets all of its change in one write, and a job states a result, never
// a difference. So a job that was cut short can simply be run again.
package bulk

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"sync"

	"example.com/urlshort/internal/access"
	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/internal/link"
	"example.com/urlshort/internal/server"
	"example.com/urlshort/shortener"
)

const (
	maxMatches = 100_000
	// maxErrors are described, and any more only counted.
	maxErrors = 1000
	// width links are written at once, so that they share the wait for the disk. Each
	// holds a shard of the store meanwhile, and most shards must stay free for others.
	width = 32
	// workBytes is the errors, and the links that are being read and written.
	workBytes = 768 << 10
)

// A Job is what to do, and to which links.
type Job struct {
	Codes  []string        // as they are stored
	Filter *catalog.Filter // in place of Codes

	Set                 func(*shortener.Settings) // as in Service.Edit; may be nil
	RemoveTags, AddTags []string                  // after Set, in this order
	Owner               string                    // to hand the links over to
	Delete              bool                      // in place of all those

	DryRun bool
}

// A Result counts links. One that was as it should be has matched, and neither changed nor failed.
type Result struct {
	Matched int       `json:"matched"`
	Changed int       `json:"changed"`
	Failed  int       `json:"failed"`
	Errors  []Failure `json:"errors"`
}

// A Failure says why a link was left as it was.
type Failure struct {
	Code   string           `json:"code"`
	Domain string           `json:"domain,omitempty"`
	Reason shortener.Reason `json:"reason"`
	Detail string           `json:"detail"`
}

// Run does a job for the caller. It stops with an error when the store is away or
// the caller leaves. It may outlast the server's timeouts: see server.NewStream.
func Run(r *server.Request, job Job) (Result, error) {
	result := Result{Errors: []Failure{}}
	if err := job.check(r); err != nil {
		return result, err
	}
	batch := make([]shortener.Link, 0, width)
	for l, err := range job.links(r) {
		if err != nil {
			return result, err
		}
		if batch = append(batch, l); len(batch) == width {
			if err := job.applyAll(r, batch, &result); err != nil {
				return result, err
			}
			batch = batch[:0]
		}
	}
	err := job.applyAll(r, batch, &result)
	return result, err
}

// check counts the matches in a walk of its own, which costs less than holding their
// codes would: a server that is full must still be able to delete.
func (job Job) check(r *server.Request) error {
	edits := job.Set != nil || len(job.AddTags) > 0 || len(job.RemoveTags) > 0 || job.Owner != ""
	switch {
	case !edits && !job.Delete:
		return shortener.Errorf(shortener.InvalidField, "", "Say what to do, with set, addTags, removeTags, owner or delete.")
	case edits && job.Delete:
		return shortener.Errorf(shortener.InvalidField, "delete", "delete cannot go with set, addTags, removeTags or owner.")
	case job.Owner != "" && !r.Caller.Admin:
		return shortener.Errorf(shortener.Forbidden, "owner", "Only an admin may hand links over.")
	case job.Owner != "" && access.CheckName(job.Owner) != nil:
		return shortener.Errorf(shortener.InvalidField, "owner", "owner cannot be used: %v.", access.CheckName(job.Owner))
	}
	if err := r.Reserve(workBytes); err != nil {
		return err
	}
	matches := 0
	for _, err := range job.links(r) {
		if matches++; err != nil {
			return err
		} else if matches > maxMatches {
			return shortener.Errorf(server.TooLarge, "filter", "More than 100,000 links match, and nothing was changed. Narrow the filter.")
		}
	}
	return nil
}

// links yields the job's links. Those that it names have only their Code.
func (job Job) links(r *server.Request) iter.Seq2[shortener.Link, error] {
	if job.Filter != nil { // a further name is newer than its link, and is deleted before it but handed over after it
		return r.Catalog().All(r.Context(), catalog.Query{Caller: r.Actor(), Filter: *job.Filter, OldestFirst: job.Owner != ""})
	}
	return func(yield func(shortener.Link, error) bool) {
		seen := map[string]bool{}
		for _, code := range job.Codes {
			if !seen[code] && !yield(shortener.Link{Code: code}, nil) {
				return
			}
			seen[code] = true
		}
	}
}

func (job Job) applyAll(r *server.Request, batch []shortener.Link, result *Result) (stopped error) {
	var changed [width]bool
	var errs [width]error
	var writes sync.WaitGroup
	for i, l := range batch {
		writes.Go(func() { changed[i], errs[i] = job.apply(r, l) })
	}
	writes.Wait()

	for i, l := range batch {
		if errs[i] != nil && job.Owner != "" { // perhaps a name that overtook its link
			changed[i], errs[i] = job.apply(r, l)
		}
		if result.Matched++; errs[i] == nil {
			if changed[i] {
				result.Changed++
			}
			continue
		}
		problem := server.ProblemOf(errs[i])
		if problem.Reason == shortener.Unavailable || problem.Reason == server.Internal {
			stopped = errs[i]
		}
		if result.Failed++; result.Failed <= maxErrors {
			domain, code := link.Split(l.Code)
			result.Errors = append(result.Errors, Failure{code, domain, problem.Reason, problem.Detail})
		}
	}
	if stopped != nil {
		return stopped
	}
	return r.Context().Err()
}

func (job Job) apply(r *server.Request, l shortener.Link) (changed bool, err error) {
	if job.Filter == nil {
		if l, err = r.OwnLink(l.Code); err != nil {
			return false, err
		}
	}
	ctx, service, caller := r.Context(), r.Service(), r.Actor()
	switch {
	case job.Delete && job.DryRun:
		return true, nil
	case job.Delete:
		if err := service.Delete(ctx, caller, l.Code); shortener.ReasonOf(err) != shortener.Gone {
			return true, err
		}
		return true, nil // a name that went with its link just now
	}

	wanted := l
	wanted.Tags = slices.Clone(l.Tags)
	if job.change(&wanted.Settings); alike(l, wanted) && (job.Owner == "" || job.Owner == l.Owner) {
		return false, nil // which makes a second run quick
	}
	after, err := service.Revise(ctx, caller, l.Code, shortener.Revision{Change: job.change, Owner: job.Owner, DryRun: job.DryRun})
	if wanted.Settings = after.Settings; err == nil && job.DryRun {
		err = r.Fields().Admit(shortener.Proposal{Caller: caller, Link: wanted, Before: l})
	}
	return !alike(l, after), err
}

func (job Job) change(s *shortener.Settings) {
	if job.Set != nil {
		job.Set(s)
	}
	// Set may have given every link the same slice.
	s.Tags = slices.DeleteFunc(slices.Clone(s.Tags), func(tag string) bool { return has(job.RemoveTags, tag) && !has(job.AddTags, tag) })
	for _, tag := range job.AddTags {
		if !has(s.Tags, tag) {
			s.Tags = append(s.Tags, tag)
		}
	}
}

func has(tags []string, tag string) bool {
	return slices.ContainsFunc(tags, func(other string) bool { return strings.TrimSpace(other) == strings.TrimSpace(tag) })
}

func alike(a, b shortener.Link) bool {
	a.Hits = b.Hits
	return bytes.Equal(link.Append(nil, &a, ""), link.Append(nil, &b, ""))
}
