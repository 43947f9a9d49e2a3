package kpart

// #include <kpart.h>
import "C"

import (
	"fmt"
	"unsafe"

	"kpart/internal/capi"
)

// Keys are copied together a chunk at a time, so that the copy stays in the CPU's cache.
const (
	chunkKeys  = 2048
	chunkBytes = 128 << 10
)

// PartitionMany places each key among n partitions, or gives [Unkeyed] for it. It enters C once for
// thousands of keys.
func (s Scheme) PartitionMany(keys [][]byte, n int32) ([]int32, error) {
	if _, err := s.Partition(nil, n); err != nil {
		return nil, err
	}
	partitions := make([]int32, len(keys))
	var chunk chunk
	for done := 0; done < len(keys); {
		count := chunk.pack(keys[done:])
		var err error
		if count == 0 {
			partitions[done], err = s.Partition(keys[done], n)
			count = 1
		} else {
			err = s.partitionArrow(chunk.data, chunk.offsets, chunk.validity[:], n, partitions[done:done+count])
		}
		if err != nil {
			return nil, err
		}
		done += count
	}
	return partitions, nil
}

// PartitionArrow places keys in Arrow's layout without copying them: key i is
// data[offsets[i]:offsets[i+1]]. It is null if bit i of validity, counted from the lowest bit of the
// first byte, is 0. With an empty validity no key is null.
func (s Scheme) PartitionArrow(data []byte, offsets []int32, validity []byte, n int32) ([]int32, error) {
	if len(offsets) == 0 {
		offsets = []int32{0} // Arrow lets an empty array leave out its one offset.
	}
	partitions := make([]int32, len(offsets)-1)
	if len(validity) == 0 {
		validity = nil
	} else if len(validity) < (len(partitions)+7)/8 {
		return nil, fmt.Errorf("%w: %d keys, but validity bits for %d", ErrOffsets, len(partitions), len(validity)*8)
	}
	if err := s.partitionArrow(data, offsets, validity, n, partitions); err != nil {
		return nil, err
	}
	return partitions, nil
}

func (s Scheme) partitionArrow(data []byte, offsets []int32, validity []byte, n int32, out []int32) error {
	_, err := capi.Call(func() C.int32_t {
		return C.kpart_partition_many_nullable(s.id, pointer(data), C.size_t(len(data)),
			(*C.int32_t)(unsafe.SliceData(offsets)), pointer(validity), C.size_t(len(out)),
			C.int32_t(n), (*C.int32_t)(unsafe.SliceData(out)))
	})
	return err
}

// A chunk holds keys in Arrow's layout.
type chunk struct {
	data     []byte
	offsets  []int32
	validity [chunkKeys / 8]byte
}

// pack refills the chunk with as many leading keys as fit, and counts them.
func (c *chunk) pack(keys [][]byte) int {
	data, offsets := c.data[:0], append(c.offsets[:0], 0)
	clear(c.validity[:])
	for i, key := range keys[:min(len(keys), chunkKeys)] {
		if len(data)+len(key) > chunkBytes {
			break
		}
		if key != nil {
			c.validity[i/8] |= 1 << (i % 8)
		}
		data = append(data, key...)
		offsets = append(offsets, int32(len(data)))
	}
	c.data, c.offsets = data, offsets
	return len(offsets) - 1
}
