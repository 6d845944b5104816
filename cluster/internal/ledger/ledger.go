// Package ledger carries counts to Valkey cheaply, and exactly once.
//
// To change a key for each link that was clicked would cost Valkey nearly what the
// redirect costs the node. So each partition has a ledger: one string, to which a
// node appends all that it has for the partition's links.
//
//	node ─ Append ─→ ledger ─ Settle ─→ each link's own keys
//
// A reader looks at both the link's keys and the ledger. Once a ledger is long, the
// node that made it so sums it up and moves it to the links, in one script. A link
// that was clicked a hundred times meanwhile is then written once.
//
// A node numbers its batches, and has at most one under way for each partition. The
// script that appends a batch records its number, so one whose answer was lost can
// be sent again, unchanged, until an answer comes.
package ledger

import (
	"context"
	cryptorand "crypto/rand"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/urlshort/cluster/internal/valkey"
)

const (
	// settleBatch ledgers are settled at once: a millisecond or two of a server's time each.
	settleBatch = 8
	// Each Tidy settles this many ledgers in turn, long or not, so that what they
	// say of deleted links is gone within a quarter of an hour.
	rota = 2
)

// A number is remembered for a week. A node that is cut off for longer may count its
// last batch twice.
const appendOnce = `
local last = redis.call('GETDEL', KEYS[2]) or '0'
local seen = tonumber(last) >= tonumber(ARGV[1])
redis.call('SET', KEYS[2], seen and last or ARGV[1], 'EX', 604800)
return redis.call('APPEND', KEYS[1], seen and '' or ARGV[2])`

// A full server runs the first, which begins by deleting, and refuses the second.
var (
	appendAlways = valkey.NewScript(appendOnce)
	appendIfRoom = valkey.NewScript("#!lua" + appendOnce)
)

// settlements, after a ledger's key, is the key of how often it has been settled.
const settlements = ":settlements"

var readLedger = valkey.NewScript(`return redis.call('MGET', KEYS[1], KEYS[2])`)

// NewSettlement returns the script for Options.Settlement. Its body finds the keys
// and arguments that Options.Sum gave from KEYS[2] and ARGV[2] on, and returns an
// array. It runs only if the entries that were summed are still in the ledger: no
// settlement has been counted since they were read, and they end as they did.
func NewSettlement(body string) *valkey.Script {
	return valkey.NewScript(`
local ledger, settlements = KEYS[1], table.remove(KEYS)
local count, ending, from = table.remove(ARGV), table.remove(ARGV), ARGV[1]
local rest = redis.call('GETRANGE', ledger, from, -1)
if (redis.call('GET', settlements) or '') ~= count or rest:sub(1, #ending) ~= ending then return {} end
redis.call('DEL', ledger)
if #rest > #ending then redis.call('SET', ledger, rest:sub(#ending + 1)) end
redis.call('INCR', settlements)
` + body)
}

// Options configure a Ledger. Take and Sum are called by one goroutine at a time.
type Options struct {
	DB   *valkey.DB
	Name string
	// Long is the bytes at which a ledger is settled, on average.
	Long int64
	// Optional makes batches wait while a server is full.
	Optional bool

	// Take returns the entries that this node has gathered for a partition, if any.
	Take func(valkey.Partition) string
	// Sum turns a ledger's entries into the keys and arguments of Settlement.
	Sum        func(p valkey.Partition, entries string) (keys, args []string)
	Settlement *valkey.Script
	// Settled, if set, is given what Settlement returned.
	Settled func(context.Context, []string)
}

// A Ledger is one node's end of the ledgers with one name. It is safe for concurrent use.
type Ledger struct {
	opts   Options
	marker string

	appending sync.Mutex
	number    uint64
	unsure    [valkey.Partitions]atomic.Pointer[valkey.Command]
	long      [valkey.Partitions]atomic.Bool

	settling sync.Mutex
	turn     valkey.Partition
}

// New returns a node's end of the ledgers, whose Append and Tidy someone must call.
func New(opts Options) *Ledger {
	return &Ledger{opts: opts, marker: "sent:" + cryptorand.Text()[:16], turn: rand.N[valkey.Partition](valkey.Partitions)}
}

// Key returns the key of a partition's ledger.
func (l *Ledger) Key(p valkey.Partition) string { return l.opts.DB.Key(p, l.opts.Name) }

// Stuck reports whether a partition has a batch that has not been answered yet.
func (l *Ledger) Stuck(p valkey.Partition) bool { return l.unsure[p].Load() != nil }

// Tidy settles the ledgers that are due, and reports whether no batch is stuck.
func (l *Ledger) Tidy(ctx context.Context) bool {
	l.settling.Lock()
	for range rota {
		l.turn = (l.turn + 1) % valkey.Partitions
		l.long[l.turn].Store(true)
	}
	l.settling.Unlock()
	l.Settle(ctx, slices.DeleteFunc(valkey.AllPartitions(), func(p valkey.Partition) bool { return !l.long[p].Swap(false) }))
	return !slices.ContainsFunc(valkey.AllPartitions(), l.Stuck)
}

// Append sends, for each of the partitions, which must differ, first a batch that is
// stuck, and then what Take returns. It waits for an Append that is under way.
func (l *Ledger) Append(ctx context.Context, partitions []valkey.Partition) {
	script := appendAlways
	if l.opts.Optional {
		script = appendIfRoom
	}
	l.appending.Lock()
	defer l.appending.Unlock()
	l.attempt(ctx, partitions)
	var fresh []valkey.Partition
	for _, p := range partitions {
		if l.Stuck(p) {
			continue
		}
		if entries := l.opts.Take(p); entries != "" {
			l.number++
			cmd := script.Run([]string{l.Key(p), l.opts.DB.Key(p, l.marker)}, valkey.Int(l.number), entries)
			l.unsure[p].Store(&cmd)
			fresh = append(fresh, p)
		}
	}
	l.attempt(ctx, fresh)
}

func (l *Ledger) attempt(ctx context.Context, partitions []valkey.Partition) {
	var cmds []valkey.Command
	var sent []valkey.Partition
	for _, p := range partitions {
		if cmd := l.unsure[p].Load(); cmd != nil {
			cmds, sent = append(cmds, *cmd), append(sent, p)
		}
	}
	for i, reply := range l.opts.DB.Do(ctx, cmds...) {
		size, err := reply.AsInt64()
		if err != nil {
			continue
		}
		p := sent[i]
		l.unsure[p].Store(nil)
		// The limits differ, or even traffic would make all ledgers due at once.
		if size >= l.opts.Long/2+l.opts.Long*int64(p)/valkey.Partitions {
			l.long[p].Store(true)
		}
	}
}

// Settle moves what is in some ledgers to the links. One that it fails on is still
// right, and is due again with its next batch.
func (l *Ledger) Settle(ctx context.Context, partitions []valkey.Partition) {
	l.settling.Lock()
	defer l.settling.Unlock()
	for partitions := range slices.Chunk(partitions, settleBatch) {
		var reads, writes []valkey.Command
		for _, p := range partitions {
			reads = append(reads, readLedger.Run([]string{l.Key(p), l.Key(p) + settlements}))
		}
		for i, reply := range l.opts.DB.Do(ctx, reads...) {
			if read, _ := reply.AsStrSlice(); len(read) == 2 && read[0] != "" {
				writes = append(writes, l.settlement(partitions[i], read[0], read[1]))
			}
		}
		for _, reply := range l.opts.DB.Do(ctx, writes...) {
			if answer, _ := reply.AsStrSlice(); len(answer) > 0 && l.opts.Settled != nil {
				l.opts.Settled(ctx, answer)
			}
		}
	}
}

func (l *Ledger) settlement(p valkey.Partition, entries, count string) valkey.Command {
	const ending = 64 // bytes, which tell a ledger from one that a failover has cut short
	from := max(len(entries)-ending, 0)
	keys, args := l.opts.Sum(p, entries)
	return l.opts.Settlement.Run(
		slices.Concat([]string{l.Key(p)}, keys, []string{l.Key(p) + settlements}),
		slices.Concat([]string{valkey.Int(from)}, args, []string{entries[from:], count})...)
}
