package valkey

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"

	"example.com/urlshort/internal/features/steady"
)

// pulse is how often a primary is asked whether it is still one and, once it is
// away, whether it is back.
const pulse = 250 * time.Millisecond

// A primary is a server that has slots, or had them a moment ago.
type primary struct {
	addr   string
	client atomic.Pointer[rueidis.Client] // nil while it is away
	tried  chan struct{}                  // closed once the first connection is made, or has failed
	retire context.CancelFunc

	halfFull         atomic.Bool
	caughtUp, behind atomic.Int64 // replicas, a moment ago
}

// primary returns the primary at addr, and connects to it if it is new.
func (db *DB) primary(addr string) *primary {
	db.mu.Lock()
	defer db.mu.Unlock()
	p := db.primaries[addr]
	if p == nil && db.life.Err() == nil {
		ctx, cancel := context.WithCancel(db.life)
		p = &primary{addr: addr, tried: make(chan struct{}), retire: cancel}
		db.primaries[addr] = p
		db.workers.Go(func() { db.attend(ctx, p) })
	}
	return p
}

// attend keeps p connected until ctx is done, and logs when that changes.
func (db *DB) attend(ctx context.Context, p *primary) {
	tried := sync.OnceFunc(func() { close(p.tried) })
	defer tried()
	var logged unfitError // the last that was, since p has been away
	for away := false; ctx.Err() == nil; {
		err := db.session(ctx, p, func() {
			if tried(); away {
				db.opts.Log.Info("Valkey is back", "server", p.addr)
			}
			away, logged = false, ""
		})
		// A server that comes back unfit looks well to its operator, who must be told why it is not used.
		unfit, _ := errors.AsType[unfitError](err)
		if tried(); (!away || unfit != "" && unfit != logged) && ctx.Err() == nil {
			db.opts.Log.Warn("Valkey is away: its cached links still redirect, and the rest get 503", "server", p.addr, "error", err)
		}
		away, logged = true, cmp.Or(unfit, logged)
		steady.Sleep(ctx, pulse)
	}
}

// session makes p usable for as long as it answers and its notices are heard.
func (db *DB) session(ctx context.Context, p *primary, connected func()) error {
	client, err := db.opts.Address.dial(p.addr)
	if err != nil {
		return err
	}
	defer client.Close()

	ear, _ := client.Dedicate()
	defer ear.Close()
	broken := ear.SetPubSubHooks(rueidis.PubSubHooks{OnMessage: func(m rueidis.PubSubMessage) {
		if l := db.listener.Load(); l != nil {
			(*l).Changed(m.Message)
		}
	}})
	if err := ear.Do(ctx, db.subscription(ear)).Error(); err != nil {
		return diagnose(err)
	}
	replicas := witness{db: db, p: p, conn: ear}
	defer p.behind.Store(0)
	// Fitness is checked each time too: a server may be changed, or come back as another.
	probe := func() error {
		info, err := readInfo(ctx, ear)
		if err == nil && info["role"] != "master" {
			err = errReplica
		}
		// Missing data is told before a setting, whose usual remedy would make the loss final.
		if _, unfit := errors.AsType[unfitError](err); err == nil || unfit {
			err = cmp.Or(db.checkStamp(ctx, p, ear), err)
		}
		if p.halfFull.Store(info.halfFull()); err == nil {
			replicas.look(ctx, info.number("connected_slaves"))
		}
		return err
	}
	if err := probe(); err != nil {
		return err
	}

	if l := db.listener.Load(); l != nil {
		(*l).Missed()
	}
	p.client.Store(&client)
	defer p.client.Store(nil)
	connected()
	for tick := time.Tick(pulse); err == nil; {
		select {
		case cause := <-broken:
			return cmp.Or(cause, errors.New("the connection was closed"))
		case <-ctx.Done():
			return ctx.Err()
		case <-tick:
			err = probe()
		}
	}
	return err
}

func (db *DB) subscription(conn rueidis.CoreClient) rueidis.Completed {
	return conn.B().Subscribe().Channel(db.channel()).Build()
}

// sendTo runs errands and fills in their replies. A nil primary is one that is away.
func (db *DB) sendTo(ctx context.Context, p *primary, errands []errand, durable bool) {
	replies, err := p.exchange(ctx, errands, durable)
	if replies != nil && err != nil {
		db.failed.Add(1)
		db.opts.Log.Warn("Valkey did not confirm a write, which may or may not last", "server", p.addr, "error", diagnose(err))
	}
	for _, e := range errands {
		reply := rueidis.NewErrorResult(err)
		if replies != nil {
			if e.ask != nil {
				replies = replies[1:]
			}
			// A refusal stands even if the wait failed: it may say where else to go.
			if _, refused := rueidis.IsRedisErr(replies[0].Error()); refused || err == nil {
				reply = replies[0]
			}
			replies = replies[1:]
		}
		*e.reply = reply
	}
}

func (p *primary) exchange(ctx context.Context, errands []errand, durable bool) ([]Reply, error) {
	if p == nil {
		return nil, ErrAway
	}
	<-p.tried
	connected := p.client.Load()
	if connected == nil {
		return nil, ErrAway
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	client := *connected
	cmds := make([]rueidis.Completed, 0, len(errands)+2)
	for _, e := range errands {
		if e.ask != nil {
			cmds = append(cmds, client.B().Asking().Build())
		}
		cmds = append(cmds, e.build(client.B(), e.whole))
	}

	// Once sent, a command is seen through even if its caller leaves: giving up
	// would cost the connection, and lose the answer to whether it ran.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience+syncLimit)
	defer cancel()
	if !durable {
		return client.DoMulti(ctx, cmds...), nil
	}
	conn, release := client.Dedicate()
	defer release()
	replies, err := p.commit(ctx, conn, cmds)
	if err != nil {
		conn.Close() // it may still be waiting
	}
	return replies, err
}

// resolve completes an address from one of p's redirections. A server that announces
// no host gives a port alone, which means the host that p was reached at.
func (p *primary) resolve(addr string) string {
	if port, alone := strings.CutPrefix(addr, ":"); alone {
		host, _, _ := net.SplitHostPort(p.addr)
		return net.JoinHostPort(host, port)
	}
	return addr
}
