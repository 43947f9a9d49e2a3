package hashes

// Fnv1a is the 32-bit FNV-1a. Unlike hash/fnv's, it is small enough to be inlined.
func Fnv1a(key []byte) uint32 {
	hash := uint32(0x811c9dc5)
	for _, unit := range key {
		hash = (hash ^ uint32(unit)) * 0x01000193
	}
	return hash
}
