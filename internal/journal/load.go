package journal

import (
	"context"
	"fmt"
	"hash/maphash"
	"runtime"
	"strings"
	"sync"

	"example.com/urlshort/store"
)

// Load fills an empty state from the directory, and keeps it from then on. Only
// if all is sound does it change anything: it cuts off a torn tail, and removes
// what a compaction left behind.
func (j *Journal) Load(state State) error {
	j.state = state
	if j.dir == nil {
		return nil
	}
	if err := j.found.each(j.dir, j.replay); err != nil {
		return err
	}
	// In a pass of their own, or those of a link that a later record deletes would stay.
	if err := j.found.each(j.dir, j.loadAnalytics); err != nil {
		return err
	}
	if err := j.resume(); err != nil {
		j.out.close()
		return err
	}
	return nil
}

func (j *Journal) replay(r *reader) error {
	var held contents
	inSnapshot := r.header.role != roleJournal
	crew := newCrew(func(c *store.Change) {
		if !inSnapshot {
			j.usage.note(j.state.Links, c)
		}
		j.state.Links.Replay(*c)
	})
	err := r.all(func(rec *record, raw string) error {
		held.count(rec.kind, len(raw), rec.change.Link.Seq)
		if rec.change.Token != "" {
			var own record // Tokens keeps strings, and those of rec would keep their whole frame
			own.decode(strings.Clone(raw))
			j.remember(own.change.Token, own.change.Link)
		}
		if rec.kind == kindPut || rec.kind == kindRemove || rec.kind == kindCount {
			crew.add(&rec.change)
		}
		return nil
	})
	crew.finish()
	if inSnapshot {
		held.size = r.size
		j.usage.replace(baseline{contents: held})
		j.behind.Store(r.header.role == roleBackup) // its size says little of the state's
	}
	return err
}

func (j *Journal) loadAnalytics(r *reader) error {
	if j.state.Analytics == nil {
		return nil
	}
	return r.only(kindAnalytics, func(rec *record, _ string) error {
		if err := j.state.Analytics.Load([]byte(rec.analytics)); err != nil {
			return fmt.Errorf("analytics in %s: %w", r.name, err)
		}
		return nil
	})
}

func (j *Journal) resume() error {
	journals := j.found.journals
	if len(journals) == 0 {
		if _, _, err := j.out.rotate(); err != nil {
			return err
		}
	} else {
		last := journals[len(journals)-1]
		if err := j.out.resume(last); err != nil {
			return err
		}
		if last.torn > 0 {
			j.log.Warn("cut off a torn tail, which is a write that was never answered",
				"file", journalName(last.number), "offset", last.size, "bytes", last.torn)
		}
		for _, file := range journals {
			j.out.written.Add(file.size)
		}
	}
	if j.found.snapshot == 0 { // so that the secret is in two files before any key is made with it
		return j.compact(context.Background())
	}
	j.sweep()
	return nil
}

const (
	// Decoding is a fifth of the work, so one reader cannot feed more workers.
	maxWorkers = 4
	// batchSize changes make the cost of handing them over negligible.
	batchSize = 256
)

// A crew replays changes on several cores, since the store spends most of its
// time waiting for memory. Order matters only among the changes of one code, and
// those all go to one worker.
type crew struct {
	workers []worker
	spent   chan []store.Change
	done    sync.WaitGroup
}

type worker struct {
	next    []store.Change
	batches chan []store.Change
}

func newCrew(apply func(*store.Change)) *crew {
	const queued = 4 // batches, which is also all that bounds the crew's memory
	n := min(runtime.GOMAXPROCS(0), maxWorkers)
	c := &crew{workers: make([]worker, n), spent: make(chan []store.Change, n*(queued+2))}
	for i := range c.workers {
		batches := make(chan []store.Change, queued)
		c.workers[i].batches = batches
		c.done.Go(func() {
			for batch := range batches {
				for i := range batch {
					apply(&batch[i])
				}
				select {
				case c.spent <- batch[:0]:
				default:
				}
			}
		})
	}
	return c
}

func (c *crew) add(change *store.Change) {
	w := &c.workers[maphash.String(codeSeed, change.Link.Code)%uint64(len(c.workers))]
	if w.next = append(w.next, *change); len(w.next) < batchSize {
		return
	}
	w.batches <- w.next
	select {
	case w.next = <-c.spent:
	default:
		w.next = nil
	}
}

// finish returns once every change is applied.
func (c *crew) finish() {
	for _, w := range c.workers {
		w.batches <- w.next
		close(w.batches)
	}
	c.done.Wait()
}
