//go:build !linux && !darwin && !windows

package memory

// physical is not known here, so there is no ceiling unless -max-memory sets one.
func physical() int64 { return unlimited }
