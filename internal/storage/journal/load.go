package journal

import (
	"context"
	"fmt"
	"strings"
)

// Load fills an empty state from the directory, and keeps it from then on. Only
// if all is intact does it change anything: it cuts off a torn tail, and removes
// what a compaction left behind.
func (j *Journal) Load(state State) error {
	j.state = state
	if j.dir == nil {
		return nil
	}
	early := earlyHits{}
	if err := j.found.each(j.dir, func(r *reader) error { return j.replay(r, early) }); err != nil {
		return err
	}
	// In a pass of their own, or those of a link that a later record deletes would stay.
	if err := j.found.each(j.dir, j.loadAnalytics); err != nil {
		return err
	}
	for code := range early {
		if e, err := state.Links.Get(context.Background(), code); err == nil && state.Analytics != nil {
			state.Analytics.Missed(e.Link)
			j.Clicked(code, e.Seq, e.Hits) // so that the next start does not report it again
		}
	}
	if err := j.resume(); err != nil {
		j.out.close()
		return err
	}
	return nil
}

func (j *Journal) replay(r *reader, early earlyHits) error {
	var held contents
	inSnapshot := r.header.role != roleJournal
	err := r.all(func(rec *record, raw string) error {
		held.count(rec.kind, len(raw), rec.change.Link.Seq)
		if rec.change.Token != "" {
			var own record // Tokens keeps strings, and those of rec would keep their whole frame
			own.decode(strings.Clone(raw))
			j.remember(own.change.Token, own.change.Link)
		}
		switch rec.kind {
		case kindNamed:
			j.named.apply(rec.named)
		case kindPut, kindRemove, kindCount:
			if !inSnapshot {
				j.usage.note(j.state.Links, &rec.change)
			}
			if !inSnapshot && r.version >= 3 { // earlier versions repeated no total
				early.note(j.state.Links, &rec.change)
			}
			j.state.Links.Replay(rec.change)
		}
		if j.state.Loaded != nil {
			j.state.Loaded(len(raw))
		}
		return nil
	})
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
			j.log.Warn("cut off a torn tail; after a crash, that is a write which was never answered",
				"file", journalName(last.number), "offset", last.size, "bytes", last.torn)
		}
		for _, file := range journals {
			j.out.written.Add(file.size)
		}
		if last.version < formatVersion {
			j.log.Info("upgrading the data directory, which earlier versions of urlshort will then refuse", "from", last.version, "to", formatVersion)
			j.out.retire()
		}
	}
	if j.found.snapshot == 0 { // so that the secret is in two files before any key is made with it
		return j.compact(context.Background())
	}
	j.sweep()
	return nil
}
