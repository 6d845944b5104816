package journal

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
)

var errOutpaced = errors.New("journal: links changed faster than the backup was read")

// Backup writes one file of everything, while writes go on.
//
// It is a snapshot of memory, followed by the changes made while that was being
// taken, and so shows the links as they were at a single moment. Those changes
// wait in memory, up to limit bytes. A slow reader holds no lock and no file.
func (j *Journal) Backup(ctx context.Context, out io.Writer, limit int64) error {
	t := j.taps.open(limit)
	defer j.taps.close(t)
	_, err := j.writeState(ctx, out, header{role: roleBackup}, func(w *writer) error {
		j.taps.close(t)
		if t.room < 0 {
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
// early for it still holds its lock, so Store.All waits for it and shows it.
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
		t.room -= int64(len(own) + sliceCost)
		if t.room < 0 {
			t.writes = nil
		} else {
			t.writes = append(t.writes, own)
		}
	}
}
