package parity

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"kpart"
)

func TestPlacement(t *testing.T) {
	in, errs, rules := newInputs(), newTally(t), everyRule(t)
	for range 5000 {
		key, n := in.key(), in.count()
		for _, scheme := range rules {
			got, err := scheme.Partition(key, n)
			want, wantErr := corePartition(scheme.ID(), key, n)
			if got != want || !errs.sameKind(err, wantErr) || err == nil && scheme.Keyed(key) != (want != kpart.Unkeyed) {
				t.Fatalf("%v (%#x), key %#v, %d partitions: got %d, %v; want %d, %v", scheme, scheme.ID(), key, n, got, err, want, wantErr)
			}
		}
		if got := [3]uint32{kpart.Murmur2Hash(key), kpart.Crc32Hash(key), kpart.Fnv1aHash(key)}; got != coreHashes(key) {
			t.Fatalf("key %#v: got %x; want %x", key, got, coreHashes(key))
		}
	}
}

func TestBatches(t *testing.T) {
	in, errs := newInputs(), newTally(t)
	for _, scheme := range slices.Repeat(everyRule(t), 40) {
		keys, data, n := make([][]byte, in.IntN(40)), in.key(), in.count()
		offsets, validity := []int32{int32(len(data))}, make([]byte, (len(keys)+7)/8)
		for i := range keys {
			if keys[i] = in.key(); keys[i] != nil {
				validity[i/8] |= 1 << (i % 8)
			}
			data = append(data, keys[i]...)
			offsets = append(offsets, int32(len(data)))
		}
		got, err := scheme.PartitionMany(keys, n)
		want, wantErr := coreArrow(scheme.ID(), data, offsets, validity, n)
		if !errs.sameKind(err, wantErr) || err == nil && !slices.Equal(got, want) {
			t.Fatalf("%v, keys %q, %d partitions: got %d, %v; want %d, %v", scheme, keys, n, got, err, want, wantErr)
		}

		validity = oneOf(in, validity, nil, bytes.Repeat([]byte{0xa6}, len(validity)))
		if at := in.IntN(len(offsets)); in.IntN(2) == 0 {
			at = oneOf(in, at, 0, len(offsets)-1)
			offsets[at] = oneOf(in, offsets[at]-1, offsets[at]+1, -1, math.MinInt32, math.MaxInt32)
		}
		got, err = scheme.PartitionArrow(data, offsets, validity, n)
		want, wantErr = coreArrow(scheme.ID(), data, offsets, validity, n)
		if !errs.sameKind(err, wantErr) || err == nil && !slices.Equal(got, want) {
			t.Fatalf("%v, offsets %d in %d bytes: got %d, %v; want %d, %v", scheme, offsets, len(data), got, err, want, wantErr)
		}
	}
}

func TestNames(t *testing.T) {
	schemes, clients := coreNames()
	if !slices.Equal(kpart.SchemeNames(), schemes) || !slices.Equal(kpart.ClientNames(), clients) {
		t.Fatalf("the names are %q and %q", kpart.SchemeNames(), kpart.ClientNames())
	}
	in, errs := newInputs(), newTally(t)
	known := slices.Concat(schemes, clients, []string{"", "confluent-kafka", "KafkaJS", strings.Repeat("long", 50)})
	names := slices.Clone(known)
	for range 1000 {
		names = append(names, in.damaged(oneOf(in, known...)))
	}
	check := func(name string, parse func(string) (kpart.Scheme, error), core func(string) (int32, error)) {
		got, err := parse(name)
		want, wantErr := core(name)
		if !errs.sameKind(err, wantErr) || err == nil && (got.ID() != want || got.String() != cmp.Or(coreSchemeName(want), "none")) {
			t.Fatalf("%q: got %v (%#x), %v; want %#x, %v", name, got, got.ID(), err, want, wantErr)
		}
		// The two languages escape odd characters differently, so only plain names have the same message.
		if err != nil && strconv.Quote(name) == `"`+name+`"` && !strings.HasSuffix(wantErr.Error(), err.Error()) {
			t.Fatalf("got %v; want %v", err, wantErr)
		}
	}
	for _, name := range names {
		check(name, kpart.ParseScheme, coreScheme)
		check(name, kpart.ParseClient, coreClient)
	}
}

func (in inputs) format(keyType string) kpart.KeyFormat {
	if in.IntN(10) == 0 {
		keyType = oneOf(in, strings.ToUpper(keyType), in.damaged(keyType), strings.Replace(keyType, "s", "ſ", 1))
	}
	return kpart.KeyFormat{Type: keyType, SchemaID: oneOf[int32](in, 0, 0, 0, 0, 1, 258, math.MaxInt32, -1)}
}

// value is one that the type takes, in any of its spellings, or is nearly so.
func (in inputs) value(keyType string) string {
	switch keyType {
	case "hex":
		return fmt.Sprintf(oneOf(in, "%x", "%X", "0x%x", "0X%x", `\x%x`, `\\x%x`, "0x0x%x"), in.key())
	case "base64":
		return oneOf(in, base64.StdEncoding, base64.StdEncoding, base64.RawStdEncoding, base64.URLEncoding).EncodeToString(in.key())
	case "uuid":
		digits := fmt.Sprintf(oneOf(in, "%016x%016x", "%016X%016x"), in.Uint64(), in.Uint64())
		hyphenated := strings.Join([]string{digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]}, "-")
		return fmt.Sprintf(oneOf(in, "%s", "%s", "{%s}", "urn:uuid:%s", "URN:uuid:%s"), oneOf(in, digits, hyphenated, hyphenated))
	case "", "text", "string":
		return string(in.key())
	default:
		return fmt.Sprintf(oneOf(in, "%d", "%d", "%+d", "%05d", "%d0", "%#x"), in.number())
	}
}

var keyTypes = []string{"", "text", "string", "hex", "base64", "uuid", "int16", "short", "int32", "int", "int64", "long"}

func TestKeyFormats(t *testing.T) {
	for _, keyType := range keyTypes {
		t.Run(keyType, func(t *testing.T) {
			in, errs := newInputs(), newTally(t)
			for range 2000 {
				format, value := in.format(keyType), []byte(in.damaged(in.value(keyType)))
				got, err := format.Key(value)
				want, wantErr := coreKey(format, value)
				if !errs.sameKind(err, wantErr) || !bytes.Equal(got, want) || (got == nil) != (err != nil) {
					t.Fatalf("%+v, value %q: got %#v, %v; want %#v, %v", format, value, got, err, want, wantErr)
				}
			}
		})
	}
}

func TestEncoders(t *testing.T) {
	in, errs := newInputs(), newTally(t)
	check := func(format kpart.KeyFormat, value string, got []byte, err error) {
		if want, wantErr := coreKey(format, []byte(value)); !errs.sameKind(err, wantErr) || !bytes.Equal(got, want) {
			t.Fatalf("%+v, value %q: got %x, %v; want %x, %v", format, value, got, err, want, wantErr)
		}
	}
	for range 1000 {
		number, uuid, payload := in.number(), in.damaged(in.value("uuid")), in.key()
		check(kpart.KeyFormat{Type: "int16"}, fmt.Sprint(int16(number)), kpart.ShortKey(int16(number)), nil)
		check(kpart.KeyFormat{Type: "int32"}, fmt.Sprint(int32(number)), kpart.IntKey(int32(number)), nil)
		check(kpart.KeyFormat{Type: "int64"}, fmt.Sprint(number), kpart.LongKey(number), nil)
		key, err := kpart.UUIDKey(uuid)
		check(kpart.KeyFormat{Type: "uuid"}, uuid, key, err)
		schemaID := cmp.Or(int32(number), 1)
		key, err = kpart.SchemaRegistryKey(schemaID, payload)
		check(kpart.KeyFormat{SchemaID: schemaID}, string(payload), key, err)
	}
}

func TestIntegers(t *testing.T) {
	in, errs := newInputs(), newTally(t)
	for _, scheme := range slices.Repeat(everyRule(t), 100) {
		format, ids, n := in.format(oneOf(in, keyTypes...)), make([]int64, in.IntN(4)), in.count()
		for i := range ids {
			ids[i] = in.number()
		}
		got, err := scheme.PartitionInts(ids, n, format)
		want, wantErr := coreInts(scheme.ID(), ids, n, format)
		if !errs.sameKind(err, wantErr) || err == nil && !slices.Equal(got, want) {
			t.Fatalf("%v, %+v, %d, %d partitions: got %d, %v; want %d, %v", scheme, format, ids, n, got, err, want, wantErr)
		}
	}
}
