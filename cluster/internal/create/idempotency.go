package create

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"time"

	"example.com/urlshort/cluster/internal/links"
	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/internal/catalog/local"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// A caller's receipts are one hash, and a sorted set of their ages.
const (
	receiptLife = 24 * time.Hour
	maxReceipts = 100_000
)

// swap replaces a receipt if it is as it was read; empty is none. Each call also
// drops a few that are too old or too many, which is more than it adds.
var swap = valkey.NewScript(`
local receipts, ages, field, old, new = KEYS[1], KEYS[2], ARGV[1], ARGV[2], ARGV[3]
local now, life, most = tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6])
local function drop(fields)
	for _, f in ipairs(fields) do
		redis.call('HDEL', receipts, f)
		redis.call('ZREM', ages, f)
	end
end
if (redis.call('HGET', receipts, field) or '') ~= old then return 0 end
if old ~= '' then drop({field}) end
if new == '' then return 1 end
redis.call('HSET', receipts, field, new)
redis.call('ZADD', ages, ARGV[4], field)
drop(redis.call('ZRANGE', ages, '-inf', string.format('%.0f', now - life * 1e6), 'BYSCORE', 'LIMIT', 0, 4))
if redis.call('ZCARD', ages) > most then drop(redis.call('ZRANGE', ages, 0, 0)) end
redis.call('EXPIRE', receipts, life)
redis.call('EXPIRE', ages, life)
return 1`)

// A receipt says what a request was answered. Its layout is a stored format:
//
//	state (1 byte)  Unix time (8)  digest of the request (16)  body
type receipt struct {
	state   state
	time    time.Time
	request [16]byte
	body    string
}

type state byte

const (
	announced state = 'a' // the body is an announcement
	made      state = 'm' // a record less its settings, which a retry brings again
	reused    state = 'r' // a record
)

const receiptHead = 1 + 8 + 16

func (r receipt) String() string {
	return string(append(binary.BigEndian.AppendUint64([]byte{byte(r.state)}, uint64(r.time.Unix())), r.request[:]...)) + r.body
}

func parseReceipt(text string) (receipt, bool) {
	if len(text) <= receiptHead {
		return receipt{}, false
	}
	head := []byte(text[:receiptHead])
	return receipt{state(head[0]), time.Unix(int64(binary.BigEndian.Uint64(head[1:])), 0), [16]byte(head[9:]), text[receiptHead:]}, true
}

// answered returns r as it is once its request has an answer.
func (r receipt) answered(created catalog.Created) receipt {
	if r.state = reused; !created.Reused {
		r.state, created.Link.Settings = made, store.Settings{}
	}
	r.body = links.Encode(created.Link)
	return r
}

// A slot is where the receipt for one Idempotency-Key is, and what was last seen there.
type slot struct {
	db    *valkey.DB
	keys  []string
	field string
	held  string
}

var errOvertaken = errors.New("create: another request with this Idempotency-Key came first")

func (c *Creator) slotOf(req catalog.Creation) *slot {
	p, sum := valkey.PartitionOf(req.Scope), sha256.Sum256([]byte(req.IdempotencyKey))
	return &slot{db: c.db, field: string(sum[:16]), keys: []string{c.db.Key(p, "receipts:"+req.Scope), c.db.Key(p, "ages:"+req.Scope)}}
}

func (s *slot) read(ctx context.Context) (err error) {
	s.held, err = valkey.Text(s.db.Do(ctx, valkey.Cmd("HGET", s.keys[0], s.field))[0])
	return err
}

// replace returns errOvertaken if the slot has changed. It goes on if the caller leaves.
func (s *slot) replace(ctx context.Context, text string) error {
	done, err := s.db.Commit(context.WithoutCancel(ctx), swap.Run(s.keys, s.field, s.held, text,
		valkey.Int(time.Now().UnixMicro()), valkey.Int(receiptLife/time.Second), valkey.Int(maxReceipts)))[0].AsBool()
	if err != nil {
		return err
	} else if !done {
		return errOvertaken
	}
	s.held = text
	return nil
}

func (c *Creator) createOnce(ctx context.Context, req catalog.Creation) (created catalog.Created, err error) {
	defer c.retrying.take(req.Scope + " " + req.IdempotencyKey).Unlock()
	slot := c.slotOf(req)
	for {
		if err := slot.read(ctx); err != nil {
			return catalog.Created{}, err
		}
		switch first, ok := parseReceipt(slot.held); {
		case !ok || !c.now().Before(first.time.Add(receiptLife)):
			if created, err = c.attempt(ctx, req, slot); !errors.Is(err, errOvertaken) {
				return created, err
			}
		case first.state == announced:
			if err := c.complete(ctx, first, slot); err != nil && !errors.Is(err, errOvertaken) {
				return catalog.Created{}, err
			}
		default:
			return c.replay(req, first)
		}
	}
}

// attempt answers a request that has no receipt, or returns errOvertaken.
func (c *Creator) attempt(ctx context.Context, req catalog.Creation, slot *slot) (catalog.Created, error) {
	before := slot.held
	mine := receipt{state: announced, time: c.now(), request: local.RequestDigest(req.Request)}
	created, err := c.createOrReuse(links.WithIntent(ctx, func(link store.Link) error {
		mine.body = announcement(link, req.Caller)
		return slot.replace(ctx, mine.String())
	}), req)

	switch {
	case err == nil:
		err = slot.replace(ctx, mine.answered(created).String())
		if errors.Is(err, errOvertaken) && !created.Reused {
			err = nil // a retry has confirmed it for us
		}
	case unsure(err):
	case slot.held != before:
		_ = slot.replace(ctx, "") // if this fails, a retry finds the same refusal, and withdraws it
	case slot.read(ctx) == nil && slot.held != before:
		err = errOvertaken // the alias or the allowance may have gone to this request's twin
	}
	return created, err
}

// complete sees another request's announcement through.
func (c *Creator) complete(ctx context.Context, first receipt, slot *slot) error {
	link, err := c.finish(ctx, first.body)
	if errors.Is(err, store.ErrTaken) {
		return slot.replace(ctx, "")
	} else if err != nil {
		return err
	}
	return slot.replace(ctx, first.answered(catalog.Created{Link: link}).String())
}

func (c *Creator) replay(req catalog.Creation, first receipt) (catalog.Created, error) {
	if first.request != local.RequestDigest(req.Request) {
		return catalog.Created{}, shortener.Errorf(catalog.IdempotencyMismatch, "Idempotency-Key",
			"This Idempotency-Key was used for a different request. Send that request again, or choose a new key.")
	}
	link, err := links.Decode(first.body)
	if err != nil {
		return catalog.Created{}, err
	}
	if first.state == made {
		// The check tidies the settings as it did then. It fails only on a node with
		// stricter flags, and they are then answered as they were sent.
		link.Settings = req.Request.Settings
		if checked, err := c.service.Prepare(shortener.Caller{}, store.Link{Settings: link.Settings}); err == nil {
			link.Settings = checked.Settings
		}
	}
	return catalog.Created{Link: link, Reused: first.state == reused, Replayed: true}, nil
}
