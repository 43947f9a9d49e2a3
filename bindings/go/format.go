package kpart

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
)

// A KeyFormat says how a producer turns a value into a key, as kpart partition's --key-type and --schema-id do.
type KeyFormat struct {
	// Type is "text", "hex", "base64", "uuid", or Java's Short, Integer or Long: "int16", "int32" or "int64".
	Type string
	// SchemaID puts Schema Registry's framing, with this id, before the bytes. Zero means no framing.
	SchemaID int32
}

// Key encodes a value that is given as text or bytes. A nil value gives the nil key.
func (f KeyFormat) Key(value []byte) ([]byte, error) {
	if value == nil {
		return nil, nil
	}
	kind, frame, err := f.parse()
	if err != nil {
		return nil, err
	}
	return kind.appendValue(frame, value)
}

// parse gives the type, and the bytes that start every key. Those are never nil, so an empty key is not null.
func (f KeyFormat) parse() (kind keyType, frame []byte, err error) {
	if kind, err = parseKeyType(f.Type); err != nil || f.SchemaID == 0 {
		return kind, []byte{}, err
	}
	frame, err = SchemaRegistryKey(f.SchemaID, nil)
	return kind, frame, err
}

type keyType uint8

// tables.go uses these names, which are those of the core's KeyType.
const (
	typeText keyType = iota
	typeHex
	typeBase64
	typeInt16
	typeInt32
	typeInt64
	typeUuid
)

type namedKeyType struct {
	kind  keyType
	names []string
}

func parseKeyType(name string) (keyType, error) {
	if name == "" {
		return typeText, nil
	}
	for _, row := range keyTypes {
		for _, each := range row.names {
			// Equal lengths keep out the letters beyond ASCII that fold into it.
			if len(each) == len(name) && strings.EqualFold(each, name) {
				return row.kind, nil
			}
		}
	}
	var known []string
	for _, row := range keyTypes {
		known = append(known, row.names[0])
	}
	return 0, fmt.Errorf("kpart: unknown key type %.64q; the types are %s", name, strings.Join(known, ", "))
}

func (t keyType) holdsNumbers() bool {
	return t == typeText || t == typeInt16 || t == typeInt32 || t == typeInt64
}

// appendValue appends the bytes that a value spells.
func (t keyType) appendValue(key, value []byte) ([]byte, error) {
	switch t {
	case typeText:
		return append(key, value...), nil
	case typeHex:
		key, err := hex.AppendDecode(key, withoutHexPrefix(value))
		if err != nil {
			return nil, refuse(ErrInvalidKey, "%.64q is not hex", value)
		}
		return key, nil
	case typeBase64:
		// Go's decoder skips line breaks, which kpart refuses in every other language.
		key, err := base64.StdEncoding.Strict().AppendDecode(key, value)
		if err != nil || bytes.ContainsAny(value, "\r\n") {
			return nil, refuse(ErrInvalidKey, "%.64q is not base64", value)
		}
		return key, nil
	case typeUuid:
		uuid, err := UUIDKey(string(value))
		if err != nil {
			return nil, err
		}
		return append(key, uuid...), nil
	default:
		number, err := strconv.ParseInt(string(value), 10, 64)
		if err != nil {
			return nil, refuse(ErrInvalidKey, "%.64q is not a whole number that fits 64 bits", value)
		}
		return t.appendNumber(key, number)
	}
}

// appendNumber is for a type that holds numbers.
func (t keyType) appendNumber(key []byte, number int64) ([]byte, error) {
	switch t {
	case typeInt16:
		if int64(int16(number)) != number {
			return nil, refuse(ErrInvalidKey, "%d does not fit a 16-bit short", number)
		}
		return binary.BigEndian.AppendUint16(key, uint16(number)), nil
	case typeInt32:
		if int64(int32(number)) != number {
			return nil, refuse(ErrInvalidKey, "%d does not fit a 32-bit int", number)
		}
		return binary.BigEndian.AppendUint32(key, uint32(number)), nil
	case typeInt64:
		return binary.BigEndian.AppendUint64(key, uint64(number)), nil
	default:
		return strconv.AppendInt(key, number, 10), nil
	}
}

// withoutHexPrefix removes the 0x of most tools, or PostgreSQL's \x.
func withoutHexPrefix(value []byte) []byte {
	for _, prefix := range []string{"0x", "0X", `\x`, `\\x`} {
		if digits, found := bytes.CutPrefix(value, []byte(prefix)); found {
			return digits
		}
	}
	return value
}
