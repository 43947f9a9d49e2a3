package kpart

import (
	"crypto/sha1"

	"kpart/internal/hashes"
)

// A definition says how a scheme turns a key's bytes into a partition.
type definition struct {
	name      string
	hash      hashFunction
	reduction reduction
}

func (d *definition) place(key []byte, n int32) int32 {
	if d.hash != hashSha1 {
		return d.reduction.apply(d.hash.of(key), n)
	}
	// The whole digest is one unsigned number.
	var rest uint64
	for _, digit := range sha1.Sum(key) {
		rest = (rest<<8 | uint64(digit)) % uint64(n)
	}
	return int32(rest)
}

// A hashFunction is a number and not a func, because calling a func value would move every key to the heap.
type hashFunction uint8

// tables.go uses these names, which are those of the core's HashFunction.
const (
	hashMurmur2 hashFunction = iota
	hashCrc32
	hashFnv1a
	hashMurmur2Float
	hashMurmur2SignedTail
	hashMurmur2CharLength
	hashCrc32CharLength
	hashCrc32Utf16
	hashJavaString
	hashJavaStringPositive
	hashSha1
	hashXxh32
	hashPhash2
	hashMurmur3
	hashEventHubs
	hashEventHubsSignedTail
	hashEventHubsCharacters
)

func (h hashFunction) of(key []byte) uint32 {
	switch h {
	case hashMurmur2:
		return hashes.Murmur2(key)
	case hashCrc32:
		return hashes.Crc32(key)
	case hashFnv1a:
		return hashes.Fnv1a(key)
	case hashMurmur2Float:
		return hashes.Murmur2Float(key)
	case hashMurmur2SignedTail:
		return hashes.Murmur2SignedTail(key)
	case hashMurmur2CharLength:
		return hashes.Murmur2(hashes.CutToCharCount(key))
	case hashCrc32CharLength:
		return hashes.Crc32(hashes.CutToCharCount(key))
	case hashCrc32Utf16:
		return hashes.Crc32OfLowBytes(key)
	case hashJavaString:
		return hashes.JavaString(key)
	case hashJavaStringPositive:
		return max(hashes.JavaString(key)&0x7fffffff, 1)
	case hashXxh32:
		return hashes.Xxh32(key)
	case hashPhash2:
		return hashes.Phash2(key)
	case hashMurmur3:
		return hashes.Murmur3(key)
	case hashEventHubs:
		return hashes.EventHubs(key)
	case hashEventHubsSignedTail:
		return hashes.EventHubsSignedTail(key)
	case hashEventHubsCharacters:
		return hashes.EventHubsCharacters(key)
	}
	panic("kpart: this hash has no 32-bit form")
}

// A reduction turns a hash into a partition. Clients that share a hash differ here, over its sign bit.
type reduction uint8

// tables.go uses these names, which are those of the core's Reduction.
const (
	reduceMask reduction = iota
	reduceUnsigned
	reduceAbs
	reduceAbsOrZero
	reduceFloor
)

func (r reduction) apply(hash uint32, n int32) int32 {
	if r == reduceFloor {
		rest := int32(hash) % n
		return rest + n&(rest>>31) // Adds n to a negative remainder
	}
	if r == reduceAbs || r == reduceAbsOrZero {
		sign := uint32(int32(hash) >> 31)
		hash = (hash ^ sign) - sign // The sign is random, so a branch on it would be slow.
	}
	if r == reduceMask || r == reduceAbsOrZero {
		hash &= 0x7fffffff
	}
	return int32(hash % uint32(n))
}
