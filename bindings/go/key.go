package kpart

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
)

// ShortKey encodes a number as Java's ShortSerializer does: two bytes, big-endian. Text needs no
// encoder, since []byte(text) is what StringSerializer writes.
func ShortKey(value int16) []byte {
	return binary.BigEndian.AppendUint16(make([]byte, 0, 2), uint16(value))
}

// IntKey encodes a number as Java's IntegerSerializer does: four bytes, big-endian.
func IntKey(value int32) []byte {
	return binary.BigEndian.AppendUint32(make([]byte, 0, 4), uint32(value))
}

// LongKey encodes a number as Java's LongSerializer does: eight bytes, big-endian.
func LongKey(value int64) []byte {
	return binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(value))
}

// UUIDKey encodes a UUID as Java's UUIDSerializer does: 36 lower-case characters, however it is spelt.
func UUIDKey(uuid string) ([]byte, error) {
	raw, err := hex.DecodeString(uuidDigits(uuid))
	if err != nil || len(raw) != 16 {
		return nil, refuse(ErrInvalidKey, "%.64q is not a UUID", uuid)
	}
	return fmt.Appendf(make([]byte, 0, 36), "%x-%x-%x-%x-%x", raw[:4], raw[4:6], raw[6:8], raw[8:10], raw[10:]), nil
}

// uuidDigits removes the hyphens, and any braces or URN prefix around them. It leaves other text as it is.
func uuidDigits(uuid string) string {
	const urn = "urn:uuid:"
	text := uuid
	if len(text) == 38 && text[0] == '{' && text[37] == '}' {
		text = text[1:37]
	} else if len(text) == 45 && strings.EqualFold(text[:len(urn)], urn) {
		text = text[len(urn):]
	}
	if len(text) != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return uuid
	}
	return strings.Replace(text, "-", "", 4)
}

// SchemaRegistryKey frames an encoded key as Schema Registry's serializers do: a zero, the schema's id,
// then the payload. The id is hashed with the rest, so a new version of a key's schema moves the key.
func SchemaRegistryKey(schemaID int32, payload []byte) ([]byte, error) {
	if schemaID < 0 {
		return nil, refuse(ErrInvalidKey, "a schema id runs from 0 to 2147483647, not %d", schemaID)
	}
	key := make([]byte, 1, 5+len(payload))
	return append(binary.BigEndian.AppendUint32(key, uint32(schemaID)), payload...), nil
}
