package kpart

// #include <kpart.h>
import "C"

import (
	"unsafe"

	"kpart/internal/capi"
)

// A KeyFormat says how a producer turns a value into a key, as kpart partition's --key-type and --schema-id do.
type KeyFormat struct {
	// Type is "text", "hex", "base64", "uuid", or Java's Short, Integer or Long: "int16", "int32" or "int64".
	Type string
	// SchemaID puts Schema Registry's framing, with this id, before the bytes. Zero means no framing.
	SchemaID int32
}

// Key encodes a value that is given as text or bytes. A nil value gives the nil key.
func (f KeyFormat) Key(value []byte) ([]byte, error) {
	if value == nil {
		return nil, nil
	}
	const mostAdded = 13 // A Long in its framing
	key := make([]byte, len(value)+mostAdded)
	size, err := capi.Call(func() C.int32_t {
		return C.kpart_key_encode(f.typeName(), f.schemaID(), unsafe.Pointer(pointer(value)), C.size_t(len(value)),
			pointer(key), C.size_t(len(key)))
	})
	if err != nil {
		return nil, err
	}
	return key[:size], nil
}

// PartitionInts places numbers among n partitions, each encoded as format says.
func (s Scheme) PartitionInts(ids []int64, n int32, format KeyFormat) ([]int32, error) {
	partitions := make([]int32, len(ids))
	if _, err := capi.Call(func() C.int32_t {
		return C.kpart_partition_many_int64(s.id, format.typeName(), format.schemaID(), (*C.int64_t)(unsafe.SliceData(ids)),
			nil, C.size_t(len(ids)), C.int32_t(n), (*C.int32_t)(unsafe.SliceData(partitions)))
	}); err != nil {
		return nil, err
	}
	return partitions, nil
}

func (f KeyFormat) typeName() *C.char {
	if f.Type == "" {
		return nil
	}
	return cString(f.Type)
}

func (f KeyFormat) schemaID() C.int64_t {
	if f.SchemaID == 0 {
		return C.KPART_NO_SCHEMA_ID
	}
	return C.int64_t(uint32(f.SchemaID)) // A negative id stays out of range, and is refused.
}
