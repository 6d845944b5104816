// Package analytics keeps every node's clicks in Valkey.
//
// A node gathers a clicks.Rollup for each link that was clicked since its last
// delivery, and appends it to a list beside the link. A report merges the list. When
// a list has grown long, the node that made it so replaces it with its merge. So a
// delivery costs the same however long a history the link has, and nodes that share
// a hot link never wait for each other.
package analytics

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"example.com/urlshort/cluster/internal/links"
	"example.com/urlshort/cluster/internal/once"
	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/internal/clicks"
	"example.com/urlshort/internal/server"
	"example.com/urlshort/shortener"
)

const (
	// longList rollups of one click take a kilobyte, and make a merge cheap for each.
	longList = "32"
	// mergeBatch lists are merged at once: 32 MB if each is the largest there can be.
	mergeBatch = 64
	// partSize is a part of a few clicks on the heap, with its share of the map.
	partSize = 512
)

// The keys come in pairs, a link's and its list's. Clicks on a link that has gone
// are dropped. The answer is the lists that are due a merge.
var appendParts = once.NewScript(once.NeedsRoom, `
local long = {}
for i = 2, #KEYS, 2 do
	if redis.call('HEXISTS', KEYS[i], ARGV[i]) == 1 and redis.call('RPUSH', KEYS[i+1], ARGV[i+1]) >= `+longList+` then
		long[#long+1] = KEYS[i+1]
	end
end
return long`)

// A merge has more clicks than the head that it replaces, so a head that is the same
// means that no other node has merged this list since it was read.
var replaceHead = valkey.NewScript(`
if redis.call('LINDEX', KEYS[1], 0) ~= ARGV[1] then return 0 end
redis.call('LTRIM', KEYS[1], ARGV[2], -1)
return redis.call('LPUSH', KEYS[1], ARGV[3])`)

// Options configure a Recorder. All are needed.
type Options struct {
	DB      *valkey.DB
	Store   *links.Store
	Now     func() time.Time
	Bytes   int64       // for clicks that wait to be delivered
	Dropped func(n int) // told of those that found no room
}

// A Recorder is a clicks.Sink and a server.Reporter. It is safe for concurrent use.
type Recorder struct {
	opts Options

	mu    sync.Mutex // never held while waiting, since the sink takes it
	parts [valkey.Partitions]map[string]*part
	room  int64 // in parts

	delivering sync.Mutex
	sender     *once.Sender
	boards     boards
}

// A part is one link's clicks in one minute, or as much of it as has not been sent.
type part struct {
	rollup clicks.Rollup
	owner  string
	score
}

// New returns a recorder, whose Deliver someone must call.
func New(opts Options) *Recorder {
	return &Recorder{opts: opts, room: opts.Bytes / partSize, sender: once.NewSender(opts.DB, appendParts), boards: boards{}}
}

// Add is the clicks.Sink.
func (r *Recorder) Add(batch []clicks.Click) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var name []byte // the minute, and then the link's Ref
	for i := range batch {
		c := &batch[i]
		name = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(name[:0], uint64(c.At/60)), c.Seq)
		name = append(name, c.Code...)
		partition := links.PartitionOf(string(c.Code))
		p := r.parts[partition][string(name)]
		if p == nil {
			if r.room <= 0 {
				r.opts.Dropped(1)
				continue
			}
			if r.parts[partition] == nil {
				r.parts[partition] = map[string]*part{}
			}
			p = &part{owner: string(c.Owner)}
			r.parts[partition][string(name)] = p
			r.room--
		}
		if p.rollup.Add(c); !c.Agent.Bot {
			p.add(score{1, c.At})
		}
	}
}

// Deliver sends the clicks gathered so far, and reports whether all got through.
// The rest are kept for the next call.
func (r *Recorder) Deliver(ctx context.Context) bool {
	all := valkey.AllPartitions()
	r.deliver(ctx, all)
	r.delivering.Lock()
	defer r.delivering.Unlock()
	return r.boards.publish(ctx, r.opts.DB, r.opts.Now()) && !slices.ContainsFunc(all, r.sender.Stuck)
}

func (r *Recorder) deliver(ctx context.Context, partitions []valkey.Partition) {
	r.delivering.Lock()
	answers := r.sender.Send(ctx, partitions, r.take)
	r.delivering.Unlock()
	var long []string
	for _, answer := range answers {
		keys, _ := answer.AsStrSlice()
		long = append(long, keys...)
	}
	for keys := range slices.Chunk(long, mergeBatch) {
		r.compact(ctx, keys)
	}
}

func (r *Recorder) take(partition valkey.Partition) (batch once.Batch) {
	r.mu.Lock()
	parts := r.parts[partition]
	r.parts[partition] = nil
	r.room += int64(len(parts))
	r.mu.Unlock()

	var buf []byte
	for name, p := range parts {
		ref := links.Ref(name[8:])
		place := r.opts.Store.PlaceOf(ref)
		buf, _ = p.rollup.AppendBinary(buf[:0]) // documented never to fail
		batch.Keys = append(batch.Keys, place.Key, place.Attachment)
		batch.Args = append(batch.Args, place.Field, string(buf))
		r.boards.add(p.owner, ref, p.score)
	}
	return batch
}

// compact merges lists. One that it fails on is still right, and is due again with
// its next part.
func (r *Recorder) compact(ctx context.Context, keys []string) {
	var reads, writes []valkey.Command
	for _, key := range keys {
		reads = append(reads, valkey.Cmd("LRANGE", key, "0", "-1"))
	}
	for i, reply := range r.opts.DB.Do(ctx, reads...) {
		parts, _ := reply.AsStrSlice()
		if whole, err := merge(parts); err == nil && len(parts) > 1 {
			merged, _ := whole.MarshalBinary()
			writes = append(writes, replaceHead.Run(keys[i:i+1], parts[0], valkey.Int(len(parts)), string(merged)))
		}
	}
	r.opts.DB.Do(ctx, writes...)
}

// merge joins the small parts first, so that the head, which may hold years, is
// gone through once.
func merge(parts []string) (*clicks.Rollup, error) {
	whole := new(clicks.Rollup)
	for i, data := range slices.Backward(parts) {
		next := new(clicks.Rollup)
		if err := next.UnmarshalBinary([]byte(data)); err != nil {
			return nil, err
		}
		if i == 0 {
			whole, next = next, whole
		}
		whole.Merge(next)
	}
	return whole, nil
}

// Report implements server.Reporter.
func (r *Recorder) Report(ctx context.Context, link shortener.Link, q server.ReportQuery) (server.Report, error) {
	r.deliver(ctx, []valkey.Partition{links.PartitionOf(link.Code)})
	parts, err := r.opts.DB.Do(ctx, valkey.Cmd("LRANGE", r.opts.Store.PlaceOf(links.RefOf(link)).Attachment, "0", "-1"))[0].AsStrSlice()
	if err != nil {
		return server.Report{}, valkey.Explain(err)
	}
	whole, err := merge(parts)
	if err != nil {
		return server.Report{}, err
	}
	return whole.Report(link, q, r.opts.Now())
}
