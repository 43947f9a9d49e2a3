package kpart

import "kpart/internal/hashes"

// Murmur2Hash is Kafka's MurmurHash2, before any reduction to a partition.
func Murmur2Hash(key []byte) uint32 { return hashes.Murmur2(key) }

// Crc32Hash is zlib's CRC-32.
func Crc32Hash(key []byte) uint32 { return hashes.Crc32(key) }

// Fnv1aHash is the 32-bit FNV-1a.
func Fnv1aHash(key []byte) uint32 { return hashes.Fnv1a(key) }
