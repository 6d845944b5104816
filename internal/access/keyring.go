package access

import (
	"context"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// keysKind has a record for each key that was made through the API: by its id, its line as in a key file.
	keysKind string = "keys"
	// revoked is the record of a first key that no longer counts.
	revoked = "revoked"

	maxMadeKeys = 10_000 // each node reads them all, twice a second while they are in use
	// What has been read is believed for freshFor, and so a revoked key is refused within a second.
	freshFor    = 500 * time.Millisecond
	readTimeout = time.Second
)

// A Keyring holds the keys that are made while servers run. It is safe for concurrent use.
//
// While the records cannot be read, the last keys that were read stay in force:
// a node that has lost its store must still show its metrics.
type Keyring struct {
	records Records
	now     func() time.Time

	mu    sync.Mutex    // held through a read
	begun atomic.Uint64 // reads so far
	last  atomic.Pointer[reading]
}

// A reading is the records at one time.
type reading struct {
	number uint64
	at     time.Time // when it began
	values map[string]string
	keys   *Keys
	err    error // if set, values and keys are those of an earlier reading
}

// OpenKeyring reads the keys in records.
func OpenKeyring(ctx context.Context, records Records, now func() time.Time) (*Keyring, error) {
	k := &Keyring{records: records, now: now}
	values, err := records.All(ctx, keysKind)
	k.last.Store(&reading{at: now(), values: values, keys: parseRecords(values)})
	return k, err
}

// recent returns a reading that is at most freshFor old. A nil Keyring is empty.
func (k *Keyring) recent() *reading {
	if k == nil {
		return &reading{keys: new(Keys)}
	}
	last := k.last.Load()
	if age := k.now().Sub(last.at); age >= 0 && age < freshFor {
		return last
	}
	return k.after(last.number)
}

// latest returns a reading that began after the call did.
func (k *Keyring) latest() *reading {
	if k == nil {
		return &reading{keys: new(Keys)}
	}
	return k.after(k.begun.Load())
}

// after returns a reading with a higher number. Those who wait together share one.
func (k *Keyring) after(number uint64) *reading {
	k.mu.Lock()
	defer k.mu.Unlock()
	next := *k.last.Load()
	if next.number > number {
		return &next
	}
	next.number = k.begun.Add(1)
	next.at = k.now()
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout) // one caller's leaving must not fail the others
	defer cancel()
	values, err := k.records.All(ctx, keysKind)
	next.err = err
	if err != nil {
		next.at = k.now() // or a slow failure would be out of date at once
	} else if !maps.Equal(values, next.values) {
		next.values, next.keys = values, parseRecords(values)
	}
	k.last.Store(&next)
	return &next
}

// update changes the records, and puts the change in force on this node.
func (k *Keyring) update(ctx context.Context, change func(values map[string]string) error) error {
	defer k.latest()
	return k.records.Update(ctx, keysKind, change)
}

// parseRecords passes over what it cannot read, such as a role of a later version: that key opens nothing.
func parseRecords(values map[string]string) *Keys {
	keys := new(Keys)
	for _, value := range values {
		if e, err := parseEntry(strings.Fields(value)); err == nil {
			e.source = FromAPI
			keys.put(e)
		}
	}
	return keys
}

// findKey returns the first key that find finds: among those that the server
// was started with, and then among those made since, perhaps just now on another node.
func (g *Guard) findKey(find func(*Keys) (entry, bool)) (entry, bool) {
	if e, ok := find(g.opts.Keys()); ok {
		return e, e.source == FromFile || g.opts.Keyring.recent().values[e.hash.id()] != revoked
	}
	if e, ok := find(g.opts.Keyring.recent().keys); ok {
		return e, true
	}
	return find(g.opts.Keyring.latest().keys)
}
