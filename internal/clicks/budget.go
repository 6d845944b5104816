package clicks

import "sync/atomic"

const (
	// Clicks may take half of an empty server's room, so that visitors cannot lock the owners out.
	roomShare = 2
	// They may go on for a 32nd of it after links are refused, so that a full server still counts.
	overdraftShare = 32
	// headroom is how far clicks may grow once there is no room, before any detail is dropped.
	headroom = 64 << 10
	// Coarsening walks every link, so it frees a 32nd of the table at a time.
	coarsenShare = 32
)

// keepDays are the steps of coarsening: how many of the latest days keep their detail.
var keepDays = []int32{365, 90, 30, 7, 1, 0}

// A budget bounds a Table's memory. It never falls below what the table holds,
// so neither new links nor a lower ceiling cost a recorded click: only new clicks
// make old ones coarser. Apart from the counters, it belongs to Add.
type budget struct {
	emptyRoom int64 // Room before any link was loaded
	limit     int64 // what the table may hold; 0 until the first click
	// These are minutes, so that each is done at most once a minute.
	exhaustedAt, warnedAt int32

	coarsened, leftOut atomic.Uint64
}

// Losses count what analytics have lost for lack of memory.
type Losses struct {
	Detail uint64 // times that a link's old detail was coarsened
	Totals uint64 // clicks that were left out
}

// Losses returns those since the start.
func (t *Table) Losses() Losses { return Losses{t.budget.coarsened.Load(), t.budget.leftOut.Load()} }

// makeRoom reports whether more clicks may be added, after coarsening if need be.
func (t *Table) makeRoom() bool {
	b := &t.budget
	held := t.held.Load()
	// Once the room has run out, the limit stands: under load, a collection counts
	// garbage as held, and detail must not go because of one such reading.
	room, share := t.opts.Room(), b.emptyRoom/roomShare
	if b.limit == 0 || room > 0 && held < share {
		overdraft := b.emptyRoom/overdraftShare + min(room, 0)
		b.limit = held + max(min(overdraft, share-held), headroom)
	}
	if held < b.limit {
		return true
	}
	minute := minuteOf(t.opts.Now().Unix())
	if minute != b.warnedAt {
		b.warnedAt = minute
		t.opts.Log.Warn("analytics are out of memory: old detail is coarsened, and then new clicks are left out; raise -max-memory or delete links")
	}
	if minute != b.exhaustedAt && !t.coarsen(b.limit-b.limit/coarsenShare) {
		b.exhaustedAt = minute
	}
	return t.held.Load() < b.limit
}

// coarsen drops detail, oldest first, and reports whether that brought the table down to goal bytes.
func (t *Table) coarsen(goal int64) bool {
	now := t.opts.Steady()
	for _, days := range keepDays {
		for _, e := range t.entries.Range {
			t.update(e, func() {
				before := e.size()
				e.coarsen(now, days)
				if e.size() < before {
					t.markChanged(e)
					t.budget.coarsened.Add(1)
				}
			})
			if t.held.Load() <= goal {
				return true
			}
		}
	}
	return false
}

// leaveOut notes clicks that found no room, so that reports say that they are partial.
func (t *Table) leaveOut(batch []Click) {
	for i := range batch {
		t.lost.Store(max(t.lost.Load(), batch[i].At))
	}
	t.headChanged.Store(true)
	t.budget.leftOut.Add(uint64(len(batch)))
}
