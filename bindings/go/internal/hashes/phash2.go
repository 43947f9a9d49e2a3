package hashes

import "encoding/binary"

// Phash2 is Erlang's phash2 of a binary: Jenkins' lookup2 hash, cut to 27 bits.
func Phash2(key []byte) uint32 {
	const goldenRatio, binarySeed, rangeMask = 0x9e3779b9, 0x08d12e65, 1<<27 - 1
	if len(key) == 0 {
		return binarySeed & rangeMask
	}
	order, length := binary.LittleEndian, uint32(len(key))
	var a, b, c uint32 = goldenRatio, goldenRatio, binarySeed
	for ; len(key) >= 12; key = key[12:] {
		a, b, c = lookup2Mix(a+order.Uint32(key), b+order.Uint32(key[4:]), c+order.Uint32(key[8:]))
	}
	var tail [12]byte
	copy(tail[:], key)
	// The last word's lowest byte is left to the length.
	_, _, c = lookup2Mix(a+order.Uint32(tail[:]), b+order.Uint32(tail[4:]), c+order.Uint32(tail[8:])<<8+length)
	return c & rangeMask
}

func lookup2Mix(a, b, c uint32) (uint32, uint32, uint32) {
	for _, shifts := range [3][3]uint{{13, 8, 13}, {12, 16, 5}, {3, 10, 15}} {
		a = (a - b - c) ^ c>>shifts[0]
		b = (b - c - a) ^ a<<shifts[1]
		c = (c - a - b) ^ b>>shifts[2]
	}
	return a, b, c
}
