package memory

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/urlshort/shortener"
)

type fakeLinks struct{ live, deleted, gathered int }

func (l *fakeLinks) Len() int        { return l.live }
func (l *fakeLinks) Tombstones() int { return l.deleted }

func (l *fakeLinks) Gather(pause func(int64)) {
	pause(0)
	l.gathered++
}

func TestLinksAreGatheredNearTheCeilingAndAgainOnlyAfterGrowth(t *testing.T) {
	f, links := newFixture(), &fakeLinks{live: 1000}
	f.Hold(links)
	f.gather()
	assert.Zero(t, links.gathered, "there is room")

	f.fill(1024, 0)
	for _, step := range []struct{ live, gathered int }{{1000, 2}, {1050, 2}, {1051, 4}, {900, 4}} {
		links.live = step.live
		f.gather()
		assert.Equal(t, step.gathered, links.gathered, "with %d links", step.live)
	}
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
