package journal

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// A DamageError says where a file stops being what was written.
type DamageError struct {
	File    string
	Offset  int64
	Problem string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s is damaged at offset %d: %s", e.File, e.Offset, e.Problem)
}

// A VersionError is an intact file in a format that a later urlshort writes.
type VersionError struct {
	File    string
	Version uint32
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("%s has format version %d, and this urlshort reads up to version %d", e.File, e.Version, formatVersion)
}

func isDamage(err error) bool {
	_, ok := errors.AsType[*DamageError](err)
	return ok
}

// A reader goes through a file, with one frame in memory at a time.
type reader struct {
	version uint32
	header  header
	keys    keys
	salt    uint32
	at      int64 // the end of the last intact frame
	size    int64 // where to stop
	sealed  bool  // the last intact frame holds no change

	name   string
	file   io.ReaderAt
	in     *bufio.Reader
	frame  []byte
	record record // the last one decoded
}

// newReader reads the preamble and the first frame, which has the header and the keys.
func newReader(name string, file io.ReaderAt, size int64) (*reader, error) {
	r := &reader{name: name, file: file, size: size}
	r.in = bufio.NewReaderSize(io.NewSectionReader(file, 0, size), int(min(size, chunkSize)))
	b, err := r.take(int64(preambleSize), 0)
	if err != nil {
		return nil, err
	}
	version, ok := parsePreamble(b)
	if !ok {
		return nil, r.damage(0, "it does not begin as urlshort's files do")
	}
	if version > formatVersion {
		return nil, &VersionError{name, version}
	}
	r.version = version
	r.at = int64(preambleSize)

	var kinds []kind
	err = r.next(anyKind, func(rec *record, _ string) error {
		kinds = append(kinds, rec.kind)
		if rec.kind == kindHeader {
			r.header = rec.header
		}
		r.keys = rec.keys
		return nil
	})
	if err == nil && !slices.Equal(kinds, []kind{kindHeader, kindKeys}) {
		err = r.damage(int64(preambleSize), "it has no header")
	}
	r.sealed = true
	return r, err
}

func (r *reader) damage(offset int64, problem string) error {
	return &DamageError{r.name, offset, problem}
}

// take reads the n bytes at offset, which is where the last call ended.
func (r *reader) take(n, offset int64) ([]byte, error) {
	if n > r.size-offset {
		return nil, r.damage(r.size, "it ends too soon")
	}
	r.frame = slices.Grow(r.frame[:0], int(n))[:n]
	if _, err := io.ReadFull(r.in, r.frame); err != nil {
		return nil, fmt.Errorf("read %s at offset %d: %w", r.name, offset, err)
	}
	return r.frame, nil
}

// A visitor is shown a record and its bytes. It must clone what it keeps.
type visitor func(rec *record, raw string) error

// check reads the next frame, and returns its records if all their checksums match.
func (r *reader) check() ([]byte, error) {
	b, err := r.take(frameHead, r.at)
	if err != nil {
		return nil, err
	}
	h, ok := parseHead(b)
	if r.at == int64(preambleSize) {
		r.salt = h.salt
	}
	if !ok || h.salt != r.salt || h.offset != r.at {
		return nil, r.damage(r.at, "no frame begins there")
	}
	b, err = r.take(h.length, r.at+frameHead)
	if err != nil {
		return nil, err
	}
	for rest := b; len(rest) > 0; {
		n := recordSize(rest)
		if n == 0 || !checksumMatches(r.salt, rest[:n]) {
			return nil, r.damage(r.at+frameHead+int64(len(b)-len(rest)), "a record does not match its checksum")
		}
		rest = rest[n:]
	}
	r.at += frameHead + h.length
	r.sealed = h.length == 0
	return b, nil
}

// next shows visit the next frame's records of one kind, or of anyKind, unless
// the frame is damaged. It decodes no others.
func (r *reader) next(k kind, visit visitor) error {
	b, err := r.check()
	if err != nil {
		return err
	}
	for k != anyKind && len(b) > 0 && k != kind(b[0]) { // a full server has no room for copies that nobody reads
		b = b[recordSize(b):]
	}
	for rest := string(b); rest != ""; rest = rest[recordSize(rest):] { // one copy for all the strings of a frame
		raw := rest[:recordSize(rest)]
		if k != anyKind && k != kind(raw[0]) {
			continue
		}
		if !r.record.decode(raw) {
			return r.damage(r.at-int64(len(rest)), "a record makes no sense")
		}
		if err := visit(&r.record, raw); err != nil {
			return err
		}
	}
	return nil
}

// only calls next for each remaining frame.
func (r *reader) only(k kind, visit visitor) (err error) {
	for r.at < r.size && err == nil {
		err = r.next(k, visit)
	}
	return err
}

// all shows visit the remaining records. Any file but a journal must say that it ends.
func (r *reader) all(visit visitor) error {
	err := r.only(anyKind, visit)
	if err == nil && r.header.role != roleJournal && r.record.kind != kindEnd {
		return r.damage(r.size, "it ends too soon")
	}
	return err
}

// torn reports whether the frame that check has just refused can be a write
// that a crash interrupted.
//
// A frame is begun only once the one before it is synced. A crash may garble
// the last in any way and any order, but cannot put anything after it. So any
// sign of a later frame proves that this one was once whole, and was answered.
func (r *reader) torn() (bool, error) {
	salt := le.AppendUint32(nil, r.salt)
	buf := make([]byte, min(r.size-r.at, chunkSize+frameHead))
	for from := r.at; from < r.size; from += chunkSize {
		b := buf[:min(int64(len(buf)), r.size-from)]
		if n, err := r.file.ReadAt(b, from); n < len(b) {
			return false, fmt.Errorf("read %s at offset %d: %w", r.name, from, err)
		}
		for i := 0; ; i++ {
			skip := bytes.Index(b[i:], salt)
			if skip < 0 {
				break
			}
			i += skip
			h, ok := parseHead(b[i:])
			isLast := from+int64(i) == r.at && h.offset == r.at && r.at+frameHead+h.length >= r.size
			if ok && !isLast {
				return false, nil
			}
		}
	}
	return true, nil
}
