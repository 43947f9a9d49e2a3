package kpart_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"kpart"
)

func TestOneCallDoesNotAllocate(t *testing.T) {
	allocations := testing.AllocsPerRun(100, func() {
		key := [8]byte{7: 42} // Moves to the heap if a call lets it escape
		kpart.Murmur2Partition(key[:], 12)
		kpart.Crc32.Partition(key[:0], 12)
		kpart.Fnv1a.Keyed(nil)
		kpart.Murmur2Hash(key[:])
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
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
	for client, want := range map[string]string{"sarama": "fnv1a", "confluent-kafka-go": "crc32", "kafka-go": "none"} {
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

func TestEachGoroutineGetsItsOwnReason(t *testing.T) {
	var group sync.WaitGroup
	for i := range 8 {
		group.Add(1)
		go func() {
			defer group.Done()
			name := fmt.Sprint("unknown-", i)
			for range 50 {
				if _, err := kpart.ParseScheme(name); err == nil || !strings.Contains(err.Error(), name) {
					t.Errorf("%s: got %v", name, err)
				}
			}
		}()
	}
	group.Wait()
}

func randomKeys(random *rand.Rand) [][]byte {
	keys := make([][]byte, random.IntN(5000))
	for i := range keys {
		size := random.IntN(42) - 1
		if random.IntN(1000) == 0 {
			size = random.IntN(200_000) // Around the size of a whole chunk
		}
		if size >= 0 {
			keys[i] = make([]byte, size)
			for j := range min(size, 40) {
				keys[i][j] = byte(random.Uint32())
			}
		}
	}
	return keys
}

func TestBatchesEqualSingleCalls(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range append(kpart.SchemeNames(), "librdkafka", "consistent", "kafka-go") {
		scheme, err := kpart.ParseScheme(name)
		if err != nil {
			t.Fatal(err)
		}
		keys, n := randomKeys(random), 1+random.Int32N(1000)
		want := make([]int32, len(keys))
		data, offsets, validity := []byte("before"), []int32{6}, make([]byte, (len(keys)+7)/8)
		for i, key := range keys {
			want[i], _ = scheme.Partition(key, n)
			data = append(data, key...)
			offsets = append(offsets, int32(len(data)))
			if key != nil {
				validity[i/8] |= 1 << (i % 8)
			}
		}
		if got, err := scheme.PartitionMany(keys, n); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: PartitionMany differs (%v)", name, err)
		}
		if got, err := scheme.PartitionArrow(data, offsets, validity, n); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: PartitionArrow differs (%v)", name, err)
		}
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
