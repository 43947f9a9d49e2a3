package kpart

// #include <kpart.h>
import "C"

import (
	"unsafe"

	"kpart/internal/capi"
)

// ShortKey encodes a number as Java's ShortSerializer does: two bytes, big-endian. Text needs no
// encoder, since []byte(text) is what StringSerializer writes.
func ShortKey(value int16) []byte {
	key := make([]byte, 2)
	C.kpart_key_int16(C.int64_t(value), pointer(key), C.size_t(len(key)))
	return key
}

// IntKey encodes a number as Java's IntegerSerializer does: four bytes, big-endian.
func IntKey(value int32) []byte {
	key := make([]byte, 4)
	C.kpart_key_int32(C.int64_t(value), pointer(key), C.size_t(len(key)))
	return key
}

// LongKey encodes a number as Java's LongSerializer does: eight bytes, big-endian.
func LongKey(value int64) []byte {
	key := make([]byte, 8)
	C.kpart_key_int64(C.int64_t(value), pointer(key), C.size_t(len(key)))
	return key
}

// UUIDKey encodes a UUID as Java's UUIDSerializer does: 36 lower-case characters, however it is spelt.
func UUIDKey(uuid string) ([]byte, error) {
	return encode(36, func(out *C.uint8_t, size C.size_t) C.int32_t {
		return C.kpart_key_uuid((*C.char)(unsafe.Pointer(unsafe.StringData(uuid))), C.size_t(len(uuid)), out, size)
	})
}

// SchemaRegistryKey frames an encoded key as Schema Registry's serializers do: a zero, the schema's id,
// then the payload. The id is hashed with the rest, so a new version of a key's schema moves the key.
func SchemaRegistryKey(schemaID int32, payload []byte) ([]byte, error) {
	return encode(5+len(payload), func(out *C.uint8_t, size C.size_t) C.int32_t {
		bytes := unsafe.Pointer(pointer(payload))
		return C.kpart_key_schema_registry(C.int64_t(schemaID), bytes, C.size_t(len(payload)), out, size)
	})
}

func encode(size int, write func(*C.uint8_t, C.size_t) C.int32_t) ([]byte, error) {
	key := make([]byte, size)
	if _, err := capi.Call(func() C.int32_t { return write(pointer(key), C.size_t(size)) }); err != nil {
		return nil, err
	}
	return key, nil
}
