// Package effort keeps `go test ./...` short. Every test runs either way, but
// those that repeat at random do all their repeats only with CI=true.
package effort

import (
	"flag"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"testing"
)

func full() bool { return os.Getenv("CI") != "" }

// Repeats returns n in CI, and a quarter of it elsewhere.
func Repeats(n int) int {
	if full() {
		return n
	}
	return n / 4
}

// Main is the TestMain of a package whose tests are slow. Flags overrule it.
func Main(m *testing.M) {
	if full() {
		m.Run()
		return
	}
	if os.Getenv("RAPID_CHECKS") == "" {
		setDefault("rapid.checks", Repeats(100))
	}
	// A test that waits for the disk or for a background task leaves its core to another.
	setDefault("test.parallel", max(16, runtime.GOMAXPROCS(0)))
	flag.Parse()
	if flag.Lookup("test.bench").Value.String() == "" {
		debug.SetGCPercent(400) // heaps this small would be collected after every few stores that a test makes
	}
	m.Run()
}

// setDefault sets a flag, if the test binary has it.
func setDefault(name string, value int) {
	if f := flag.Lookup(name); f != nil {
		if err := f.Value.Set(strconv.Itoa(value)); err != nil {
			panic(err)
		}
	}
}
