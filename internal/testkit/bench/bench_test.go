package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/validate"
)

// The memory figures are honest only if the targets are no easier than real ones.
func TestTargetsAreAHundredBytesOnVariedHosts(t *testing.T) {
	const n = 20_000
	hosts, originBytes := map[string]bool{}, 0
	for i := range n {
		url, err := validate.Target(target(i), 100)
		require.NoError(t, err)
		require.Len(t, url, 100)
		origin := url[:strings.LastIndex(url, "/")]
		hosts[origin] = true
		originBytes += len(origin)
	}
	assert.Greater(t, len(hosts), n/3)
	assert.InDelta(t, 24, float64(originBytes)/n, 0.6)
}

func TestRoundsAreSummedNotAveraged(t *testing.T) {
	l := load{rounds: []round{{100, time.Second, time.Millisecond}, {100, 3 * time.Second, time.Minute}}}
	assert.InDelta(t, 50, l.total().rate(), 1e-9)
	assert.Equal(t, time.Minute, l.total().p99)
}
