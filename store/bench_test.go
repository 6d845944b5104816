package store

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"
)

func filled(b *testing.B, links int) *Store {
	s, tail := New(Options{}), strings.Repeat("x", 75)
	for i := range links {
		_, err := add(s, Link{
			Code: fmt.Sprintf("%08x", uint32(i)*2654435761), Owner: "admin", CreatedAt: time.Now(),
			Settings: Settings{URL: fmt.Sprintf("https://s%03d.example.com/%s", rand.IntN(1000), tail)},
		}, Claim{})
		if err != nil {
			b.Fatal(err)
		}
	}
	return s
}

// BenchmarkCollect is what a full server pays for each garbage collection.
func BenchmarkCollect(b *testing.B) {
	s := filled(b, 4_000_000)
	collect := func(b *testing.B) {
		runtime.GC()
		for b.Loop() {
			runtime.GC()
		}
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		b.ReportMetric(float64(stats.HeapAlloc)/float64(s.Len()), "B/link")
	}
	b.Run("scattered", collect)
	s.Gather(func(int64) bool { return true })
	b.Run("gathered", collect)
}
