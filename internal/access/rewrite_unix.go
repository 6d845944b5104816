//go:build unix

package access

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// copyOwner keeps the key file readable by the server when root adds a key.
func copyOwner(next *os.File, old fs.FileInfo) error {
	stat, ok := old.Sys().(*syscall.Stat_t)
	if !ok {
		return nil
	}
	return next.Chown(int(stat.Uid), int(stat.Gid))
}

func isBusy(err error) bool { return errors.Is(err, syscall.EEXIST) }
