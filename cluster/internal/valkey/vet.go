package valkey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/redis/rueidis"
)

// An unfitError names a setting with which a server could lose links.
type unfitError string

func (e unfitError) Error() string { return string(e) }

// vet refuses a layout with an unfit server in it. One that does not answer is
// left to its session, so that a node can start during a failover.
func (db *DB) vet(ctx context.Context, l layout) error {
	errs := make([]error, len(l.servers))
	var checks sync.WaitGroup
	for i, addr := range l.servers {
		checks.Go(func() { errs[i] = db.vetServer(ctx, addr) })
	}
	checks.Wait()
	for i, err := range errs {
		if _, unfit := errors.AsType[unfitError](err); unfit || err != nil && !l.clustered {
			return fmt.Errorf("cannot use Valkey at %s: %w", l.servers[i], err)
		}
	}
	return nil
}

func (db *DB) vetServer(ctx context.Context, addr string) error {
	client, err := db.opts.Address.dial(addr)
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := readInfo(ctx, client); err != nil {
		return err
	}
	config, err := client.Do(ctx, client.B().ConfigGet().Parameter("appendfsync").Build()).AsStrMap()
	if err != nil {
		db.opts.Log.Warn("cannot read Valkey's appendfsync; unless it is always, each write waits up to a second", "server", addr, "error", err)
	} else if mode := config["appendfsync"]; mode != "always" {
		db.opts.Log.Warn("each write waits up to a second for Valkey's disk; set appendfsync always", "server", addr, "appendfsync", mode)
	}
	return nil
}

// An info is a server's answer to INFO. Hosted servers often forbid CONFIG.
type info map[string]string

// readInfo also fails for a server that is unfit, or not ready.
func readInfo(ctx context.Context, client rueidis.CoreClient) (info, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	text, err := client.Do(ctx, client.B().Info().Section("memory", "persistence", "replication").Build()).ToString()
	fields := info{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		fields[name] = value
	}
	if err != nil {
		return nil, err
	}
	switch policy := fields["maxmemory_policy"]; {
	case fields["loading"] == "1":
		err = errors.New("it is still loading its data; try again when it has")
	case policy != "noeviction":
		err = unfitError("it may evict links (maxmemory-policy " + policy + "); set maxmemory-policy noeviction")
	case fields["aof_enabled"] != "1":
		err = unfitError("it has no append-only file, and would lose links in a restart; set appendonly yes")
	}
	return fields, err
}

// halfFull measures against the server's machine if it has no maxmemory.
func (i info) halfFull() bool {
	number := func(name string) uint64 {
		n, _ := strconv.ParseUint(i[name], 10, 64) // 0 if the server does not say
		return n
	}
	limit := cmp.Or(number("maxmemory"), number("total_system_memory"))
	return limit != 0 && number("used_memory") >= limit/2
}
