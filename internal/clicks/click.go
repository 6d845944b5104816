// Package clicks turns redirects into reports.
//
//	redirect ─ Offer ─→ buffer ─→ reader ─→ Sink ─→ one Rollup a link ─→ Report, Summary
//	          └──────────── Pipeline ────────────┘
//
// A Pipeline takes the work off the redirect's goroutine, and reduces each visit
// to a Click, which holds no address and no header. A Rollup counts the clicks
// of one link, and keeps none of them. A Table is the Sink that keeps rollups in
// this process; a cluster keeps them elsewhere, and uses all the rest.
package clicks

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"math"

	"example.com/urlshort/internal/clicks/agent"
	"example.com/urlshort/internal/features/pack"
)

// A Click is all that is learnt from one redirect. Its slices are borrowed from
// the Pipeline: whoever keeps one must copy it.
type Click struct {
	Code, Owner []byte
	Seq         uint64 // tells the link from an earlier one with the same code
	At          int64  // Unix time
	Agent       agent.Agent

	// For people only.
	Visitor  uint32 // a keyed hash of address and agent
	Country  Country
	Referrer []byte // a host in lower case; empty if there was no referrer
	Target   []byte // the one that was chosen, if the link chooses
}

// ReferrerName returns the name that reports use.
func (c *Click) ReferrerName() string { return cmp.Or(string(c.Referrer), nameDirect) }

// AppendTo appends the stored form of c, without its link. The first letter tells
// a bot's click, a person's, and that of a person for whom a target was chosen:
//
//	'b'  time
//	'p'  time, device, browser, system, country, visitor, referrer
//	't'  time, device, browser, system, country, visitor, length of target, target, referrer
//	     varint  1       1        1       2        4      varint                    the rest
func (c *Click) AppendTo(w pack.Writer) pack.Writer {
	if c.Agent.Bot {
		return append(w, 'b').Number(uint64(c.At))
	}
	kind := len(w)
	w = append(w, 'p').Number(uint64(c.At))
	w = append(w, byte(c.Agent.Device), byte(c.Agent.Browser), byte(c.Agent.System), c.Country[0], c.Country[1])
	w = binary.BigEndian.AppendUint32(w, c.Visitor)
	if len(c.Target) > 0 {
		w[kind] = 't'
		w = append(w.Number(uint64(len(c.Target))), c.Target...)
	}
	return append(w, c.Referrer...)
}

// AddStored counts a click that Click.AppendTo wrote.
func (r *Rollup) AddStored(click string) error {
	in := pack.Reader{Rest: click}
	kind := in.Number()
	c := Click{At: int64(in.UpTo(math.MaxInt64)), Agent: agent.Agent{Bot: kind == 'b'}}
	if (kind == 'p' || kind == 't') && len(in.Rest) >= 9 {
		b := []byte(in.Rest[:9])
		in.Rest = in.Rest[9:]
		c.Agent = agent.Agent{Device: agent.Device(b[0]), Browser: agent.Browser(b[1]), System: agent.System(b[2])}
		c.Country = ParseCountry(string(b[3:5]))
		c.Visitor = binary.BigEndian.Uint32(b[5:])
	} else if kind != 'b' {
		return errDamaged
	}
	if kind == 't' {
		c.Target = []byte(in.Text())
	}
	if in.Bad {
		return errDamaged
	}
	c.Referrer = []byte(in.Rest)
	r.Add(&c)
	return nil
}

// A Sink takes batches of clicks, one batch at a time, roughly in order of time.
// While it runs the buffer fills, so it should not wait long.
type Sink func([]Click)

// A VisitorKey is the secret in the hash that tells visitors apart. Rollups that
// are made under different keys count the same person twice.
type VisitorKey [16]byte

// NewVisitorKey returns a random key.
func NewVisitorKey() (key VisitorKey) {
	_, _ = rand.Read(key[:]) // never fails
	return key
}

// The names in a report that stand for no one thing.
const (
	nameUnknown = "unknown"
	nameOther   = "other"
	nameDirect  = "direct"
)
