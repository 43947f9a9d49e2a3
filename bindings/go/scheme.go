package kpart

import "kpart/internal/hashes"

// Unkeyed is the result where the key does not decide the partition. It equals confluent-kafka-go's
// PartitionAny.
const Unkeyed = -1

// failed comes with an error. A caller who ignores the error cannot take it for a partition or for Unkeyed.
const failed = -2

// A Scheme is a hash, its reduction to a partition, and a rule for null and empty keys.
// The zero Scheme is [Murmur2].
type Scheme struct{ id int32 }

// The parts of an id, which the C API fixes. With no flag, a nil key is unkeyed and an empty key is hashed.
const (
	definitionBits = 0xffff
	hashesNull     = 1 << 16
	skipsEmpty     = 1 << 17
	ignoresKey     = 1 << 18
)

// The three common schemes. With each, a nil key is unkeyed and an empty key is hashed.
var (
	// Murmur2 is the scheme of Java's producer.
	Murmur2 = Scheme{idMurmur2}
	// Crc32 is the scheme of librdkafka and its wrappers, confluent-kafka-go among them.
	Crc32 = Scheme{idCrc32}
	// Fnv1a is the scheme of sarama.
	Fnv1a = Scheme{idFnv1a}
)

// ID is the scheme's number in the C API.
func (s Scheme) ID() int32 { return s.id }

// String names the scheme that places keys, or is "none" for a client that ignores them.
func (s Scheme) String() string {
	if s.id == ignoresKey {
		return "none"
	}
	return definitions[s.id&definitionBits].name
}

// Keyed reports whether this key decides its partition.
func (s Scheme) Keyed(key []byte) bool {
	switch {
	case len(key) > 0:
		return s.id != ignoresKey
	case key == nil:
		return s.id&hashesNull != 0
	default:
		return s.id&(skipsEmpty|ignoresKey) == 0
	}
}

// Partition places a key among n partitions, or gives [Unkeyed]. It fails only if n is below 1.
func (s Scheme) Partition(key []byte, n int32) (int32, error) {
	// The common cases skip the table, which would cost as much as hashing a short key.
	if len(key) > 0 && n > 0 {
		switch s.id &^ (hashesNull | skipsEmpty) {
		case idMurmur2:
			return reduceMask.apply(hashes.Murmur2(key), n), nil
		case idCrc32:
			return reduceUnsigned.apply(hashes.Crc32(key), n), nil
		case idFnv1a:
			return reduceAbs.apply(hashes.Fnv1a(key), n), nil
		}
	}
	return s.partitionByTable(key, n)
}

func (s Scheme) partitionByTable(key []byte, n int32) (int32, error) {
	if n < 1 {
		return failed, refuseCount(n)
	}
	if !s.Keyed(key) {
		return Unkeyed, nil
	}
	return definitions[s.id&definitionBits].place(key, n), nil
}

// Murmur2Partition places a key as Java's producer does. A nil key gives [Unkeyed].
func Murmur2Partition(key []byte, n int32) (int32, error) { return Scheme{idMurmur2}.Partition(key, n) }

// Crc32Partition places a key by librdkafka's hash. A nil key gives [Unkeyed]. An empty key is hashed,
// which librdkafka does not do by default: for that rule, use ParseClient("librdkafka").
func Crc32Partition(key []byte, n int32) (int32, error) { return Scheme{idCrc32}.Partition(key, n) }

// Fnv1aPartition places a key as sarama does. A nil key gives [Unkeyed].
func Fnv1aPartition(key []byte, n int32) (int32, error) { return Scheme{idFnv1a}.Partition(key, n) }
