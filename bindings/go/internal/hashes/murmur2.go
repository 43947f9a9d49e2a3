package hashes

import "encoding/binary"

const (
	murmur2Seed       = 0x9747b28c
	murmur2Multiplier = 0x5bd1e995
)

// Murmur2 is MurmurHash2 with Kafka's seed: the bits of Java's Utils.murmur2.
func Murmur2(key []byte) uint32 {
	hash := murmur2Seed ^ uint32(len(key))
	for ; len(key) > 8; key = key[8:] {
		hash = murmur2Mix(hash, binary.LittleEndian.Uint32(key))
		hash = murmur2Mix(hash, binary.LittleEndian.Uint32(key[4:]))
	}
	if len(key) >= 4 {
		hash = murmur2Mix(hash, binary.LittleEndian.Uint32(key))
		if len(key) == 8 {
			hash = murmur2Mix(hash, binary.LittleEndian.Uint32(key[4:]))
		}
	}
	if len(key)%4 != 0 {
		hash = (hash ^ tailWord(key[len(key)&^3:])) * murmur2Multiplier
	}
	return murmur2Finish(hash)
}

// Murmur2SignedTail is ruby-kafka's, whose native extension reads the tail as char, which is signed on x86.
func Murmur2SignedTail(key []byte) uint32 {
	hash := murmur2Seed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		hash = murmur2Mix(hash, binary.LittleEndian.Uint32(key))
	}
	if len(key) > 0 {
		for i, unit := range key {
			hash ^= uint32(int8(unit)) << (8 * i)
		}
		hash *= murmur2Multiplier
	}
	return murmur2Finish(hash)
}

// Murmur2Float is kafkajs 1's. It multiplies in doubles, which drops low bits, and mixes the tail in twice.
func Murmur2Float(key []byte) uint32 {
	multiply := func(word uint32) uint32 { return uint32(int64(float64(int32(word)) * murmur2Multiplier)) }
	mix := func(hash, word uint32) uint32 {
		word = multiply(word)
		return multiply(hash) ^ multiply(word^word>>24)
	}
	hash := murmur2Seed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		hash = mix(hash, binary.LittleEndian.Uint32(key))
	}
	if len(key) > 0 {
		tail := tailWord(key)
		hash = multiply(mix(hash, tail) ^ tail)
	}
	hash = multiply(hash ^ hash>>13)
	return hash ^ hash>>15
}

func murmur2Mix(hash, word uint32) uint32 {
	word *= murmur2Multiplier
	return hash*murmur2Multiplier ^ (word^word>>24)*murmur2Multiplier
}

func murmur2Finish(hash uint32) uint32 {
	hash = (hash ^ hash>>13) * murmur2Multiplier
	return hash ^ hash>>15
}

// tailWord reads one to three bytes as a little-endian number. The first, middle and last byte cover them all.
func tailWord(tail []byte) uint32 {
	middle, last := uint(len(tail))/2, uint(len(tail))-1
	return uint32(tail[0]) | uint32(tail[middle])<<(8*middle%32) | uint32(tail[last])<<(8*last%32)
}
