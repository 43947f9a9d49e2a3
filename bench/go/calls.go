package main

/*
#cgo pkg-config: kpart-static
#cgo noescape empty
#cgo nocallback empty
#include <kpart.h>

static int32_t empty(void) { return 0; }

static int64_t place_all(const uint8_t *keys, size_t count, size_t size, int32_t partitions) {
	int64_t sum = 0;
	for (size_t i = 0; i < count; i++) sum += kpart_murmur2_partition(keys + i * size, size, partitions);
	return sum;
}
*/
import "C"

import (
	"encoding/binary"
	"fmt"
	"log"
	"slices"
	"testing"

	"kpart"
)

// A variable, or the compiler would turn plain Go's division into a multiplication.
var partitions int32 = 12

func compareCalls() {
	const count = 2000
	for _, size := range []int{12, 36} {
		keys, data := hexKeys(count, size)
		var viaKpart, viaC, viaGo int64
		placeAll := func() {
			for _, key := range keys {
				partition, _ := kpart.Murmur2Partition(key, partitions)
				viaKpart += int64(partition)
			}
		}
		best := fastest(3000, placeAll, func() {
			for range keys {
				C.empty()
			}
		}, func() {
			viaC += int64(C.place_all((*C.uint8_t)(&data[0]), count, C.size_t(size), C.int32_t(partitions)))
		}, func() {
			for _, key := range keys {
				viaGo += int64(plainMurmur2Partition(key, partitions))
			}
		})
		if viaKpart != viaC || viaKpart != viaGo {
			log.Fatalf("the partitions add up to %d through kpart, %d in C and %d in plain Go", viaKpart, viaC, viaGo)
		}
		work := fmt.Sprintf("One call, %d-byte key", size)
		row(work, best[0]/count, "an empty cgo call plus the C call", (best[1]+best[2])/count, "ns/key", "excess<=5")
		row(work, best[0]/count, "plain Go", best[3]/count, "ns/key", "")
		fmt.Printf("%s\t%g\t\t\tallocations\tvalue<=0\n", work, testing.AllocsPerRun(10, placeAll)/count)
	}
}

func compareBatch() {
	const count = 1_000_000
	keys, _ := hexKeys(count, 36)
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
	row("PartitionMany, 1M 36-byte keys", best[0]/count, "plain Go in a loop", best[1]/count, "ns/key", "")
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
