// Package capi links kpart's C library and turns its failures into Go errors.
package capi

/*
#cgo !kpart_dynamic pkg-config: kpart-static
#cgo kpart_dynamic pkg-config: kpart
// Go's build cache ignores pkg-config lines, so without this unused flag it would ignore the tag too.
#cgo kpart_dynamic CFLAGS: -DKPART_DYNAMIC
#include <kpart.h>
*/
import "C"

import (
	"runtime"

	"kpart"
)

var kinds = map[int32]error{
	C.KPART_ERROR_PARTITION_COUNT: kpart.ErrPartitionCount,
	C.KPART_ERROR_UNKNOWN_SCHEME:  kpart.ErrUnknownName,
	C.KPART_ERROR_UNKNOWN_CLIENT:  kpart.ErrUnknownName,
	C.KPART_ERROR_KEY:             kpart.ErrInvalidKey,
	C.KPART_ERROR_OFFSETS:         kpart.ErrOffsets,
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
