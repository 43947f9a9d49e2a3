// Package parity calls the core through the C library, so that its tests can hold package kpart to it.
// It is a module of its own so that no user downloads it.
package parity

/*
#cgo pkg-config: kpart-static
#include <kpart.h>
*/
import "C"

import (
	"errors"
	"runtime"
	"strings"
	"unsafe"

	"kpart"
)

var kinds = map[C.int32_t]error{
	C.KPART_ERROR_PARTITION_COUNT: kpart.ErrPartitionCount,
	C.KPART_ERROR_UNKNOWN_SCHEME:  kpart.ErrUnknownName,
	C.KPART_ERROR_UNKNOWN_CLIENT:  kpart.ErrUnknownName,
	C.KPART_ERROR_KEY:             kpart.ErrInvalidKey,
	C.KPART_ERROR_OFFSETS:         kpart.ErrOffsets,
}

// call gives an error that matches the one which package kpart has for the same failure, and ends in the reason.
func call(function func() C.int32_t) (int32, error) {
	runtime.LockOSThread() // The library keeps the reason per thread.
	defer runtime.UnlockOSThread()
	result := function()
	if result < C.KPART_UNKEYED {
		return int32(result), errors.Join(kinds[result], errors.New("kpart: "+C.GoString(C.kpart_last_error())))
	}
	return int32(result), nil
}

func coreScheme(name string) (int32, error) {
	return call(func() C.int32_t { return C.kpart_scheme_from_name(text(name)) })
}

func coreClient(name string) (int32, error) {
	return call(func() C.int32_t { return C.kpart_scheme_from_client(text(name)) })
}

// coreSchemeName is empty for a client that ignores the key.
func coreSchemeName(id int32) string { return C.GoString(C.kpart_scheme_name(C.int32_t(id))) }

func coreNames() (schemes, clients []string) {
	for name := C.kpart_list_schemes(0); name != nil; name = C.kpart_list_schemes(C.size_t(len(schemes))) {
		schemes = append(schemes, C.GoString(name))
	}
	for name := C.kpart_list_clients(0); name != nil; name = C.kpart_list_clients(C.size_t(len(clients))) {
		clients = append(clients, C.GoString(name))
	}
	return schemes, clients
}

func corePartition(id int32, key []byte, n int32) (int32, error) {
	return call(func() C.int32_t { return C.kpart_partition(C.int32_t(id), address(key), size(key), C.int32_t(n)) })
}

// coreHashes gives murmur2, crc32 and fnv1a.
func coreHashes(key []byte) [3]uint32 {
	at, length := address(key), size(key)
	return [3]uint32{uint32(C.kpart_murmur2(at, length)), uint32(C.kpart_crc32(at, length)), uint32(C.kpart_fnv1a(at, length))}
}

func coreArrow(id int32, data []byte, offsets []int32, validity []byte, n int32) ([]int32, error) {
	out := make([]int32, len(offsets)-1)
	_, err := call(func() C.int32_t {
		return C.kpart_partition_many_nullable(C.int32_t(id), (*C.uint8_t)(address(data)), size(data),
			(*C.int32_t)(address(offsets)), (*C.uint8_t)(address(validity)), size(out), C.int32_t(n), (*C.int32_t)(address(out)))
	})
	return out, err
}

func coreInts(id int32, ids []int64, n int32, format kpart.KeyFormat) ([]int32, error) {
	keyType, schemaID := formatOf(format)
	out := make([]int32, len(ids))
	_, err := call(func() C.int32_t {
		return C.kpart_partition_many_int64(C.int32_t(id), keyType, schemaID, (*C.int64_t)(address(ids)), nil, size(ids),
			C.int32_t(n), (*C.int32_t)(address(out)))
	})
	return out, err
}

func coreKey(format kpart.KeyFormat, value []byte) ([]byte, error) {
	keyType, schemaID := formatOf(format)
	out := make([]byte, len(value)+13)
	length, err := call(func() C.int32_t {
		return C.kpart_key_encode(keyType, schemaID, address(value), size(value), (*C.uint8_t)(address(out)), size(out))
	})
	return out[:max(length, 0)], err
}

func formatOf(format kpart.KeyFormat) (keyType *C.char, schemaID C.int64_t) {
	if format.Type != "" {
		keyType = text(format.Type)
	}
	if format.SchemaID == 0 {
		return keyType, C.KPART_NO_SCHEMA_ID
	}
	return keyType, C.int64_t(uint32(format.SchemaID)) // So that -1 stays a bad id
}

// address is nil for a nil slice alone, which is how C tells the null key from the empty one.
func address[T any](slice []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(slice)) }

func size[T any](slice []T) C.size_t { return C.size_t(len(slice)) }

// text spells out any NUL, at which C would otherwise cut "crc32\x00x" down to a valid name.
func text(name string) *C.char {
	return (*C.char)(address([]byte(strings.ReplaceAll(name, "\x00", `\0`) + "\x00")))
}
