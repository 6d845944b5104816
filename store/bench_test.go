package store

import (
	"bytes"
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
		_, err := s.Add(b.Context(), Link{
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
	runtime.GC()
	for b.Loop() {
		runtime.GC()
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	b.ReportMetric(float64(stats.HeapAlloc)/float64(s.Len()), "B/link")
}

// BenchmarkSearch finds nothing, by unpacking every link and by the sieve.
func BenchmarkSearch(b *testing.B) {
	s := filled(b, 1_000_000)
	b.Run("All", func(b *testing.B) {
		for b.Loop() {
			for link := range s.All() {
				_ = strings.Contains(link.URL, "nothing")
			}
		}
	})
	b.Run("Where", func(b *testing.B) {
		for b.Loop() {
			for range s.Where(func(text []byte) bool { return bytes.Contains(text, []byte("nothing")) }) {
			}
		}
	})
}
