package kpart

/*
#cgo !kpart_dynamic pkg-config: kpart-static
#cgo kpart_dynamic pkg-config: kpart
#cgo noescape partition
#cgo nocallback partition
#include <kpart.h>

// cgo checks every void pointer at run time, which a pointer to bytes is spared.
static inline int32_t partition(int32_t scheme, const uint8_t *key, size_t len, int32_t partitions) {
	return kpart_partition(scheme, key, len, partitions);
}
*/
import "C"

import (
	"strings"
	"unsafe"

	"kpart/internal/capi"
)

// Unkeyed is the result where the key does not decide the partition. It equals confluent-kafka-go's
// PartitionAny.
const Unkeyed = -1

// Test for these with [errors.Is].
var (
	// ErrPartitionCount is a partition count below 1.
	ErrPartitionCount = capi.ErrPartitionCount
	// ErrUnknownName is a name that no scheme or client has.
	ErrUnknownName = capi.ErrUnknownName
	// ErrInvalidKey is a value that a key encoder refuses.
	ErrInvalidKey = capi.ErrInvalidKey
	// ErrOffsets is a batch whose offsets or validity bitmap do not fit its keys.
	ErrOffsets = capi.ErrOffsets
)

// A Scheme is a hash, its reduction to a partition, and a rule for null and empty keys.
// The zero Scheme is [Murmur2].
type Scheme struct{ id C.int32_t }

// The three common schemes. With each, a nil key is unkeyed and an empty key is hashed.
var (
	// Murmur2 is the scheme of Java's producer.
	Murmur2 = builtIn("murmur2")
	// Crc32 is the scheme of librdkafka and its wrappers, confluent-kafka-go among them.
	Crc32 = builtIn("crc32")
	// Fnv1a is the scheme of sarama.
	Fnv1a = builtIn("fnv1a")
)

func builtIn(name string) Scheme {
	scheme, err := ParseScheme(name)
	if err != nil {
		panic(err) // Only a library that is not kpart's lacks these names.
	}
	return scheme
}

// ParseScheme finds the scheme with this name or, failing that, the client's or librdkafka mode's.
func ParseScheme(name string) (Scheme, error) {
	return parse(name, func(name *C.char) C.int32_t { return C.kpart_scheme_from_name(name) })
}

// ParseClient finds how a client, or a librdkafka mode, places keys by default. Here "murmur2" and
// "fnv1a" are librdkafka's modes, which hash a nil key as an empty one.
func ParseClient(name string) (Scheme, error) {
	return parse(name, func(name *C.char) C.int32_t { return C.kpart_scheme_from_client(name) })
}

func parse(name string, find func(*C.char) C.int32_t) (Scheme, error) {
	id, err := capi.Call(func() C.int32_t { return find(cString(name)) })
	if err != nil {
		return Scheme{}, err
	}
	return Scheme{C.int32_t(id)}, nil
}

// SchemeNames lists the schemes.
func SchemeNames() []string {
	return names(func(index C.size_t) *C.char { return C.kpart_list_schemes(index) })
}

// ClientNames lists the names that [ParseClient] takes.
func ClientNames() []string {
	return names(func(index C.size_t) *C.char { return C.kpart_list_clients(index) })
}

func names(at func(C.size_t) *C.char) []string {
	var all []string
	for name := at(0); name != nil; name = at(C.size_t(len(all))) {
		all = append(all, C.GoString(name))
	}
	return all
}

// ID is the scheme's number in the C API.
func (s Scheme) ID() int32 { return int32(s.id) }

// String names the scheme that places keys, or is "none" for a client that ignores them.
func (s Scheme) String() string {
	if name := C.kpart_scheme_name(s.id); name != nil {
		return C.GoString(name)
	}
	return "none"
}

// Partition places a key among n partitions, or gives [Unkeyed]. It fails only if n is below 1.
func (s Scheme) Partition(key []byte, n int32) (int32, error) {
	result := C.partition(s.id, pointer(key), C.size_t(len(key)), C.int32_t(n))
	if result < Unkeyed {
		return s.explainFailure(key, n)
	}
	return int32(result), nil
}

// explainFailure repeats a call in the slower way that learns why it fails.
func (s Scheme) explainFailure(key []byte, n int32) (int32, error) {
	return capi.Call(func() C.int32_t { return C.partition(s.id, pointer(key), C.size_t(len(key)), C.int32_t(n)) })
}

// Keyed reports whether this key decides its partition.
func (s Scheme) Keyed(key []byte) bool {
	return C.partition(s.id, pointer(key), C.size_t(len(key)), 1) >= 0
}

// Murmur2Partition places a key as Java's producer does. A nil key gives [Unkeyed].
func Murmur2Partition(key []byte, n int32) (int32, error) { return Murmur2.Partition(key, n) }

// Crc32Partition places a key by librdkafka's hash. A nil key gives [Unkeyed]. An empty key is hashed,
// which librdkafka does not do by default: for that rule, use ParseClient("librdkafka").
func Crc32Partition(key []byte, n int32) (int32, error) { return Crc32.Partition(key, n) }

// Fnv1aPartition places a key as sarama does. A nil key gives [Unkeyed].
func Fnv1aPartition(key []byte, n int32) (int32, error) { return Fnv1a.Partition(key, n) }

// pointer is nil for a nil slice alone, which is how C tells the null key from the empty one.
func pointer(bytes []byte) *C.uint8_t {
	return (*C.uint8_t)(unsafe.SliceData(bytes))
}

// cString spells out any NUL, at which C would otherwise cut "crc32\x00x" down to a valid name.
func cString(text string) *C.char {
	terminated := []byte(strings.ReplaceAll(text, "\x00", `\0`) + "\x00")
	return (*C.char)(unsafe.Pointer(&terminated[0]))
}
