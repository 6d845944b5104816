package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/urlshort/internal/journal/disk"
	"example.com/urlshort/keygen"
)

var (
	errOutpaced = errors.New("journal: links changed faster than the backup was read")
	errNotEmpty = errors.New("the directory is not empty")
	errNoBackup = errors.New("part of a data directory, not a backup")
)

// Backup writes one file of everything, while writes go on.
//
// It is a snapshot of memory, followed by the changes made while that was being
// taken, and so shows the links as they were at a single moment. Those changes
// wait in memory, up to limit bytes. A slow reader holds no lock and no file.
func (j *Journal) Backup(ctx context.Context, out io.Writer, limit int64) error {
	t := j.taps.open(limit)
	defer j.taps.close(t)
	_, err := j.writeState(ctx, out, header{role: roleBackup}, func(w *writer) error {
		if j.taps.close(t); t.room < 0 {
			return errOutpaced
		}
		for _, recs := range t.writes {
			w.frame = append(w.frame, recs...)
			if err := w.spill(); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

// A tap collects the writes that are made while it is open. One that comes too
// early for it still holds its shard, so Store.All waits for it and shows it.
type tap struct {
	writes []records
	room   int64
}

type taps struct {
	count atomic.Int32 // len(all), for writers to read without mu
	mu    sync.Mutex
	all   []*tap
}

func (ts *taps) any() bool { return ts.count.Load() > 0 }

func (ts *taps) open(limit int64) *tap {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t := &tap{room: limit}
	ts.all = append(ts.all, t)
	ts.count.Store(int32(len(ts.all)))
	return t
}

func (ts *taps) close(t *tap) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.all = slices.DeleteFunc(ts.all, func(other *tap) bool { return other == t })
	ts.count.Store(int32(len(ts.all)))
}

func (ts *taps) add(recs records) {
	if !ts.any() {
		return
	}
	const sliceCost = 32
	own := append(make(records, 0, len(recs)), recs...)
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, t := range ts.all {
		if t.room -= int64(len(own) + sliceCost); t.room < 0 {
			t.writes = nil
		} else {
			t.writes = append(t.writes, own)
		}
	}
}

// leap moves the mark past any key that was issued and has left no trace: after
// a backup was taken, or in records that are lost. Four billion is far more than
// memory holds, and a fifty-thousandth of all keys. The random part keeps two
// restores of one backup apart.
func (k *keys) leap() {
	const distance = 1 << 32
	k.mark = min(k.mark+distance+rand.Uint64N(distance), keygen.Space)
}

// Restore turns a backup into a data directory, and touches nothing unless the
// backup is whole. Name is for errors.
func Restore(dir disk.Dir, name string, backup io.ReaderAt, size int64) error {
	r, err := newReader(name, backup, size)
	if err != nil {
		return err
	}
	if r.header.role != roleBackup {
		return fmt.Errorf("%s is %w", name, errNoBackup)
	}
	k := r.keys
	err = r.all(func(rec *record, _ string) error {
		if rec.kind == kindKeys {
			k.merge(rec.keys)
		}
		return nil
	})
	if err != nil {
		return err
	}

	// Lock would leave its file in a directory that is not ours. One that cannot
	// be listed is yet to be made, or fails below.
	if l, _ := list(dir); l.empty() {
		if err := vacant(dir); errors.Is(err, errNotEmpty) {
			return err
		}
	}
	lock, err := dir.Lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := vacant(dir); err != nil {
		return err
	}
	const number = firstJournal + 1
	err = draft(dir, snapshotName(number), func(out io.Writer) error {
		_, err := io.Copy(out, io.NewSectionReader(backup, 0, size))
		return err
	})
	if err != nil {
		return err
	}
	k.leap()
	return install(dir, number, k)
}

// vacant returns errNotEmpty if dir holds anything that someone could miss.
func vacant(dir disk.Dir) error {
	names, err := dir.List()
	for _, name := range names {
		if name != disk.LockName && name != "lost+found" && !isDraft(name) {
			return fmt.Errorf("%w: it holds %s", errNotEmpty, name)
		}
	}
	return err
}

// install gives a drafted snapshot its journal, and then its name. Until the
// last step the directory is refused, never taken for a new one.
func install(dir disk.Dir, number uint64, k keys) error {
	if _, err := draftJournal(dir, header{role: roleJournal, number: number}, k); err != nil {
		return err
	}
	if err := publish(dir, journalName(number)); err != nil {
		return err
	}
	return publish(dir, snapshotName(number))
}
