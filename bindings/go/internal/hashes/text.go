package hashes

import (
	"hash/crc32"
	"unicode/utf16"
	"unicode/utf8"
)

// CutToCharCount gives the bytes that rdkafka-ruby hashes. It passes a string's length in characters where
// its length in bytes belongs.
func CutToCharCount(key []byte) []byte {
	if !utf8.Valid(key) {
		return key
	}
	count := 0
	eachCharacter(key, func(rune) { count++ })
	return key[:count]
}

// JavaString is Java's String.hashCode.
func JavaString(key []byte) (hash uint32) {
	eachUTF16Unit(key, func(unit rune) { hash = hash*31 + uint32(unit) })
	return hash
}

// Crc32OfLowBytes is the CRC-32 of the low byte of each UTF-16 unit.
func Crc32OfLowBytes(key []byte) uint32 {
	sum := ^uint32(0)
	eachUTF16Unit(key, func(unit rune) { sum = crc32.IEEETable[byte(sum)^byte(unit)] ^ sum>>8 })
	return ^sum
}

func eachUTF16Unit(key []byte, visit func(rune)) {
	eachCharacter(key, func(character rune) {
		if utf16.RuneLen(character) == 2 {
			var high rune
			high, character = utf16.EncodeRune(character)
			visit(high)
		}
		visit(character)
	})
}

// eachCharacter decodes as JavaScript and Python do. A sequence that breaks off becomes one U+FFFD, where Go
// would give one for each of its bytes.
func eachCharacter(key []byte, visit func(rune)) {
	for len(key) > 0 {
		character, size := utf8.DecodeRune(key)
		for character == utf8.RuneError && size < len(key) && !utf8.FullRune(key[:size+1]) {
			size++
		}
		visit(character)
		key = key[size:]
	}
}
