package kpart_test

import (
	"errors"
	"hash/crc32"
	"slices"
	"testing"

	"kpart"
)

func TestOneCallDoesNotAllocate(t *testing.T) {
	for _, name := range append(kpart.SchemeNames(), kpart.ClientNames()...) {
		scheme, err := kpart.ParseScheme(name)
		if err != nil {
			t.Fatal(err)
		}
		allocations := testing.AllocsPerRun(10, func() {
			array := [100]byte{7: 0xc3, 8: 0xa9} // Moves to the heap if a call lets it escape
			for _, key := range [][]byte{nil, array[:0], array[:12], array[:36], array[:]} {
				scheme.Partition(key, 12)
				scheme.Keyed(key)
				kpart.Murmur2Partition(key, 12)
				kpart.Crc32Partition(key, 12)
				kpart.Fnv1aPartition(key, 12)
				kpart.Murmur2Hash(key)
				kpart.Crc32Hash(key)
				kpart.Fnv1aHash(key)
			}
		})
		if allocations != 0 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}

// Crc32Hash hides its key from escape analysis. At some of these depths, the stack moves during the call.
func TestCrc32OfAKeyOnAGrowingStack(t *testing.T) {
	want := crc32.ChecksumIEEE(append(make([]byte, 99), 42))
	var hashAt func(depth int) uint32
	hashAt = func(depth int) uint32 {
		if depth > 0 {
			return hashAt(depth - 1)
		}
		key := [100]byte{99: 42}
		return kpart.Crc32Hash(key[:])
	}
	for depth := range 500 {
		got := make(chan uint32)
		go func() { got <- hashAt(depth) }()
		if <-got != want {
			t.Fatalf("wrong at depth %d", depth)
		}
	}
}

func TestNames(t *testing.T) {
	if (kpart.Scheme{}) != kpart.Murmur2 {
		t.Error("the zero Scheme is not Murmur2")
	}
	for _, name := range kpart.ClientNames() {
		if _, err := kpart.ParseClient(name); err != nil {
			t.Error(err)
		}
	}
	for client, want := range map[string]string{"sarama": "fnv1a", "confluent-kafka-go": "crc32", "kafka-go": "none", "@platformatic/kafka": "murmur2-unsigned"} {
		if scheme, err := kpart.ParseScheme(client); scheme.String() != want || err != nil {
			t.Errorf("%s: got %v, %v", client, scheme, err)
		}
	}
	for _, name := range []string{"", "crc32\x00x", "\xff"} {
		if _, err := kpart.ParseScheme(name); !errors.Is(err, kpart.ErrUnknownName) {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestAMisspeltNameGetsASuggestion(t *testing.T) {
	const want = `kpart: unknown scheme or client "Murmur"; did you mean "murmur2"?`
	if _, err := kpart.ParseScheme("Murmur"); err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestBatchEdges(t *testing.T) {
	if got, err := kpart.Murmur2.PartitionArrow(nil, nil, nil, 12); len(got) != 0 || err != nil {
		t.Errorf("no keys: got %v, %v", got, err)
	}
	if got, err := kpart.Murmur2.PartitionArrow(nil, []int32{0, 0}, []byte{}, 1); !slices.Equal(got, []int32{0}) {
		t.Errorf("one empty key: got %v, %v", got, err)
	}
	if _, err := kpart.Murmur2.PartitionMany(nil, 0); !errors.Is(err, kpart.ErrPartitionCount) {
		t.Errorf("no keys and no partitions: got %v", err)
	}
	for _, offsets := range [][]int32{{0, 5}, {-1, 2}, {0, 3, 2}, make([]int32, 10)} {
		if _, err := kpart.Murmur2.PartitionArrow([]byte("abcd"), offsets, []byte{0xff}, 12); !errors.Is(err, kpart.ErrOffsets) {
			t.Errorf("offsets %v: got %v", offsets, err)
		}
	}
}

func TestNegativeSchemaID(t *testing.T) {
	if _, err := kpart.SchemaRegistryKey(-1, nil); !errors.Is(err, kpart.ErrInvalidKey) {
		t.Errorf("got %v", err)
	}
}

func TestKeyFormatsGiveJavasPartitions(t *testing.T) {
	for format, want := range map[kpart.KeyFormat]int32{{Type: "text"}: 4, {Type: "int16"}: 6, {Type: "int32"}: 0} {
		key, err := format.Key([]byte("42"))
		one, _ := kpart.Murmur2Partition(key, 12)
		many, manyErr := kpart.Murmur2.PartitionInts([]int64{42}, 12, format)
		if err != nil || manyErr != nil || one != want || many[0] != want {
			t.Errorf("%v: got %d, %v and %v, %v; want %d", format, one, err, many, manyErr, want)
		}
	}
	if key, err := (kpart.KeyFormat{Type: "int64", SchemaID: 2}).Key([]byte("1")); string(key) != "\x00\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x01" {
		t.Errorf("framed: got %x, %v", key, err)
	}
	for _, format := range []kpart.KeyFormat{{}, {Type: "int16"}, {Type: "int15"}, {Type: "int64", SchemaID: -1}} {
		if _, err := kpart.Murmur2.PartitionInts([]int64{1 << 20}, 12, format); err == nil {
			t.Errorf("%v was accepted", format)
		}
	}
}
