package valkey

import (
	"hash/crc32"
	"strconv"
	"strings"
	"sync"
)

const (
	slotCount = 16384 // of every Valkey Cluster

	// Partitions is part of the stored format. It spreads keys over a hundred
	// shards within a tenth, and is few enough to visit them all in one pipeline.
	Partitions = 1024
)

// A Partition is a set of keys that share a hash slot, so that one script can
// change several of them.
type Partition int

// PartitionOf returns the partition that a name falls in.
func PartitionOf(name string) Partition {
	return Partition(crc32.ChecksumIEEE([]byte(name)) % Partitions)
}

// AllPartitions returns a new slice of every partition.
func AllPartitions() []Partition {
	all := make([]Partition, Partitions)
	for p := range all {
		all[p] = Partition(p)
	}
	return all
}

// Key returns the key that has this name in a partition.
func (db *DB) Key(p Partition, name string) string {
	return db.opts.Prefix + "{" + tags()[p] + "}" + name
}

// Spread returns the key that has this name, in the partition that it falls in.
func (db *DB) Spread(name string) string { return db.Key(PartitionOf(name), name) }

// tags gives partition p the first base-36 number whose slot is in the p-th run
// of 16. Shards own runs of slots, so each gets its fair share of partitions.
var tags = sync.OnceValue(func() *[Partitions]string {
	var tags [Partitions]string
	for n, left := int64(0), Partitions; left > 0; n++ {
		tag := strconv.FormatInt(n, 36)
		if p := crc16(tag) % slotCount / (slotCount / Partitions); tags[p] == "" {
			tags[p] = tag
			left--
		}
	}
	return &tags
})

// slotOf returns the hash slot of a key that Key made.
func slotOf(key string) uint16 {
	return crc16(key[strings.IndexByte(key, '{')+1:strings.IndexByte(key, '}')]) % slotCount
}

// crc16 is CRC-16/XMODEM, by which Valkey Cluster places keys.
func crc16(s string) (crc uint16) {
	for i := range len(s) {
		crc ^= uint16(s[i]) << 8
		for range 8 {
			crc = crc<<1 ^ crc>>15*0x1021
		}
	}
	return crc
}
