package valkey

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/redis/rueidis"
)

// format is the version of all that the nodes keep in Valkey: the names of the keys,
// their partitions, and their values. Any change that an older node would misread needs
// a new one; a further field of a link, or kind of named record, does not. The module's
// testdata has a sample of each. All that was stored in formerFormat is still read.
const format, formerFormat = "2", "1"

// errOtherData warns of CONFIG SET because that writes the server's empty memory
// over the file that has the links.
const errOtherData = unfitError("it does not have the data that this node started with; " +
	"restart it in the directory of its files, with appendonly yes (not by CONFIG SET), or restart the nodes to go on with what it has")

// stampKey spells its tag out, since every format must look for it in the same place.
func (db *DB) stampKey() string { return db.opts.Prefix + "{0}format" }

// formatChannel carries nothing. Its subscribers are the nodes that know format.
func (db *DB) formatChannel() string { return db.opts.Prefix + "format" + format }

// join returns the stamp, and the number of nodes that know only the former format.
// Counting and raising are one step, and a node subscribes before it reads the stamp, so
// an older node is either counted or refused. It always writes, as agree does.
var join = NewScript(`
local proposal, former, raise = ARGV[1], ARGV[2] .. ' ', ARGV[3]
local stamp, older = redis.call('GETDEL', KEYS[1]) or proposal, 0
if raise ~= '' and stamp:sub(1, #former) == former then
	local counts = redis.pcall('PUBSUB', 'NUMSUB', ARGV[4], ARGV[5])
	if counts.err then
		redis.call('SET', KEYS[1], stamp)
		return counts
	end
	older = counts[2] - counts[4]
	if older == 0 then stamp = raise .. ' ' .. stamp:sub(#former + 1) end
end
redis.call('SET', KEYS[1], stamp)
return {stamp, tostring(older)}`)

// Join stamps an empty store with the format and a random name, raises one in the former
// format, and refuses any other. From then on the stamp's primary is away whenever it
// lacks that stamp. A server that comes back without its files would otherwise make every
// link a 404, and take writes that are lost when the files are back.
//
// It does not raise the format under a running older node. Such a node answers from its
// cache when it cannot read a link, and so would go on giving out one that has since got
// a password.
func (db *DB) Join(ctx context.Context) error { return db.join(ctx, format) }

// Visit is Join for a node that writes nothing but hits, which both formats keep alike.
// It leaves the format as it is, and so can serve beside older nodes during an upgrade.
func (db *DB) Visit(ctx context.Context) error { return db.join(ctx, "") }

func (db *DB) join(ctx context.Context, raise string) error {
	cmd := join.Run([]string{db.stampKey()}, format+" "+rand.Text(), formerFormat, raise, db.channel(), db.formatChannel())
	answer, err := db.Commit(ctx, cmd)[0].AsStrSlice()
	if err != nil {
		return fmt.Errorf("cannot write to Valkey: %w", Advise(err, "check that its primaries and their replicas are up and can be written to"))
	}
	stamp, older := answer[0], answer[1]
	if found, _, _ := strings.Cut(stamp, " "); found != format && found != formerFormat {
		return fmt.Errorf("the links in Valkey are in format %.20q, and this version knows only %s and %s; run the version that wrote them, or a newer one", found, formerFormat, format)
	} else if older != "0" {
		return fmt.Errorf("nodes of an earlier version still use this Valkey (%s connected), and cannot read what this one writes; "+
			"stop them first, while nodes with -redirect-only -analytics=false keep the links working (see docs/scaling.md)", older)
	}
	db.stamp.Store(&stamp)
	return nil
}

// checkStamp fails if p should have the stamp, and has not.
func (db *DB) checkStamp(ctx context.Context, p *primary, conn rueidis.CoreClient) error {
	stamp, key := db.stamp.Load(), db.stampKey()
	if stamp == nil || db.slots[slotOf(key)].Load() != p {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	found, err := Text(conn.Do(ctx, Cmd("GET", key).build(conn.B(), false)))
	_, name, _ := strings.Cut(*stamp, " ")
	if _, refused := rueidis.IsRedisErr(err); refused {
		return nil // the slot has moved or is down, which each command for it is told too
	} else if err == nil && found != *stamp && found != format+" "+name { // a visitor sees it raised
		return errOtherData
	}
	return err
}
