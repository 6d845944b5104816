package valkey

import "context"

// scan is a script so that it has a key, by which it finds its primary.
var scan = NewScript(`
local found = redis.call('SCAN', ARGV[1], 'MATCH', ARGV[2], 'COUNT', 1000)
table.insert(found[2], 1, found[1])
return found[2]`)

// Scan passes each the keys that match a pattern, under any prefix, a batch at a
// time. It walks every key of every primary, and may repeat some.
func (db *DB) Scan(ctx context.Context, pattern string, each func(keys []string) error) error {
	seen := map[*primary]bool{}
	for _, partition := range AllPartitions() {
		key := db.Key(partition, "scan")
		p := db.slots[slotOf(key)].Load()
		for cursor := "0"; !seen[p]; {
			found, err := db.Do(ctx, scan.Run([]string{key}, cursor, pattern))[0].AsStrSlice()
			if err != nil {
				return err
			}
			if err := each(found[1:]); err != nil {
				return err
			}
			cursor = found[0]
			seen[p] = cursor == "0"
		}
	}
	return nil
}
