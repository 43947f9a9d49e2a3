// Package capi links kpart's C library and turns its failures into Go errors.
package capi

/*
#cgo !kpart_dynamic pkg-config: kpart-static
#cgo kpart_dynamic pkg-config: kpart
#include <kpart.h>
*/
import "C"

import (
	"errors"
	"runtime"
)

// The kinds of failure that callers can tell apart.
var (
	ErrPartitionCount = errors.New("kpart: a partition count runs from 1 to 2147483647")
	ErrUnknownName    = errors.New("kpart: unknown scheme or client")
	ErrInvalidKey     = errors.New("kpart: invalid key")
	ErrOffsets        = errors.New("kpart: invalid offsets")
)

var kinds = map[int32]error{
	C.KPART_ERROR_PARTITION_COUNT: ErrPartitionCount,
	C.KPART_ERROR_UNKNOWN_SCHEME:  ErrUnknownName,
	C.KPART_ERROR_UNKNOWN_CLIENT:  ErrUnknownName,
	C.KPART_ERROR_KEY:             ErrInvalidKey,
	C.KPART_ERROR_OFFSETS:         ErrOffsets,
}

type failure struct {
	kind    error
	message string
}

func (f *failure) Error() string { return "kpart: " + f.message }
func (f *failure) Unwrap() error { return f.kind }

// Call runs one call to the library, and gives its result or the reason for its failure.
func Call[Result ~int32](call func() Result) (int32, error) {
	// The library keeps the reason per thread, and a goroutine may change threads between calls.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	result := int32(call())
	if result < C.KPART_UNKEYED {
		return result, &failure{kinds[result], C.GoString(C.kpart_last_error())}
	}
	return result, nil
}
