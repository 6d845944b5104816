package local

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"strings"

	"example.com/urlshort/internal/catalog"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// Create implements catalog.Creator.
func (m *Manager) Create(ctx context.Context, c catalog.Creation) (catalog.Created, error) {
	if c.IdempotencyKey == "" {
		return m.createOrReuse(ctx, c)
	}
	tok := newToken(c)
	// A retry that overtakes the first request waits here for its outcome. If that
	// is a failure, nothing is remembered, and the retry makes an attempt of its own.
	end, err := m.retrying.take(ctx, tok.Key)
	if err != nil {
		return catalog.Created{}, err
	}
	defer end()

	if first, link, ok := m.opts.Tokens.lookup(tok); ok {
		if first.Request != tok.Request {
			return catalog.Created{}, shortener.Errorf(catalog.IdempotencyMismatch, "Idempotency-Key",
				"This Idempotency-Key was used for a different request. Send that request again, or choose a new key.")
		}
		if !first.Reused {
			link = m.asCreated(c, link)
		}
		return catalog.Created{Link: link, Reused: first.Reused, Replayed: true}, nil
	}

	tok.Time = m.opts.Now().Unix()
	c.Request.Token = tok.String()
	created, err := m.createOrReuse(ctx, c)
	if err != nil {
		return catalog.Created{}, err
	}
	tok.Reused = created.Reused
	m.opts.Tokens.remember(tok, created.Link)
	return created, nil
}

// asCreated fills in a remembered link from the retry, which is known to equal
// the request that made it.
func (m *Manager) asCreated(c catalog.Creation, link store.Link) store.Link {
	link.Owner, link.Reusable, link.Settings = c.Caller.Owner, c.Request.Reusable, c.Request.Settings
	// The check tidies the settings as it did then. It fails only after a restart
	// with stricter flags, and the settings are then answered as they were sent.
	if checked, err := m.opts.Service.Prepare(shortener.Caller{}, store.Link{Settings: link.Settings}); err == nil {
		link.Settings = checked.Settings
	}
	return link
}

// A digest is half of a SHA-256: enough that nobody can match another caller's.
type digest = [16]byte

// A token says which request a link answered. Journals keep it, so its layout
// and the way its digests are made never change, other than with a new Version.
type token struct {
	Version  uint8
	Stranger bool // the caller had no key
	Reused   bool
	Time     int64 // of the first request, in Unix seconds
	Caller   digest
	Key      digest // of the caller and its Idempotency-Key together
	Request  digest
}

const tokenVersion = 1

func newToken(c catalog.Creation) token {
	return token{
		Version:  tokenVersion,
		Stranger: !strings.HasPrefix(c.Scope, "owner:"), // see access.Caller.Scope
		Caller:   message{}.text(c.Scope).sum(),
		Key:      message{}.text(c.Scope).text(c.IdempotencyKey).sum(),
		Request:  RequestDigest(c.Request),
	}
}

func (t token) String() string {
	b, _ := binary.Append(nil, binary.BigEndian, t) // fails only for a type of no fixed size
	return base64.RawURLEncoding.EncodeToString(b)
}

func parseToken(text string) (t token, ok bool) {
	b, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return token{}, false
	}
	n, err := binary.Decode(b, binary.BigEndian, &t)
	return t, err == nil && n == len(b) && t.Version == tokenVersion
}

// RequestDigest is equal for two requests if they ask for the same, however their
// JSON was laid out. Token is left out. The digest is the same in every process.
func RequestDigest(r shortener.Request) [16]byte {
	m := message{}.text(r.URL).text(r.Alias).text(r.Title).number(int64(len(r.Tags)))
	for _, tag := range r.Tags {
		m = m.text(tag)
	}
	return m.number(r.NotBefore.Unix()).number(r.ExpiresAt.Unix()).number(int64(r.MaxHits)).
		number(int64(r.RedirectStatus)).number(int64(r.CacheSeconds)).
		flag(r.Disabled).flag(r.ForwardQuery).flag(r.Reusable).sum()
}

// A message is fields to be hashed. Each says where it ends, so no two lists of them are alike.
type message []byte

func (m message) number(n int64) message { return binary.AppendVarint(m, n) }
func (m message) text(s string) message  { return append(m.number(int64(len(s))), s...) }

func (m message) flag(set bool) message {
	if set {
		return m.number(1)
	}
	return m.number(0)
}

func (m message) sum() digest {
	sum := sha256.Sum256(m)
	return digest(sum[:len(digest{})])
}
