package memory

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/urlshort/shortener"
)

type fakeLinks struct{ live, deleted, gathered int }

func (l *fakeLinks) Len() int        { return l.live }
func (l *fakeLinks) Tombstones() int { return l.deleted }

func (l *fakeLinks) Gather(next func(int64) bool) {
	if next(0) {
		l.gathered++
	}
}

func TestLinksAreGatheredNearTheCeilingAndAgainOnlyAfterGrowth(t *testing.T) {
	f, links := newFixture(), &fakeLinks{live: 1000}
	f.Hold(links)
	f.gather(t.Context())
	assert.Zero(t, links.gathered, "there is room")

	f.fill(1024, 0)
	for _, step := range []struct{ live, gathered int }{{1000, 2}, {1050, 2}, {1051, 4}, {500, 4}, {600, 6}} {
		links.live = step.live
		f.gather(t.Context())
		assert.Equal(t, step.gathered, links.gathered, "with %d links", step.live)
	}

	stopping, stop := context.WithCancel(t.Context())
	stop()
	links.live *= 2
	f.gather(stopping)
	assert.Equal(t, 6, links.gathered, "a shutdown does not wait for it")
}

func TestAStartWaitsForTheCollectorUnlessItsDataCannotFit(t *testing.T) {
	f := newFixture()
	f.heap.last.held = f.size
	f.Loaded(int(f.size / 256))
	assert.Equal(t, 1, f.heap.forced)

	f.heap.kept = f.size
	f.heap.collectWith(0)
	f.poll()
	f.Loaded(int(f.size / 256))
	assert.Equal(t, 1, f.heap.forced)
}

func TestARefusalSaysWhatHoldsTheMemory(t *testing.T) {
	c := New(1 << 30)
	c.Hold(&fakeLinks{deleted: 200_000})
	foretold := c.Forecast()(shortener.Link{}, 1<<40)
	assert.ErrorContains(t, foretold, "would be full")
	_, tooLarge := c.Reserve(t.Context(), "ann", 1<<40)
	for _, err := range []error{foretold, tooLarge} {
		assert.ErrorContains(t, err, "0 links and 200000 deleted aliases")
		assert.ErrorContains(t, err, "DELETE /api/v1/deleted")
	}
}
