package main

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"log"
	"slices"
	"testing"

	"kpart"
)

// A variable, or the compiler would turn plain Go's division into a multiplication.
var partitions int32 = 12

// A loop adds up its keys' partitions. Each is written out, so that the compiler may inline what it calls.
type loop = func(keys [][]byte) (sum int32)

var calls = []struct {
	scheme          kpart.Scheme
	function        string
	viaKpart, viaGo loop
}{
	{kpart.Murmur2, "Murmur2Partition", func(keys [][]byte) (sum int32) {
		for _, key := range keys {
			partition, _ := kpart.Murmur2Partition(key, partitions)
			sum += partition
		}
		return sum
	}, func(keys [][]byte) (sum int32) {
		for _, key := range keys {
			sum += plainMurmur2Partition(key, partitions)
		}
		return sum
	}},
	{kpart.Crc32, "Crc32Partition", func(keys [][]byte) (sum int32) {
		for _, key := range keys {
			partition, _ := kpart.Crc32Partition(key, partitions)
			sum += partition
		}
		return sum
	}, func(keys [][]byte) (sum int32) {
		for _, key := range keys {
			sum += int32(crc32.ChecksumIEEE(key) % uint32(partitions))
		}
		return sum
	}},
	{kpart.Fnv1a, "Fnv1aPartition", func(keys [][]byte) (sum int32) {
		for _, key := range keys {
			partition, _ := kpart.Fnv1aPartition(key, partitions)
			sum += partition
		}
		return sum
	}, func(keys [][]byte) (sum int32) {
		for _, key := range keys {
			sum += plainFnv1aPartition(key, partitions)
		}
		return sum
	}},
}

func viaScheme(scheme kpart.Scheme, keys [][]byte) (sum int32) {
	for _, key := range keys {
		partition, _ := scheme.Partition(key, partitions)
		sum += partition
	}
	return sum
}

func compareCalls() {
	const count = 2000
	for _, call := range calls {
		for _, size := range []int{12, 36} {
			keys := hexKeys(count, size)
			var sums [3]int32
			byFunction := func() { sums[0] = call.viaKpart(keys) }
			byMethod := func() { sums[1] = viaScheme(call.scheme, keys) }
			best := fastest(3000, byFunction, byMethod, func() { sums[2] = call.viaGo(keys) })
			if sums[0] != sums[2] || sums[1] != sums[2] {
				log.Fatalf("%v: the partitions add up to %d through kpart and %d in plain Go", call.scheme, sums[:2], sums[2])
			}
			for i, name := range []string{call.function, fmt.Sprint("Scheme.Partition, ", call.scheme)} {
				row(fmt.Sprintf("%s, %d-byte key", name, size), best[i]/count, "plain Go", best[2]/count, "ns/key", "ratio<=1.2")
			}
		}
	}
	keys := hexKeys(count, 36)
	allocations := testing.AllocsPerRun(10, func() {
		for _, call := range calls {
			call.viaKpart(keys)
		}
	})
	fmt.Printf("One call\t%g\t\t\tallocations\tvalue<=0\n", allocations/float64(count*len(calls)))
}

func compareBatch() {
	const count = 1_000_000
	keys := hexKeys(count, 36)
	var viaKpart, viaGo []int32
	best := fastest(30, func() {
		viaKpart = must(kpart.Murmur2.PartitionMany(keys, partitions))
	}, func() {
		viaGo = make([]int32, len(keys))
		for i, key := range keys {
			viaGo[i] = plainMurmur2Partition(key, partitions)
		}
	})
	if !slices.Equal(viaKpart, viaGo) {
		log.Fatal("PartitionMany and plain Go disagree")
	}
	row("PartitionMany, 1M 36-byte keys", best[0]/count, "plain Go in a loop", best[1]/count, "ns/key", "speedup>=1")
}

// plainMurmur2Partition is the peer: what a Go client with its own murmur2 does.
func plainMurmur2Partition(key []byte, partitions int32) int32 {
	const multiplier = 0x5bd1e995
	hash := 0x9747b28c ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		block := binary.LittleEndian.Uint32(key) * multiplier
		hash = hash*multiplier ^ (block^block>>24)*multiplier
	}
	if len(key) > 0 {
		for i, tail := range key {
			hash ^= uint32(tail) << (8 * i)
		}
		hash *= multiplier
	}
	hash = (hash ^ hash>>13) * multiplier
	return int32((hash^hash>>15)&0x7fffffff) % partitions
}

// plainFnv1aPartition is a bare loop, which is faster than the hash/fnv that Go's clients call.
func plainFnv1aPartition(key []byte, partitions int32) int32 {
	hash := uint32(0x811c9dc5)
	for _, unit := range key {
		hash = (hash ^ uint32(unit)) * 0x01000193
	}
	partition := int32(hash) % partitions
	return max(partition, -partition)
}
