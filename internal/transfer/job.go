package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"iter"
	"runtime/debug"
	"sync"

	"example.com/urlshort/internal/transfer/linkfile"
	"example.com/urlshort/shortener"
)

// errPresent is the outcome of a row whose code already leads to its target.
var errPresent = errors.New("the link is there already")

// A job is one import, real or dry.
type job struct {
	service   *shortener.Service
	caller    shortener.Caller
	owner     string
	rehearsal *rehearsal // nil in a real import

	report report
	// halt fails every remaining row once memory or the store has given out, so
	// that the first such line is where to go on from.
	halt  error
	links []shortener.Link // of the batch at hand
}

// run imports the records. It returns an error only if nothing can be reported:
// the caller has left, or the job was halted before it had done anything.
func (j *job) run(ctx context.Context, records iter.Seq[linkfile.Record]) error {
	// The next batch is read while this one is stored, or waits for the disk.
	batches, stop := make(chan []linkfile.Record), make(chan struct{})
	var reader sync.WaitGroup
	var broken error
	defer reader.Wait()
	defer close(stop)
	reader.Go(func() {
		defer close(batches)
		// The server survives a panic in a handler. One here would end it, and its links.
		defer func() {
			if value := recover(); value != nil {
				broken = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
			}
		}()
		for batch := range inBatches(records) {
			select {
			case batches <- batch:
			case <-stop:
				return
			}
		}
	})
	for batch := range batches {
		if err := j.settle(ctx, batch); err != nil {
			return err
		}
	}
	return broken
}

// inBatches fills two slices in turn: a batch is valid until the one after it
// has been taken.
func inBatches(records iter.Seq[linkfile.Record]) iter.Seq[[]linkfile.Record] {
	return func(yield func([]linkfile.Record) bool) {
		var batch, other []linkfile.Record
		for record := range records {
			if batch = append(batch, record); len(batch) == batchSize {
				if !yield(batch) {
					return
				}
				batch, other = other[:0], batch
			}
		}
		yield(batch)
	}
}

// settle gives each record of a batch its outcome, and reports them in order.
func (j *job) settle(ctx context.Context, batch []linkfile.Record) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	j.links = j.links[:0]
	for i := range batch {
		record := &batch[i]
		record.Link.Owner = cmp.Or(record.Link.Owner, j.owner)
		if record.Err == nil && !isOwner(record.Link.Owner) {
			record.Err = shortener.Errorf(shortener.InvalidField, "owner", "owner %s.", ownerRule)
		}
		if record.Err = cmp.Or(record.Err, j.halt); record.Err == nil {
			j.links = append(j.links, record.Link)
		}
	}

	links, errs := j.links, j.add(ctx, j.links)
	for i := range batch {
		record := &batch[i]
		if record.Err == nil {
			record.Err = errs[0]
			if record.Err == nil && record.Link.Code == "" && j.rehearsal == nil {
				j.report.addCreated(record.Line, links[0].Code)
			}
			links, errs = links[1:], errs[1:]
		}
		if reason := shortener.ReasonOf(record.Err); reason == shortener.OutOfMemory || reason == shortener.Unavailable {
			j.halt = record.Err
		}
		j.report.add(record)
	}
	if j.report.imported == 0 || j.rehearsal != nil {
		return j.halt
	}
	return nil
}

// add stores links, or rehearses that, and returns nil, errPresent or a failure for each.
func (j *job) add(ctx context.Context, links []shortener.Link) []error {
	if len(links) == 0 {
		return nil
	}
	if j.rehearsal != nil {
		errs := make([]error, len(links))
		for i, link := range links {
			errs[i] = j.rehearse(ctx, link)
		}
		return errs
	}
	errs := j.service.Import(ctx, j.caller, links)
	for i, err := range errs {
		if shortener.ReasonOf(err) == shortener.AliasTaken {
			errs[i] = cmp.Or(j.compare(ctx, links[i]), taken(links[i].Code)) // if it has just been deleted
		}
	}
	return errs
}

// compare returns the outcome for a link if its code is in use, and nil if that is free.
func (j *job) compare(ctx context.Context, link shortener.Link) error {
	old, err := j.service.Get(ctx, link.Code)
	switch {
	case shortener.ReasonOf(err) == shortener.Unavailable:
		return err
	case err != nil || old.Code != link.Code: // codes that differ in case are both kept
		return nil
	case old.URL == link.URL:
		return errPresent
	}
	return taken(link.Code)
}

func taken(code string) error {
	return shortener.Errorf(shortener.AliasTaken, "code", "The code %q already leads to another target. Give this row another code, or delete that link.", code)
}

// A rehearsal remembers the links that a dry run would have added, to judge a
// later row with the same code. Hashes take a fraction of the links' memory;
// among ten million codes, two collide once in 300,000 runs.
type rehearsal struct {
	seed    maphash.Seed
	targets map[uint64]uint64 // by code
	room    func() int64
}

func newRehearsal(room func() int64) *rehearsal {
	return &rehearsal{maphash.MakeSeed(), map[uint64]uint64{}, room}
}

func (j *job) rehearse(ctx context.Context, link shortener.Link) error {
	link, err := j.service.Prepare(j.caller, link)
	if err != nil || link.Code == "" {
		return err
	}
	r := j.rehearsal
	code, target := maphash.String(r.seed, link.Code), maphash.String(r.seed, link.URL)
	switch earlier, seen := r.targets[code]; {
	case seen && earlier == target:
		return errPresent
	case seen:
		return taken(link.Code)
	case r.room() <= 0:
		return noRoom()
	}
	if err := j.compare(ctx, link); err != nil {
		return err
	}
	r.targets[code] = target
	return nil
}
