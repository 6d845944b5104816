package memory

import (
	"runtime/debug"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/shortener"
)

// fakeHeap reads what was kept at its last collection.
type fakeHeap struct {
	kept   int64
	last   reading
	forced int
}

func (h *fakeHeap) read() reading { return h.last }
func (h *fakeHeap) collect()      { h.forced++; h.collectWith(0) }

// collectWith is a collection under load, which counts some garbage as live.
func (h *fakeHeap) collectWith(garbage int64) {
	h.last = reading{cycle: h.last.cycle + 1, lasting: h.kept + garbage, held: h.last.held}
}

type fixture struct {
	*Ceiling
	heap *fakeHeap
	now  time.Time
}

func newFixture() *fixture {
	f := &fixture{heap: new(fakeHeap)}
	f.Ceiling = newCeiling(256<<20, f.heap, func() time.Time { return f.now })
	return f
}

// fill takes 1 KiB at a time, of which each really costs size, until refused.
func (f *fixture) fill(size, garbage int64) {
	for i := 1; f.Take(1024); i++ {
		if f.heap.kept += size; i%5000 == 0 {
			f.heap.collectWith(garbage)
		}
	}
}

func TestItFillsToTheBudgetWhateverTheEstimatesAndTheLoad(t *testing.T) {
	for _, size := range []int64{700, 1024, 1300} {
		for _, garbage := range []int64{0, 20 << 20} {
			f := newFixture()
			f.fill(size, garbage)
			assert.InDelta(t, f.budget, f.heap.kept, float64(f.size/100), "size %d, garbage %d", size, garbage)
			assert.Less(t, f.heap.forced, 25)
		}
	}
}

func TestAFullServerRefusesWithoutCollectingEachTime(t *testing.T) {
	f := newFixture()
	f.fill(1024, 0)
	forced := f.heap.forced
	for range 1000 {
		require.False(t, f.Take(1024))
	}
	assert.Equal(t, forced, f.heap.forced)

	f.heap.kept -= 10 << 20 // analytics gave way, say
	f.now = f.now.Add(time.Second)
	assert.True(t, f.Take(1024))
}

func TestWhatIsDeletedCanBeTakenAgainAtOnce(t *testing.T) {
	f := newFixture()
	f.fill(1024, 0)
	f.heap.collectWith(20 << 20)
	f.read()

	link := shortener.Link{Settings: shortener.Settings{URL: "https://example.com/" + strings.Repeat("x", 2000)}}
	f.Changed(link, shortener.Link{})
	assert.NoError(t, f.Admit(shortener.Proposal{Link: link}, false))
	assert.Equal(t, shortener.OutOfMemory, shortener.ReasonOf(f.Admit(shortener.Proposal{Link: link}, false)))
	assert.NoError(t, f.Admit(shortener.Proposal{Link: link, Before: link}, false), "an edit that adds nothing")
}

func TestAHeapFullOfHolesIsFull(t *testing.T) {
	f := newFixture()
	f.heap.last.held = f.limit + 1
	f.read()
	assert.False(t, f.Take(1))
}

func TestHeavyRequestsWaitForACollectorThatIsBehind(t *testing.T) {
	f := newFixture()
	f.heap.last.held = f.limit
	f.measuring.Lock() // as while a create waits for a collection
	f.churn(f.size)
	f.measuring.Unlock()
	assert.Zero(t, f.heap.forced)

	f.heap.last.held = f.limit + f.size/100
	f.churn(1024)
	assert.Zero(t, f.heap.forced, "too little to look")
	f.churn(1 << 20)
	assert.Equal(t, 1, f.heap.forced)
}

func TestStrangersGetHalf(t *testing.T) {
	f, p := newFixture(), shortener.Proposal{Link: shortener.Link{Settings: shortener.Settings{URL: "https://example.com/"}}}
	assert.NoError(t, f.Admit(p, true))
	require.True(t, f.Take(f.budget/2+1))
	assert.Equal(t, shortener.OutOfMemory, shortener.ReasonOf(f.Admit(p, true)))
	assert.NoError(t, f.Admit(p, false))
}

func TestTheRuntimeGetsALimitBelowTheCeiling(t *testing.T) {
	before, c := debug.SetMemoryLimit(-1), New(1<<30)
	undo := c.Enforce()
	assert.InDelta(t, 990<<20, debug.SetMemoryLimit(-1), 1<<20)
	undo()
	assert.Equal(t, before, debug.SetMemoryLimit(-1))

	c.heap.collect()
	r := c.heap.read()
	assert.Positive(t, r.lasting)
	assert.GreaterOrEqual(t, r.held, r.lasting)
}

func TestOnlyASmallBusyHeapIsCollectedLessOften(t *testing.T) {
	for lasting, want := range map[int64]int{0: 100, 8 << 20: 100, 20 << 20: 400, 100 << 20: 200, 200 << 20: 100, 4 << 30: 100} {
		assert.Equal(t, want, percentFor(lasting), "%d bytes", lasting)
	}
}

func files(cgroup string, pathsAndTexts ...string) fstest.MapFS {
	root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(cgroup)}}
	for i := 0; i < len(pathsAndTexts); i += 2 {
		root["sys/fs/cgroup/"+pathsAndTexts[i]] = &fstest.MapFile{Data: []byte(pathsAndTexts[i+1])}
	}
	return root
}

func TestTheLowestContainerLimitCounts(t *testing.T) {
	assert.EqualValues(t, unlimited, containerLimit(fstest.MapFS{}))
	assert.EqualValues(t, unlimited, containerLimit(files("0::/\n", "memory.max", "max\n")))
	assert.EqualValues(t, 500, containerLimit(files("0::/\n", "memory.max", "500\n")))
	assert.EqualValues(t, 300, containerLimit(files("0::/a/b\n", "a/b/memory.max", "max\n", "a/memory.max", "300\n", "memory.max", "500\n")))
	assert.EqualValues(t, 700, containerLimit(files("5:cpu:/x\n4:memory:/docker/abc\n", "memory/memory.limit_in_bytes", "700\n")))
}

func FuzzContainerLimit(f *testing.F) {
	f.Add("0::/a/../..\n4:memory:b", "500")
	f.Fuzz(func(t *testing.T, cgroup, limit string) {
		assert.Positive(t, containerLimit(files(cgroup, "memory.max", limit)))
	})
}
