package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/cluster/internal/valkeytest"
	"example.com/urlshort/internal/testkit/apitest"
)

// A trial is a load on three nodes, of which the first is to die, and what came of it.
type trial struct {
	t     *testing.T
	nodes []*process
	hot   []string // codes that the nodes which live have cached

	mu        sync.Mutex
	created   map[string]string // the target of each code that was answered
	repeated  int               // codes that were answered for two targets
	refused   int
	from, to  time.Time // of the first 503 and the last
	redirects atomic.Int64
	failed    atomic.Int64
	slowest   atomic.Int64
}

// create makes links until ctx is done. With a key it retries each on the next node
// until it is answered, as a careful client does.
func (tr *trial) create(ctx context.Context, worker int, withKey bool) {
	for i := 0; ctx.Err() == nil; i++ {
		target, key := fmt.Sprintf("https://example.com/%d/%d", worker, i), ""
		if withKey {
			target += "/retried"
			key = target
		}
		for node := worker + i; ; node++ {
			status, code := tr.nodes[node%3].create(target, key)
			tr.record(status, code, target)
			if status == http.StatusServiceUnavailable {
				time.Sleep(20 * time.Millisecond)
			}
			if status == http.StatusCreated || !withKey || tr.t.Context().Err() != nil {
				break
			}
		}
	}
}

func (tr *trial) record(status int, code, target string) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	switch status {
	case http.StatusCreated:
		if _, before := tr.created[code]; before {
			tr.repeated++
		}
		tr.created[code] = target
	case http.StatusServiceUnavailable:
		if tr.refused++; tr.from.IsZero() {
			tr.from = time.Now()
		}
		tr.to = time.Now()
	default:
		assert.Zero(tr.t, status, code)
	}
}

func (tr *trial) follow(ctx context.Context, node *process) {
	for ctx.Err() == nil {
		start := time.Now()
		if status, _ := node.get("/" + tr.hot[rand.N(len(tr.hot))]); status == http.StatusFound {
			tr.redirects.Add(1)
		} else {
			tr.failed.Add(1)
		}
		if took := int64(time.Since(start)); took > tr.slowest.Load() {
			tr.slowest.Store(took)
		}
	}
}

// await returns once n more links have been made, and none refused for a second.
func (tr *trial) await(n int) {
	done := func(n int) (int, bool) {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		return len(tr.created), len(tr.created) >= n && time.Since(tr.to) > time.Second
	}
	before, _ := done(0)
	require.Eventually(tr.t, func() bool { _, ok := done(before + n); return ok }, 2*time.Minute, 20*time.Millisecond)
}

func (tr *trial) export() map[string]apitest.Link {
	links := map[string]apitest.Link{}
	_, lines := tr.nodes[1].get("/api/v1/export?format=jsonl")
	for line := range strings.Lines(lines) {
		var link apitest.Link
		if json.Unmarshal([]byte(line), &link) == nil {
			links[link.Code] = link
		}
	}
	return links
}

// TestFailover kills a node and then a primary, under load. With -v it logs the figures.
func TestFailover(t *testing.T) {
	cluster := valkeytest.StartCluster(t, true)
	tr := &trial{t: t, created: map[string]string{}}
	for range 3 {
		tr.nodes = append(tr.nodes, startProcess(t, cluster.URL()))
	}
	alive := tr.nodes[1:]
	for range 100 {
		status, code := tr.nodes[0].create("https://example.com/hot", "")
		require.Equal(t, http.StatusCreated, status, code)
		for _, node := range alive {
			status, _ := node.get("/" + code)
			require.Equal(t, http.StatusFound, status)
			tr.redirects.Add(1)
		}
		tr.hot = append(tr.hot, code)
	}

	ctx, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	t.Cleanup(load.Wait)
	for worker := range 24 {
		load.Go(func() { tr.create(ctx, worker, worker%4 == 0) })
	}
	for _, node := range slices.Repeat(alive, 2) {
		load.Go(func() { tr.follow(ctx, node) })
	}
	tr.await(2000)
	tr.nodes[0].kill()
	tr.await(2000)
	cluster.Primaries[0].Kill() // the only address that the nodes were given
	cluster.Replicas[0].Await("role:master", "INFO", "replication")
	tr.await(2000)
	stop()
	load.Wait()

	// A node that starts now has nothing cached, and so shows what Valkey holds.
	witness, lost := startProcess(t, cluster.Primaries[1].URL()), 0
	for code, target := range tr.created {
		if _, location := witness.get("/" + code); location != target {
			lost++
		}
	}
	var links map[string]apitest.Link
	assert.Eventually(t, func() bool {
		links = tr.export()
		return !slices.ContainsFunc(slices.Collect(maps.Keys(tr.created)), func(code string) bool { return links[code].Code == "" })
	}, time.Minute, time.Second, "every link is listed, the dead node's last ones too")
	var hits int64
	for _, code := range tr.hot {
		hits += int64(links[code].Hits)
	}
	doubled := 0
	for code, link := range links {
		if strings.HasSuffix(link.LongURL, "/retried") && tr.created[code] == "" {
			doubled++
		}
	}

	t.Logf("creates: %d answered, %d lost, %d keys issued twice, %d retries made a second link; %d got 503, over %.1f s",
		len(tr.created), lost, tr.repeated, doubled, tr.refused, tr.to.Sub(tr.from).Seconds())
	t.Logf("cached redirects: %d answered, %d failed, %d counted; the slowest took %v",
		tr.redirects.Load(), tr.failed.Load(), hits, time.Duration(tr.slowest.Load()).Round(time.Millisecond))
	assert.Zero(t, lost, "lost")
	assert.Zero(t, tr.repeated, "issued twice")
	assert.Zero(t, doubled, "made twice")
	assert.Zero(t, tr.failed.Load(), "failed redirects")
	assert.Positive(t, tr.refused, "the primary's death was felt")
	// A batch that the primary had answered and not yet replicated dies with it.
	assert.LessOrEqual(t, hits, tr.redirects.Load())
	assert.InEpsilon(t, tr.redirects.Load(), hits, 0.1)
}
