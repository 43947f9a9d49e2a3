// Package order gives Go types to the C API of kpart's scheduler. docs/scheduler.md has the contract.
package order

/*
#cgo !kpart_dynamic pkg-config: kpart-static
#cgo kpart_dynamic pkg-config: kpart
#include <stdlib.h>
#include <kpart.h>
*/
import "C"

import (
	"runtime"
	"unsafe"

	"kpart/kpartconfluent/internal/capi"
)

// Options are a scheduler's options. They are for one goroutine at a time.
type Options struct{ raw *C.kpart_options }

// NewOptions starts from the defaults, and sets the options that values names.
func NewOptions(values map[string]string) (*Options, error) {
	var raw *C.kpart_options
	if _, err := capi.Call(func() C.int32_t { return C.kpart_options_new(&raw) }); err != nil {
		return nil, err
	}
	options := &Options{raw}
	runtime.AddCleanup(options, func(raw *C.kpart_options) { C.kpart_options_free(raw) }, raw)

	var texts cStrings
	defer texts.free()
	for name, value := range values {
		if _, err := capi.Call(func() C.int32_t { return C.kpart_options_set(raw, texts.add(name), texts.add(value)) }); err != nil {
			return nil, err
		}
	}
	return options, nil
}

// ParseHeader reads a sequence number or timestamp, or gives [Unknown].
func (o *Options) ParseHeader(value []byte) int64 {
	defer runtime.KeepAlive(o)
	return max(int64(C.kpart_options_parse_header(o.raw, bytesPointer(value), C.size_t(len(value)))), Unknown)
}

// cStrings are copies in C's memory that are freed together.
type cStrings []*C.char

func (s *cStrings) add(text string) *C.char {
	copied := C.CString(text)
	*s = append(*s, copied)
	return copied
}

func (s *cStrings) free() {
	for _, copied := range *s {
		C.free(unsafe.Pointer(copied))
	}
}

func bytesPointer(bytes []byte) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(bytes))
}
