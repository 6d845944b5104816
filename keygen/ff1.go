package keygen

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"sync"
)

// ff1 is the format-preserving cipher FF1 of NIST SP 800-38G, for the case we
// need: no tweak, and an even number of digits whose halves fit in 32 bits.
//
// It is a Feistel network. A number is split into halves a and b, and each of
// ten rounds does
//
//	a, b = b, (a + AES(round, b)) mod half
//
// Subtracting undoes a round whatever AES returns, so the whole is a
// permutation by construction. AES only makes it a secret one.
type ff1 struct {
	aes    cipher.Block
	half   uint64 // radix^(length/2): the number of values of a half
	width  int    // bytes that hold a half
	header block  // the standard's block P, encrypted
}

type block = [aes.BlockSize]byte

const rounds = 10

// scratch holds AES buffers: one on the stack would escape to the heap through
// the cipher.Block interface.
var scratch = sync.Pool{New: func() any { return new(block) }}

func newFF1(key []byte, radix uint64, length int) *ff1 {
	c, err := aes.NewCipher(key)
	if err != nil {
		panic(err) // only a key of the wrong size, which Secret rules out
	}
	f := &ff1{aes: c, half: 1}
	for range length / 2 {
		f.half *= radix
	}
	for n := f.half - 1; n > 0; n >>= 8 {
		f.width++
	}
	f.header = block{1, 2, 1, 0, 0, byte(radix), rounds, byte(length / 2), 0, 0, 0, byte(length)}
	c.Encrypt(f.header[:], f.header[:])
	return f
}

func (f *ff1) encrypt(n uint64) uint64 {
	buf := scratch.Get().(*block)
	defer scratch.Put(buf)
	a, b := n/f.half, n%f.half
	for i := range rounds {
		a, b = b, (a+f.round(buf, i, b))%f.half
	}
	return a*f.half + b
}

func (f *ff1) decrypt(n uint64) uint64 {
	buf := scratch.Get().(*block)
	defer scratch.Put(buf)
	a, b := n/f.half, n%f.half
	for i := rounds - 1; i >= 0; i-- {
		a, b = (b+f.half-f.round(buf, i, a))%f.half, a
	}
	return a*f.half + b
}

// round is the CBC-MAC of the header, the round's number and a half, reduced to a half.
func (f *ff1) round(buf *block, i int, half uint64) uint64 {
	*buf = f.header
	tail := uint64(i)<<(8*f.width) | half
	binary.BigEndian.PutUint64(buf[8:], binary.BigEndian.Uint64(buf[8:])^tail)
	f.aes.Encrypt(buf[:], buf[:])
	return binary.BigEndian.Uint64(buf[:]) % f.half
}
