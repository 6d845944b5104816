package access

// The key file is changed by way of FILE.lock, which is both the lock and the
// next version. Only one process can create it; that one reads FILE, writes the
// new text to FILE.lock and renames it to FILE. The rename publishes the text
// and frees the lock in one step, on every system, so a reader sees the old
// file or the new one and two writers never lose each other's change.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	// A writer holds the lock for one fsync. A lock that outlasts patience was left by a crash.
	patience      = 10 * time.Second
	retryInterval = 10 * time.Millisecond
)

// rewrite replaces the file's text with what change makes of it. A missing
// file reads as empty and is made with mode 0600. After an error the file is as it was.
func rewrite(path string, change func(text []byte) ([]byte, error)) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // renaming over a link would cut it
	}
	lock := path + ".lock"
	var next *os.File
	err := retry(func() (err error) {
		next, err = os.OpenFile(lock, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		return err
	})
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s is in the way; if no other urlshort key is running, remove it", lock)
	}
	if err != nil {
		return fmt.Errorf("%w; the key file's directory must exist and be writable", err)
	}

	err = fill(next, path, change)
	if closeErr := next.Close(); err == nil {
		err = closeErr
	}
	if err == nil {
		err = retry(func() error { return os.Rename(lock, path) })
	}
	if err != nil {
		_ = os.Remove(lock) // if it stays, the next run says what to do
		return err
	}
	syncDir(filepath.Dir(path))
	return nil
}

// fill writes the changed text of the file at path to next, with that file's mode and owner.
func fill(next *os.File, path string, change func([]byte) ([]byte, error)) error {
	var text []byte
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file; give -keys the name of one", path)
	default:
		if text, err = os.ReadFile(path); err != nil {
			return err
		}
		if err := copyOwner(next, info); err != nil {
			return fmt.Errorf("cannot keep the owner of %s (%w); run this as its owner or as root", path, err)
		}
		if err := next.Chmod(info.Mode().Perm()); err != nil {
			return err
		}
	}
	text, err := change(text)
	if err != nil {
		return err
	}
	if _, err := next.Write(text); err != nil {
		return err
	}
	return next.Sync()
}

// retry repeats op for as long as another process is in its way, within patience.
func retry(op func() error) error {
	deadline := time.Now().Add(patience)
	for {
		if err := op(); !isBusy(err) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(retryInterval)
	}
}

// syncDir makes a rename survive power loss where the system can. The change
// is in force by now, so a failure is no reason to withhold the new key.
func syncDir(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}
