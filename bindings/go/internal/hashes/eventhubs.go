package hashes

import "math/bits"

// EventHubs is the hash of Azure Event Hubs' JavaScript SDK: Jenkins' lookup3, folded to a signed 16-bit number.
func EventHubs(key []byte) uint32 {
	state := newLookup3(len(key))
	for _, unit := range key {
		state.add(uint32(unit))
	}
	return state.folded()
}

// EventHubsSignedTail is the Java SDK's, which takes the bytes after the key's last whole four as signed.
func EventHubsSignedTail(key []byte) uint32 {
	state, tail := newLookup3(len(key)), len(key)&^3
	for _, unit := range key[:tail] {
		state.add(uint32(unit))
	}
	for _, unit := range key[tail:] {
		state.add(uint32(int8(unit)))
	}
	return state.folded()
}

// EventHubsCharacters is the Python SDK's. It takes each character for a byte, and lets a larger one spill
// into its neighbours.
func EventHubsCharacters(key []byte) uint32 {
	count := 0
	eachCharacter(key, func(rune) { count++ })
	state := newLookup3(count)
	eachCharacter(key, func(character rune) { state.add(uint32(character)) })
	return state.folded()
}

type lookup3 struct {
	words [3]uint32
	added int
}

func newLookup3(length int) lookup3 {
	start := 0xdeadbeef + uint32(length)
	return lookup3{words: [3]uint32{start, start, start}}
}

func (l *lookup3) add(unit uint32) {
	words := &l.words
	if l.added > 0 && l.added%12 == 0 {
		for round, turn := range [...]int{4, 6, 8, 16, 19, 4} {
			this, next, last := round%3, (round+1)%3, (round+2)%3
			words[this] = (words[this] - words[last]) ^ bits.RotateLeft32(words[last], turn)
			words[last] += words[next]
		}
	}
	words[l.added%12/4] += unit << (8 * (l.added % 4))
	l.added++
}

func (l *lookup3) folded() uint32 {
	if l.added == 0 {
		return 0
	}
	words := l.words
	for round, turn := range [...]int{14, 11, 25, 16, 4, 14, 24} {
		this, last := (round+2)%3, words[(round+1)%3]
		words[this] = (words[this] ^ last) - bits.RotateLeft32(last, turn)
	}
	return uint32(int16(words[1] ^ words[2]))
}
