package hashes

import (
	"encoding/binary"
	"math/bits"
)

// Murmur3 is MurmurHash3's 32-bit form, with seed 0.
func Murmur3(key []byte) uint32 {
	scramble := func(word uint32) uint32 { return bits.RotateLeft32(word*0xcc9e2d51, 15) * 0x1b873593 }
	hash, length := uint32(0), uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		hash = bits.RotateLeft32(hash^scramble(binary.LittleEndian.Uint32(key)), 13)*5 + 0xe6546b64
	}
	if len(key) > 0 {
		hash ^= scramble(tailWord(key))
	}
	hash ^= length
	hash = (hash ^ hash>>16) * 0x85ebca6b
	hash = (hash ^ hash>>13) * 0xc2b2ae35
	return hash ^ hash>>16
}
