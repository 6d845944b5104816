package valkey

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"example.com/urlshort/internal/features/steady"
)

// While every primary answers, a MOVED says what has changed, and the layout is
// read only this often. While one is away it is read at every pulse.
const layoutEvery = 5 * time.Second

// A layout says which server has which slots. One server alone has them all.
type layout struct {
	clustered bool
	spans     []span
	servers   []string // primaries and replicas
}

type span struct {
	first, last int64
	primary     string
}

// discover returns the layout according to the first of addrs that answers.
func (db *DB) discover(ctx context.Context, addrs []string) (l layout, err error) {
	for _, addr := range addrs {
		var client rueidis.Client
		if client, err = db.opts.Address.dial(addr); err != nil {
			continue
		}
		l, err = readLayout(ctx, client, addr)
		client.Close()
		if err == nil || ctx.Err() != nil {
			break
		}
	}
	return l, err
}

func readLayout(ctx context.Context, client rueidis.Client, addr string) (layout, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	rows, err := client.Do(ctx, client.B().ClusterSlots().Build()).ToArray()
	if err != nil && strings.Contains(err.Error(), "cluster support disabled") {
		_, err := replicasOf(client.Do(ctx, client.B().Role().Build()))
		return layout{spans: []span{{0, slotCount - 1, addr}}, servers: []string{addr}}, err
	} else if err != nil {
		return layout{}, err
	}

	l := layout{clustered: true}
	ownHost, _, _ := net.SplitHostPort(addr)
	for _, row := range rows { // first slot, last slot, the primary, its replicas
		cells, _ := row.ToArray()
		for i := 2; i < len(cells); i++ {
			server, _ := cells[i].ToArray()
			if len(server) < 2 {
				continue
			}
			host, _ := server[0].ToString() // absent if it is the one that we asked
			port, _ := server[1].AsInt64()
			at := net.JoinHostPort(cmp.Or(host, ownHost), Int(port))
			l.servers = append(l.servers, at)
			if i == 2 {
				first, _ := cells[0].AsInt64()
				last, _ := cells[1].AsInt64()
				l.spans = append(l.spans, span{max(first, 0), min(last, slotCount-1), at})
			}
		}
	}
	if len(l.spans) == 0 {
		return layout{}, errors.New("the cluster has no slots assigned")
	}
	slices.Sort(l.servers)
	l.servers = slices.Compact(l.servers)
	return l, nil
}

// adopt routes by l, and lets go of servers that have no slots and do not answer.
func (db *DB) adopt(l layout) {
	used := map[*primary]bool{}
	for _, s := range l.spans {
		p := db.primary(s.primary)
		used[p] = true
		for slot := s.first; slot <= s.last; slot++ {
			db.slots[slot].Store(p)
		}
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	for addr, p := range db.primaries {
		if !used[p] && p.client.Load() == nil {
			p.retire()
			delete(db.primaries, addr)
		}
	}
}

// follow keeps up with a cluster's failovers until the DB is closed.
func (db *DB) follow(l layout) {
	read := time.Now()
	for steady.Sleep(db.life, pulse) {
		if db.Away() == 0 && time.Since(read) < layoutEvery {
			continue
		}
		if next, err := db.reread(l); err == nil && next.clustered {
			l, read = next, time.Now()
			db.adopt(l)
		}
	}
}

// reread asks a primary that is connected or, failing that, any server known.
// It picks at random, so that one with an old view is not asked for ever.
func (db *DB) reread(old layout) (layout, error) {
	for _, i := range rand.Perm(len(old.spans)) {
		if p := db.slots[old.spans[i].first].Load(); p != nil {
			if client := p.client.Load(); client != nil {
				return readLayout(db.life, *client, p.addr)
			}
		}
	}
	addrs := slices.Concat(old.servers, db.opts.Address.option.InitAddress)
	rand.Shuffle(len(addrs), func(i, j int) { addrs[i], addrs[j] = addrs[j], addrs[i] })
	return db.discover(db.life, addrs)
}
