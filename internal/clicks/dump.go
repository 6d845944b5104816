package clicks

import (
	"math"
	"slices"

	"example.com/urlshort/internal/features/pack"
	"example.com/urlshort/shortener"
)

// A table is stored as records. Numbers are varints.
//
//	version (1), 0, the VisitorKey's 16 bytes, Table.lost
//	version (1), 1, Seq, length of code, code, a stored rollup (see encoding.go)
//	version (1), 2, and for each click: Seq, length of code, code, its number on that link, length of click, a stored click
//
// The first two replace what came before, and are all that a whole dump has. The third
// adds to it. A snapshot may already have some of its clicks, which their numbers show.
const (
	recordVersion                         = 1
	recordTable, recordLink, recordClicks = 0, 1, 2

	// maxUnsaved is some 80,000 clicks. Past it, links are saved whole.
	maxUnsaved = 4 << 20
)

// logClick notes for the next Dump the click that e has just counted. The caller holds the lock.
func (t *Table) logClick(e *entry, c *Click) {
	if e.changed || len(t.unsaved) >= t.unsavedLimit {
		t.markChanged(e)
		return
	}
	click := c.AppendTo(make(pack.Writer, 0, 128))
	t.unsaved = t.unsaved.Number(e.seq).Text(e.code).Number(e.count)
	t.unsaved = append(t.unsaved.Number(uint64(len(click))), click...)
}

// markChanged has the next Dump emit all of e. The caller holds the lock.
func (t *Table) markChanged(e *entry) {
	e.changed = true
	t.entryChanged.Store(true)
}

// Dump emits the whole table or, if all is false, what has changed since the last
// such call. Either way it has every click that was made before the call. No lock is
// held while emit runs. A record is emit's to keep, and is not repeated if emit fails.
func (t *Table) Dump(all bool, emit func(record []byte) error) error {
	t.opts.Flush()
	if all {
		if err := t.dumpHead(emit); err != nil {
			return err
		}
		return t.dumpLinks(true, emit)
	}
	t.mu.Lock()
	clicks := t.unsaved
	t.unsaved = make(pack.Writer, 0, len(clicks))
	t.unsavedLimit = int(min(t.budget.emptyRoom/overdraftShare, maxUnsaved))
	t.mu.Unlock()
	var err error
	if len(clicks) > 0 {
		err = emit(append([]byte{recordVersion, recordClicks}, clicks...))
	}
	if err == nil && t.headChanged.Swap(false) {
		err = t.dumpHead(emit)
	}
	if err == nil && t.entryChanged.Swap(false) {
		err = t.dumpLinks(false, emit)
	}
	if err != nil {
		t.headChanged.Store(true)
		t.entryChanged.Store(true)
	}
	return err
}

func (t *Table) dumpHead(emit func(record []byte) error) error {
	return emit(append(pack.Writer{recordVersion, recordTable}, t.key[:]...).Number(uint64(t.lost.Load())))
}

func (t *Table) dumpLinks(all bool, emit func(record []byte) error) error {
	var w pack.Writer
	for _, e := range t.entries.Range {
		w = w[:0]
		t.update(e, func() {
			if !e.deleted && (all || e.changed) {
				w = e.AppendTo(w.Number(recordVersion).Number(recordLink).Number(e.seq).Text(e.code))
				e.changed = e.changed && all
			}
		})
		if len(w) == 0 {
			continue
		}
		if err := emit(slices.Clone(w)); err != nil {
			return err
		}
	}
	return nil
}

// Load takes in a record of Dump's, however little room there is, and keeps no
// reference to it. It ignores the clicks of a link that is gone, so the links
// must be loaded first.
func (t *Table) Load(record []byte) (err error) {
	in := pack.Reader{Rest: string(record)}
	if version := in.Number(); version != recordVersion && !in.Bad {
		return errVersion(version)
	}
	switch in.UpTo(recordClicks) {
	case recordTable:
		in.Rest = in.Rest[copy(t.key[:], in.Rest):]
		t.lost.Store(int64(in.UpTo(math.MaxInt64)))
		t.headChanged.Store(false)
	case recordLink:
		e := t.loadEntry(&in)
		rollup, err := ReadRollup(in.Rest)
		if err == nil {
			t.update(e, func() { e.Rollup = *rollup })
			e.count = e.total()
		}
		return err
	case recordClicks:
		for in.Rest != "" && err == nil {
			e := t.loadEntry(&in)
			number := in.Number()
			click := in.Text()
			if number > e.count {
				t.update(e, func() { err = e.AddStored(click) })
				e.count = number
			}
		}
	}
	if !in.Done() {
		return errDamaged
	}
	return err
}

func (t *Table) loadEntry(in *pack.Reader) *entry {
	seq := in.Number()
	e := t.entry([]byte(in.Text()), seq)
	if !e.deleted {
		t.markRecent(e) // until Run prunes the list
	}
	return e
}

// Missed notes, after Load, that a crash came between a link's hits and their clicks.
func (t *Table) Missed(link shortener.Link) {
	if link.URL == "" { // a further name, whose clicks are its link's
		return
	}
	e := t.entry([]byte(link.Code), link.Seq)
	if e.count < link.Hits {
		since := minuteOf(max(e.last, link.CreatedAt.Unix()))
		e.missing = e.missing.union(period{since, minuteOf(t.opts.Now().Unix()) + 1})
		t.markChanged(e)
	}
}
