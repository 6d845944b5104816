// Package once delivers batches that must not be applied twice, such as counts.
//
// A sender numbers its batches, and has at most one under way for each partition.
// The script that applies a batch records its number in the same partition, so a
// batch whose answer was lost can be sent again, unchanged, until one comes.
package once

import (
	"context"
	"crypto/rand"
	"sync/atomic"

	"example.com/urlshort/cluster/internal/valkey"
)

// A Need says whether a script makes a server hold more.
type Need string

// A full server refuses a script that NeedsRoom, and runs one that NeedsNoRoom.
const (
	NeedsRoom   Need = "#!lua"
	NeedsNoRoom Need = ""
)

// NewScript returns a script for a Sender. Its body has the batch's keys from
// KEYS[2] on, and its arguments from ARGV[2] on, and returns an array.
//
// A number is remembered for a week: a node that is cut off for longer may count
// its last batch twice.
func NewScript(need Need, body string) *valkey.Script {
	return valkey.NewScript(string(need) + `
local last = redis.call('GETDEL', KEYS[1]) or '0'
local seen = tonumber(last) >= tonumber(ARGV[1])
redis.call('SET', KEYS[1], seen and last or ARGV[1], 'EX', 604800)
if seen then return {} end
` + body)
}

// A Batch is the keys and arguments for a script. It is empty without arguments.
type Batch struct{ Keys, Args []string }

// A Sender is one node's stream of batches. Send is for one goroutine at a time.
type Sender struct {
	db     *valkey.DB
	script *valkey.Script
	name   string
	number uint64
	unsure [valkey.Partitions]atomic.Pointer[valkey.Command]
}

// NewSender returns a sender of batches for script.
func NewSender(db *valkey.DB, script *valkey.Script) *Sender {
	return &Sender{db: db, script: script, name: "sent:" + rand.Text()[:16]}
}

// Stuck reports whether a partition has a batch that has not been answered yet.
func (s *Sender) Stuck(p valkey.Partition) bool { return s.unsure[p].Load() != nil }

// Send delivers, for each of the partitions, which must differ, first a batch that
// is stuck, and then the one that next returns. Next is not called for a partition
// that stays stuck. Send returns the answers to the batches that got through.
func (s *Sender) Send(ctx context.Context, partitions []valkey.Partition, next func(valkey.Partition) Batch) []valkey.Reply {
	replies := s.attempt(ctx, partitions)
	var fresh []valkey.Partition
	for _, p := range partitions {
		if s.Stuck(p) {
			continue
		}
		if batch := next(p); len(batch.Args) > 0 {
			s.number++
			cmd := s.script.Run(append([]string{s.db.Key(p, s.name)}, batch.Keys...), append([]string{valkey.Int(s.number)}, batch.Args...)...)
			s.unsure[p].Store(&cmd)
			fresh = append(fresh, p)
		}
	}
	return append(replies, s.attempt(ctx, fresh)...)
}

func (s *Sender) attempt(ctx context.Context, partitions []valkey.Partition) (answers []valkey.Reply) {
	var cmds []valkey.Command
	var sent []valkey.Partition
	for _, p := range partitions {
		if cmd := s.unsure[p].Load(); cmd != nil {
			cmds, sent = append(cmds, *cmd), append(sent, p)
		}
	}
	for i, reply := range s.db.Do(ctx, cmds...) {
		if reply.Error() == nil {
			s.unsure[sent[i]].Store(nil)
			answers = append(answers, reply)
		}
	}
	return answers
}
