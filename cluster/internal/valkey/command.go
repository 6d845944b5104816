package valkey

import (
	"crypto/sha1"
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/redis/rueidis"
)

// A Reply is the answer to a Command, or the reason why there is none.
type Reply = rueidis.RedisResult

// A Command is one request, whose keys are all in one Partition.
type Command struct {
	name   string
	script *Script
	keys   []string
	args   []string
}

// Cmd returns a command on one key.
func Cmd(name, key string, args ...string) Command {
	return Command{name: name, keys: []string{key}, args: args}
}

// Int writes a number as an argument.
func Int[T ~int | ~int64 | ~uint64](n T) string {
	if n < 0 {
		return strconv.FormatInt(int64(n), 10)
	}
	return strconv.FormatUint(uint64(n), 10)
}

// A Script is a Lua program, which a server runs with nothing in between.
//
// A server that is out of memory judges a script by its first write, so one that
// begins by deleting is let through.
type Script struct{ source, digest string }

// NewScript returns the script with this source.
func NewScript(source string) *Script {
	sum := sha1.Sum([]byte(source)) // Valkey's name for a script
	return &Script{source, hex.EncodeToString(sum[:])}
}

// Run returns the command that runs s. It needs at least one key.
func (s *Script) Run(keys []string, args ...string) Command {
	return Command{script: s, keys: keys, args: args}
}

// Unguarded begins the name of a hash field that If does not look at.
const Unguarded = "#"

var guarded = NewScript(`
local expected, found = tonumber(ARGV[1]), 0
for _, field in ipairs(redis.call('HKEYS', KEYS[1])) do
	if field:sub(1, 1) ~= '` + Unguarded + `' then found = found + 1 end
end
if found ~= expected then return 0 end
local i = 2
for _ = 1, expected do
	if redis.call('HGET', KEYS[1], ARGV[i]) ~= ARGV[i+1] then return 0 end
	i = i + 2
end
while i <= #ARGV do
	local name, key, last = ARGV[i], KEYS[tonumber(ARGV[i+1])], i + 2 + tonumber(ARGV[i+2])
	if key then
		redis.call(name, key, unpack(ARGV, i + 3, last))
	else
		redis.call(name, unpack(ARGV, i + 3, last))
	end
	i = last + 1
end
return 1`)

// If returns a command that runs the steps as one, provided that the hash at key
// has exactly these fields, and answers whether it did. It lets a write be
// decided in Go, on what was read, and still be atomic. No step may be a script.
func If(key string, fields map[string]string, steps ...Command) Command {
	keys, args := []string{key}, []string{Int(len(fields))}
	for field, value := range fields {
		args = append(args, field, value)
	}
	for _, step := range steps {
		place := 0 // Lua counts from 1, so this is no key
		if len(step.keys) > 0 {
			if place = slices.Index(keys, step.keys[0]) + 1; place == 0 {
				keys = append(keys, step.keys[0])
				place = len(keys)
			}
		}
		args = append(append(args, step.name, Int(place), Int(len(step.args))), step.args...)
	}
	return guarded.Run(keys, args...)
}

// Notify returns a step for If that has each node's Listener told of name.
func (db *DB) Notify(name string) Command {
	return Command{name: "PUBLISH", args: []string{db.channel(), name}}
}

func (db *DB) channel() string { return db.opts.Prefix + "changed" }

// build spells c out. A script goes by its digest unless whole is set.
func (c Command) build(b rueidis.Builder, whole bool) rueidis.Completed {
	switch {
	case c.script == nil:
		return b.Arbitrary(c.name).Args(c.keys...).Args(c.args...).Build()
	case whole:
		return b.Arbitrary("EVAL", c.script.source, Int(len(c.keys))).Args(c.keys...).Args(c.args...).Build()
	}
	return b.Arbitrary("EVALSHA", c.script.digest, Int(len(c.keys))).Args(c.keys...).Args(c.args...).Build()
}

// FirstError returns the first error among replies. An absent value is none.
func FirstError(replies []Reply) error {
	for _, reply := range replies {
		if err := reply.Error(); err != nil && !rueidis.IsRedisNil(err) {
			return err
		}
	}
	return nil
}

// Text returns a reply's string, which is empty if the value is absent.
func Text(reply Reply) (string, error) {
	text, err := reply.ToString()
	if rueidis.IsRedisNil(err) {
		return "", nil
	}
	return text, err
}
