package valkey

import "context"

// It writes even a value that was there, so that Commit has a write to wait for:
// whoever put it there may have died before it was safe.
var agree = NewScript(`
local value = redis.call('GETDEL', KEYS[1]) or ARGV[1]
redis.call('SET', KEYS[1], value)
return value`)

// Agree returns the value that all nodes share under name: the first proposed.
func (db *DB) Agree(ctx context.Context, name, proposal string) (string, error) {
	return db.Commit(ctx, agree.Run([]string{db.Spread(name)}, proposal))[0].ToString()
}
