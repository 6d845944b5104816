package faulty

import "bytes"

type file struct {
	dir *Dir
	*inode
	name string
}

func (f *file) ReadAt(b []byte, offset int64) (int, error) {
	f.dir.mu.Lock()
	defer f.dir.mu.Unlock()
	return bytes.NewReader(f.data).ReadAt(b, offset)
}

func (f *file) Size() (int64, error) {
	f.dir.mu.Lock()
	defer f.dir.mu.Unlock()
	return int64(len(f.data)), nil
}

// WriteAt writes the first half of b when it fails, as on a disk that fills up.
func (f *file) WriteAt(b []byte, offset int64) (int, error) {
	err := f.dir.enter("write", f.name)
	defer f.dir.mu.Unlock()
	if err != nil {
		b = b[:len(b)/2]
	}
	f.data = resize(f.data, max(len(f.data), int(offset)+len(b)))
	f.clean = min(f.clean, int(offset))

	var total int64
	for _, other := range f.dir.names {
		total += int64(len(other.data))
	}
	f.dir.peak = max(f.dir.peak, total)
	return copy(f.data[offset:], b), err
}

func (f *file) Truncate(size int64) error {
	err := f.dir.enter("truncate", f.name)
	defer f.dir.mu.Unlock()
	if err == nil {
		f.data, f.clean = resize(f.data, int(size)), min(f.clean, int(size))
	}
	return err
}

// Sync fails as Linux does: the data stays readable and counts as written, but
// never reaches the disk, and the next Sync reports nothing.
func (f *file) Sync() error {
	err := f.dir.enter("sync", f.name)
	defer f.dir.mu.Unlock()
	if err == nil {
		f.stored = append(resize(f.stored, f.clean), f.data[f.clean:]...)
	}
	f.clean = len(f.data)
	return err
}

func (f *file) Close() error {
	f.dir.mu.Lock()
	defer f.dir.mu.Unlock()
	f.open--
	return nil
}

// resize cuts b to size, or fills it up with zeros.
func resize(b []byte, size int) []byte {
	if size <= len(b) {
		return b[:size]
	}
	return append(b, make([]byte, size-len(b))...)
}
