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

	"kpart/internal/capi"
)

// A Role is what a client does for the consumer.
type Role int32

// The roles.
const (
	Home     Role = C.KPART_ROLE_HOME
	Follower Role = C.KPART_ROLE_FOLLOWER
	Rereader Role = C.KPART_ROLE_REREADER
)

// Options are a scheduler's options. They are for one goroutine at a time.
type Options struct{ raw *C.kpart_options }

// NewOptions lays values, by name, over the defaults.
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

// LibrdkafkaSettings refuses a configuration that would break the order, or gives what to lay over it.
func (o *Options) LibrdkafkaSettings(role Role, config map[string]string) (map[string]string, error) {
	defer runtime.KeepAlive(o)
	var texts cStrings
	defer texts.free()
	given := make([]C.kpart_setting, 0, len(config))
	for name, value := range config {
		given = append(given, C.kpart_setting{name: texts.add(name), value: texts.add(value)})
	}
	var first *C.kpart_setting
	count, err := capi.Call(func() C.int32_t {
		return C.kpart_options_librdkafka_settings(o.raw, C.int32_t(role), unsafe.SliceData(given), C.size_t(len(given)), &first)
	})
	if err != nil {
		return nil, err
	}
	settings := map[string]string{}
	for _, setting := range unsafe.Slice(first, count) {
		settings[C.GoString(setting.name)] = C.GoString(setting.value)
	}
	return settings, nil
}

// CheckPartitionCounts refuses clusters that disagree on a topic. The home cluster comes first, and one
// that is down has [Unknown].
func CheckPartitionCounts(topic string, counts []int32) error {
	var texts cStrings
	defer texts.free()
	_, err := capi.Call(func() C.int32_t {
		return C.kpart_check_partition_counts(texts.add(topic), (*C.int32_t)(unsafe.SliceData(counts)), C.size_t(len(counts)))
	})
	return err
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
