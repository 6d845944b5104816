//go:build !unix

package access

import (
	"errors"
	"io/fs"
	"os"
)

// copyOwner has nothing to do: a new file takes its access rights from its directory.
func copyOwner(*os.File, fs.FileInfo) error { return nil }

// isBusy counts a denial too, which is how Windows refuses to replace a file that a server is reading.
func isBusy(err error) bool { return errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrPermission) }
