package kpart

/*
#cgo noescape kpart_murmur2
#cgo nocallback kpart_murmur2
#cgo noescape kpart_crc32
#cgo nocallback kpart_crc32
#cgo noescape kpart_fnv1a
#cgo nocallback kpart_fnv1a
#include <kpart.h>
*/
import "C"

import "unsafe"

// Murmur2Hash is Kafka's MurmurHash2, before any reduction to a partition.
func Murmur2Hash(key []byte) uint32 {
	return uint32(C.kpart_murmur2(unsafe.Pointer(pointer(key)), C.size_t(len(key))))
}

// Crc32Hash is zlib's CRC-32.
func Crc32Hash(key []byte) uint32 {
	return uint32(C.kpart_crc32(unsafe.Pointer(pointer(key)), C.size_t(len(key))))
}

// Fnv1aHash is the 32-bit FNV-1a.
func Fnv1aHash(key []byte) uint32 {
	return uint32(C.kpart_fnv1a(unsafe.Pointer(pointer(key)), C.size_t(len(key))))
}
