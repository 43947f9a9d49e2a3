package hashes

import (
	"encoding/binary"
	"math/bits"
)

const (
	xxhPrime1 = 0x9e3779b1
	xxhPrime2 = 0x85ebca77
	xxhPrime3 = 0xc2b2ae3d
	xxhPrime4 = 0x27d4eb2f
	xxhPrime5 = 0x165667b1
)

// Xxh32 is XXH32 with seed 0.
func Xxh32(key []byte) uint32 {
	hash := uint32(len(key))
	if len(key) < 16 {
		hash += xxhPrime5
	} else {
		sums := [4]uint32{(xxhPrime1 + xxhPrime2) % (1 << 32), xxhPrime2, 0, 1<<32 - xxhPrime1}
		for ; len(key) >= 16; key = key[16:] {
			for i := range sums {
				sums[i] = bits.RotateLeft32(sums[i]+binary.LittleEndian.Uint32(key[4*i:])*xxhPrime2, 13) * xxhPrime1
			}
		}
		for i, turn := range [4]int{1, 7, 12, 18} {
			hash += bits.RotateLeft32(sums[i], turn)
		}
	}
	for ; len(key) >= 4; key = key[4:] {
		hash = bits.RotateLeft32(hash+binary.LittleEndian.Uint32(key)*xxhPrime3, 17) * xxhPrime4
	}
	for _, unit := range key {
		hash = bits.RotateLeft32(hash+uint32(unit)*xxhPrime5, 11) * xxhPrime1
	}
	hash = (hash ^ hash>>15) * xxhPrime2
	hash = (hash ^ hash>>13) * xxhPrime3
	return hash ^ hash>>16
}
