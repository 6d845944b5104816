package linkfile

import "io"

// A Buffer holds bytes in pieces, so that growing copies nothing and reading
// can free what has been read. The zero value is empty.
type Buffer struct {
	pieces [][]byte
	size   int
}

// Pieces grow with the buffer: a small file stays small, and a large one
// wastes at most one piece.
const minPiece, maxPiece = 4 << 10, 256 << 10

// Len returns the number of bytes written.
func (b *Buffer) Len() int { return b.size }

// Write appends p, and never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if n := len(b.pieces); n == 0 || len(b.pieces[n-1]) == cap(b.pieces[n-1]) {
			b.pieces = append(b.pieces, make([]byte, 0, min(max(b.size, minPiece), maxPiece)))
		}
		last := &b.pieces[len(b.pieces)-1]
		n := min(len(rest), cap(*last)-len(*last))
		*last, rest, b.size = append(*last, rest[:n]...), rest[n:], b.size+n
	}
	return len(p), nil
}

// Drain returns a reader of the bytes, which frees them as it goes.
func (b *Buffer) Drain() io.Reader { return b.reader(true) }

func (b *Buffer) reader(free bool) io.Reader { return &pieceReader{pieces: b.pieces, free: free} }

type pieceReader struct {
	pieces [][]byte
	offset int
	free   bool
}

func (r *pieceReader) Read(p []byte) (int, error) {
	if len(r.pieces) == 0 {
		return 0, io.EOF
	}
	n := copy(p, r.pieces[0][r.offset:])
	if r.offset += n; r.offset == len(r.pieces[0]) {
		if r.free {
			r.pieces[0] = nil
		}
		r.pieces, r.offset = r.pieces[1:], 0
	}
	return n, nil
}
