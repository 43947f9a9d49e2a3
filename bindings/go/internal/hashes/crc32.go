package hashes

import (
	"hash/crc32"
	"runtime"
	"unsafe"
)

// Crc32 is zlib's CRC-32.
func Crc32(key []byte) uint32 {
	if runtime.GOARCH != "amd64" || len(key) >= 16 {
		return crc32.ChecksumIEEE(withoutEscape(key))
	}
	// On x86, hash/crc32 takes a short key a byte at a time too, but only after several calls.
	sum, table := ^uint32(0), crc32.IEEETable
	for _, unit := range key {
		sum = table[byte(sum)^unit] ^ sum>>8
	}
	return ^sum
}

// withoutEscape gives the same slice, but hides that from escape analysis. hash/crc32 keeps no argument,
// but it calls a func value, so the compiler would move every caller's key to the heap, under any scheme.
//
// The stack must not move while the address is a number. The directives keep every call out of the function.
//
//go:nosplit
//go:norace
//go:nocheckptr
func withoutEscape(key []byte) []byte {
	address := uintptr(unsafe.Pointer(unsafe.SliceData(key)))
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), len(key))
}
