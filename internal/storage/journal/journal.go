// Package journal makes a store outlast its process, with plain files.
//
// Memory stays the only thing that is read while serving. A directory holds
//
//	snapshot-00000007   everything, as it was at some time after journal 7 began
//	journal-00000007    each change since, synced before it was answered
//
// and a start replays the one and then the other. Changes state results, so it
// does no harm that the snapshot, which is taken while writes go on, already
// shows some of them. To compact is to begin journal 8, write snapshot 8, and
// remove both sevens; a crash before the last step finds 7, 7 and 8.
//
// A Journal is used in this order: Open (or InMemory), KeyOptions, Load, Run, Close.
package journal

import (
	"context"
	"errors"
	"io"
	"iter"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"example.com/urlshort/internal/storage/journal/disk"
	"example.com/urlshort/keygen"
	"example.com/urlshort/store"
)

// State is all that a Journal keeps. Only Links is needed.
type State struct {
	Links     *store.Store
	Tokens    Tokens
	Analytics Analytics
	// Yield is called between the records of a snapshot, with no lock held, and may wait.
	Yield func()
	// Loaded is told the bytes of each record that Load has replayed, and may wait.
	Loaded func(bytes int)
}

// Tokens are idempotency records: each a token, and the link that was its answer.
type Tokens interface {
	// Remember may be told of a record more than once. It must not write to the store.
	Remember(token string, link store.Link)
	All() iter.Seq2[string, store.Link]
}

// Analytics are kept as opaque records. A replay may repeat one, or give one that the snapshot already shows.
type Analytics interface {
	// Dump emits every record, or those that changed since the last such call.
	// They hold the click of every hit that was counted before the call.
	Dump(all bool, emit func(record []byte) error) error
	// Load is called once all links are back, also for some that are not.
	Load(record []byte) error
	// Missed is called after Load, with each link whose latest clicks a crash has lost.
	Missed(link store.Link)
}

// blockSize is how many keys one fsync pays for, and a restart may skip.
const blockSize = 1 << 14

// A Journal is a store.Journal, a keygen.Source and an access.Records. It is safe
// for concurrent use once Load has returned.
type Journal struct {
	state State
	taps  taps
	named namedRecords

	keys      atomic.Pointer[keys]
	reserving sync.Mutex // held through Reserve, fsync and all
	leapt     bool       // this process has reserved a block; guarded by reserving

	// The rest is unused without a directory.
	dir     disk.Dir
	lock    io.Closer
	log     *slog.Logger
	found   survey // from Open, for Load
	out     appender
	clicked clickedSet
	unsaved records // what saveHits has yet to write
	usage   usage
	wake    chan struct{} // says that a compaction may be due
	// behind is set while a restored backup stands in for a snapshot.
	behind                          atomic.Bool
	compactions, compactionFailures atomic.Int64
}

// InMemory returns a Journal that touches no disk, and only serves Backup and named records.
func InMemory() *Journal {
	j := new(Journal)
	j.keys.Store(&keys{secret: keygen.NewSecret()})
	return j
}

// KeyOptions returns the options for a generator that carries on where the last left off.
func (j *Journal) KeyOptions() keygen.Options {
	k := j.currentKeys()
	return keygen.Options{Secret: k.secret, Position: k.mark, Source: j}
}

func (j *Journal) currentKeys() keys { return *j.keys.Load() }

// Reserve implements keygen.Source. The block's end is on the disk before any
// of its numbers is used. Nothing tells a directory from an older copy of it,
// so the first block of every process comes after a leap.
func (j *Journal) Reserve(context.Context) (block keygen.Block, err error) {
	j.reserving.Lock()
	defer j.reserving.Unlock()
	old := j.currentKeys()
	k := old
	if j.dir != nil && !j.leapt {
		k.skip(keygen.Leap())
	}
	block.First = k.mark
	k.skip(blockSize)
	block.End = k.mark

	// Memory first. The other way round, a compaction that came in between would
	// copy the old keys, and remove the only journal with the new.
	j.keys.Store(&k)
	if err := j.append(records(nil).keys(k)); err != nil {
		j.keys.Store(&old)
		return block, err
	}
	j.leapt = true
	return block, nil
}

func (k *keys) skip(n uint64) { k.mark = min(k.mark+n, keygen.Space) }

// merge takes in another copy of the keys, unless it has another secret.
func (k *keys) merge(other keys) bool {
	if k.secret != other.secret && k.secret != (keygen.Secret{}) {
		return false
	}
	k.secret, k.mark = other.secret, max(k.mark, other.mark)
	if other.adminKey != "" {
		k.adminKey = strings.Clone(other.adminKey)
	}
	return true
}

// Record implements store.Journal.
func (j *Journal) Record(changes []store.Change) error {
	if j.dir == nil && !j.taps.any() {
		return nil
	}
	recs := make(records, 0, 512) // enough for most writes to be encoded on the stack
	for i := range changes {
		start := len(recs)
		if cap(recs)-start < 512 {
			recs = slices.Grow(recs, 2*start) // append's smaller steps would copy a batch five times
		}
		recs = recs.change(&changes[i])
		if len(recs)-start > recordOverhead+maxBody {
			return errTooLarge
		}
	}
	if j.dir != nil {
		if err := j.append(recs); err != nil {
			return err
		}
		// The store still holds their locks, so a snapshot that replaces this
		// journal is waiting, and will find the tokens.
		for i := range changes {
			j.usage.note(j.state.Links, &changes[i])
			j.remember(changes[i].Token, changes[i].Link)
			if c := &changes[i]; c.Op == store.OpCount {
				j.Clicked(c.Link.Code, c.Link.Seq, c.Link.Hits) // see earlyHits
			}
		}
		j.wakeIfDue()
	}
	j.taps.add(recs)
	return nil
}

func (j *Journal) remember(token string, link store.Link) {
	if token != "" && j.state.Tokens != nil {
		j.state.Tokens.Remember(token, link)
	}
}

// append returns once recs are on the disk, if there is one.
func (j *Journal) append(recs records) error {
	if j.dir == nil || len(recs) == 0 {
		return nil
	}
	return j.out.append(recs)
}

// Clicked implements store.Journal.
func (j *Journal) Clicked(code string, seq, hits uint64) {
	if j.dir != nil {
		j.clicked.add(code, total{seq, hits})
	}
}

// Status is how a Journal is doing.
type Status struct {
	Failing            bool  // writes are being refused
	Failures           int64 // times that a journal had to be given up
	Syncs              int64
	Bytes              int64 // in the snapshot and the journals
	Compactions        int64
	CompactionFailures int64
}

// Status never waits for the disk.
func (j *Journal) Status() Status {
	return Status{
		Failing: j.out.err() != nil, Failures: j.out.failures.Load(), Syncs: j.out.syncs.Load(),
		Bytes:       j.usage.total(j.out.written.Load()),
		Compactions: j.compactions.Load(), CompactionFailures: j.compactionFailures.Load(),
	}
}

// Close saves the hits and analytics that are still unsaved, and frees the
// directory. Run must have returned. Later writes fail.
func (j *Journal) Close() (err error) {
	if j.dir == nil {
		return nil
	}
	if !errors.Is(j.out.err(), errClosed) {
		err = j.saveAll()
	}
	j.out.close()
	return errors.Join(err, j.lock.Close())
}
