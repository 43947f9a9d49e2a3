package kpart

import "kpart/internal/hashes"

// PartitionMany places each key among n partitions, or gives [Unkeyed] for it.
func (s Scheme) PartitionMany(keys [][]byte, n int32) ([]int32, error) {
	if n < 1 {
		return nil, refuseCount(n)
	}
	partitions := make([]int32, len(keys))
	isMurmur2 := s.id&^(hashesNull|skipsEmpty) == idMurmur2
	for i, key := range keys {
		if isMurmur2 && len(key) > 0 {
			partitions[i] = reduceMask.apply(hashes.Murmur2(key), n) // The usual case is spared a call.
		} else {
			partitions[i], _ = s.Partition(key, n)
		}
	}
	return partitions, nil
}

// PartitionArrow places keys in Arrow's layout without copying them: key i is
// data[offsets[i]:offsets[i+1]]. It is null if bit i of validity, counted from the lowest bit of the
// first byte, is 0. With an empty validity no key is null.
func (s Scheme) PartitionArrow(data []byte, offsets []int32, validity []byte, n int32) ([]int32, error) {
	count := max(len(offsets)-1, 0) // Arrow lets an empty array leave out its one offset.
	if len(validity) > 0 && len(validity) < (count+7)/8 {
		return nil, refuse(ErrOffsets, "invalid batch: %d keys, but validity bits for %d", count, len(validity)*8)
	}
	if n < 1 {
		return nil, refuseCount(n)
	}
	if err := checkOffsets(offsets, len(data)); err != nil {
		return nil, err
	}
	if data == nil {
		data = []byte{} // Or its empty keys would be nil, and so null.
	}
	partitions := make([]int32, count)
	for i := range partitions {
		var key []byte
		if len(validity) == 0 || validity[i/8]&(1<<(i%8)) != 0 {
			key = data[offsets[i]:offsets[i+1]]
		}
		partitions[i], _ = s.Partition(key, n)
	}
	return partitions, nil
}

func checkOffsets(offsets []int32, size int) error {
	if len(offsets) < 2 {
		return nil // There is no key to read.
	}
	for i := 1; i < len(offsets); i++ {
		if offsets[i] < offsets[i-1] {
			return refuse(ErrOffsets, "invalid batch: offset %d is below the one before it", i)
		}
	}
	if offsets[0] < 0 {
		return refuse(ErrOffsets, "invalid batch: the first offset is %d", offsets[0])
	}
	if last := offsets[len(offsets)-1]; int(last) > size {
		return refuse(ErrOffsets, "invalid batch: the last offset is %d, past %d bytes", last, size)
	}
	return nil
}

// PartitionInts places numbers among n partitions, each encoded as format says.
func (s Scheme) PartitionInts(ids []int64, n int32, format KeyFormat) ([]int32, error) {
	if n < 1 {
		return nil, refuseCount(n)
	}
	kind, frame, err := format.parse()
	if err != nil {
		return nil, err
	}
	if format.Type == "" || !kind.holdsNumbers() {
		const advice = "choose the producer's key type: int16, int32, int64 or text"
		return nil, refuse(ErrInvalidKey, "a number has many encodings, so %s", advice)
	}
	partitions := make([]int32, len(ids))
	key := frame
	for i, id := range ids {
		if key, err = kind.appendNumber(key[:len(frame)], id); err != nil {
			return nil, err
		}
		partitions[i], _ = s.Partition(key, n)
	}
	return partitions, nil
}
