// Package reload keeps the parsed form of a file current while the server runs.
//
// It polls, because change notification is lost when a file is replaced, sits
// behind a symbolic link that is swapped, or lives on a network mount. A changed
// file must hold still for a second before it is read, since one that is being
// written in place often parses well and is merely short.
package reload

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"sync/atomic"
	"time"
)

const (
	// A change is read at most pollInterval*(quietPolls+1) after its last
	// write. That leaves 3.5 of the promised 5 seconds to parse a large file.
	pollInterval = 500 * time.Millisecond
	quietPolls   = 2

	// A writer that replaces the file again and again never lets it hold still,
	// but each version is whole. One replacement does not show that: an editor
	// moves the old file aside and then writes the new one in place.
	replacements = 2
)

// A File holds the last good version of a file. Get is safe for concurrent use.
type File[T any] struct {
	path    string
	parse   func(io.Reader) (*T, error)
	log     *slog.Logger
	current atomic.Pointer[T]
	tried   fs.FileInfo // the last version read, good or broken; Watch owns it once Open returns
}

// Open reads the file for the first time. Its error names the path.
func Open[T any](path string, parse func(io.Reader) (*T, error), log *slog.Logger) (*File[T], error) {
	f := &File[T]{path: path, parse: parse, log: log}
	f.tried = f.version() // first, so that Watch sees a write during the read
	value, _, err := f.read()
	if err != nil {
		return nil, err
	}
	f.current.Store(value)
	return f, nil
}

// Get returns the version in force, which the caller must not change.
func (f *File[T]) Get() *T { return f.current.Load() }

// Watch reads the file again when it changes, and at once on a signal, until
// ctx ends. A broken or missing file is logged once and the last good version
// stays. Only one Watch may run on a File, and each needs a channel of its own,
// which may be nil.
func (f *File[T]) Watch(ctx context.Context, hup <-chan os.Signal) {
	tick := time.Tick(pollInterval)
	previous, quiet, replaced := f.tried, 0, 0
	for {
		select {
		case <-ctx.Done():
			return
		case <-hup:
		case <-tick:
			now := f.version()
			quiet++
			if !same(now, previous) {
				quiet = 0
			}
			if now != nil && previous != nil && !os.SameFile(now, previous) {
				replaced++
			}
			previous = now
			if same(now, f.tried) {
				replaced = 0
				continue
			}
			if quiet < quietPolls && replaced < replacements {
				continue
			}
		}
		previous, quiet, replaced = f.version(), 0, 0
		f.reload(previous)
	}
}

// reload adopts the file if it is good.
func (f *File[T]) reload(version fs.FileInfo) {
	value, torn, err := f.read()
	if torn {
		return
	}
	f.tried = version
	if err != nil {
		f.log.Error("cannot reload; the last good version stays in force", "file", f.path, "error", err)
		return
	}
	f.current.Store(value)
	f.log.Info("reloaded", "file", f.path)
}

// read parses the file. torn reports that it was written to meanwhile.
func (f *File[T]) read() (value *T, torn bool, err error) {
	file, before, err := f.open()
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	value, err = f.parse(file)
	if err != nil {
		err = fmt.Errorf("%s: %w", f.path, err)
	}
	after, _ := file.Stat() // nil after an error, which counts as torn
	return value, !same(before, after), err
}

// version describes the file as it is now, or is nil if it cannot be opened.
func (f *File[T]) version() fs.FileInfo {
	file, info, err := f.open()
	if err != nil {
		return nil
	}
	defer file.Close()
	return info
}

// open looks before it opens, because opening a named pipe blocks.
func (f *File[T]) open() (*os.File, fs.FileInfo, error) {
	if info, err := os.Stat(f.path); err == nil && !info.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s is not a regular file; name a file that can be read more than once", f.path)
	}
	file, err := os.Open(f.path)
	if err != nil {
		return nil, nil, err
	}
	info, _ := file.Stat() // nil after an error, so that the file is tried again
	return file, info, nil
}

// same compares two versions by identity, size and modification time.
func same(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
