package memory

import (
	"io/fs"
	"math"
	"os"
	"path"
	"runtime/debug"
	"strconv"
	"strings"
)

// DefaultSize returns three quarters of the container's or the machine's
// memory, or GOMEMLIMIT if that is set and lower. The last quarter is for the
// kernel's socket buffers and file cache, which a container is charged for too.
func DefaultSize() int64 {
	size := min(physical(), containerLimit(os.DirFS("/"))) / 4 * 3
	if os.Getenv("GOMEMLIMIT") != "" {
		size = min(size, debug.SetMemoryLimit(-1))
	}
	return size
}

const unlimited = math.MaxInt64

// containerLimit returns the lowest limit on this process's cgroup, of either
// version, and on those above it.
func containerLimit(root fs.FS) int64 {
	lowest := int64(unlimited)
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // only Linux has it
	for line := range strings.Lines(string(groups)) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(line, ":")
		mount, file := "sys/fs/cgroup", "memory.max"
		if controllers != "" {
			if !strings.Contains(controllers, "memory") {
				continue
			}
			mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
		}
		for group = path.Clean("/" + group); ; group = path.Dir(group) {
			text, _ := fs.ReadFile(root, path.Join(mount, group, file))
			if n, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && n > 0 { // else "max", or no such file
				lowest = min(lowest, n)
			}
			if group == "/" {
				break
			}
		}
	}
	return lowest
}
