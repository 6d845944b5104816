package clicks

import (
	"math"
	"slices"
)

// A table is stored as records, of which a later one replaces an earlier one
// about the same thing. Numbers are varints.
//
//	version (1), 0, the VisitorKey's 16 bytes, Table.lost
//	version (1), 1, Seq, length of code, code, a stored rollup (see encoding.go)
const (
	recordVersion           = 1
	recordTable, recordLink = 0, 1
)

// Dump emits the whole table or, if all is false, what has changed since the
// last call with all false. Each record is under 1 MiB, and is emit's to keep.
// No lock is held while emit runs. After an error from emit, which Dump returns,
// that record and those not yet emitted still count as changed.
func (t *Table) Dump(all bool, emit func(record []byte) error) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	send := func(record []byte, changed *bool) {
		*changed = *changed && all
		t.unlocked(func() { err = emit(slices.Clone(record)) })
		*changed = *changed || err != nil
	}

	var b []byte
	if all || t.changed {
		b = append(appendNumbers(b, recordVersion, recordTable), t.key[:]...)
		if send(appendNumbers(b, uint64(t.lost)), &t.changed); err != nil {
			return err
		}
	}
	for id, e := range t.walk(t.entries) {
		if all || e.changed {
			b = e.appendTo(appendBytes(appendNumbers(b[:0], recordVersion, recordLink, id.seq), e.code))
			if send(b, &e.changed); err != nil {
				return err
			}
		}
	}
	return nil
}

// Load takes in a record of Dump's, and keeps no reference to it. It ignores the
// record of a link that is gone, so the links must be loaded first.
func (t *Table) Load(record []byte) error {
	d := decoder{rest: record}
	if version := d.number(); version != recordVersion && !d.failed {
		return errVersion(version)
	}
	if d.upTo(recordLink) == recordLink {
		return t.loadLink(&d)
	}
	key, lost := d.take(uint64(len(VisitorKey{}))), d.upTo(math.MaxInt64)
	if d.failed || d.more() {
		return errDamaged
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.key, t.changed = VisitorKey(key), t.lost > int64(lost)
	t.lost = max(t.lost, int64(lost))
	return nil
}

func (t *Table) loadLink(d *decoder) error {
	seq, code := d.number(), string(d.bytes())
	var rollup Rollup
	if err := rollup.UnmarshalBinary(d.rest); err != nil {
		return err
	}
	// Room is made first, so that the coldest links lose, and not the last in the file.
	t.shed()
	allowance, id := t.allowance(), idOf(code, seq)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remove(id)
	if e := t.admit(code, seq, rollup.last, allowance); e != nil {
		e.Rollup = rollup
		t.held += int64(rollup.size())
		if e.Since(t.opts.Now().Add(-MaxWindow)) > 0 {
			e.recent, t.recent[id] = true, e
		}
	}
	return nil
}
