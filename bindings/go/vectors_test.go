package kpart_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"kpart"
	"kpart/internal/vectors"
)

func TestPlacements(t *testing.T) {
	shortcuts := map[kpart.Scheme]func([]byte, int32) (int32, error){
		kpart.Murmur2: kpart.Murmur2Partition,
		kpart.Crc32:   kpart.Crc32Partition,
		kpart.Fnv1a:   kpart.Fnv1aPartition,
	}
	for _, v := range vectors.Placements(t) {
		place, hasShortcut := shortcuts[v.Scheme]
		if !hasShortcut {
			place = v.Scheme.Partition
		}
		if got, err := place(v.Key, v.Partitions); got != v.Want || err != nil {
			t.Errorf("%v: got %d, %v; want %d", v, got, err, v.Want)
		}
		if got, err := v.Scheme.PartitionMany([][]byte{v.Key}, v.Partitions); !slices.Equal(got, []int32{v.Want}) {
			t.Errorf("%v in a batch: got %d, %v; want %d", v, got, err, v.Want)
		}
		offsets, validity := []int32{0, int32(len(v.Key))}, []byte{1}
		if v.Key == nil {
			validity[0] = 0
		}
		if got, err := v.Scheme.PartitionArrow(v.Key, offsets, validity, v.Partitions); !slices.Equal(got, []int32{v.Want}) {
			t.Errorf("%v in a column: got %d, %v; want %d", v, got, err, v.Want)
		}
	}
}

func TestEverySchemeHasVectors(t *testing.T) {
	var names []string
	for _, row := range vectors.Rows(t, "schemes.tsv") {
		names = append(names, row["name"])
	}
	slices.Sort(names)
	if got := slices.Sorted(slices.Values(kpart.SchemeNames())); !slices.Equal(got, slices.Compact(names)) {
		t.Errorf("the schemes are %v", got)
	}
}

func TestHashes(t *testing.T) {
	hashes := map[string]func([]byte) uint32{"murmur2": kpart.Murmur2Hash, "crc32": kpart.Crc32Hash, "fnv1a": kpart.Fnv1aHash}
	for _, row := range vectors.Rows(t, "hashes.tsv") {
		if got := fmt.Sprintf("%08x", hashes[row["hash"]](vectors.Bytes(t, row["key"]))); got != row["value"] {
			t.Errorf("%v: got %s", row, got)
		}
	}
}

func TestEncoders(t *testing.T) {
	for _, row := range vectors.Rows(t, "encoders.tsv") {
		var got []byte
		var err error
		switch input := row["input"]; row["encoder"] {
		case "text":
			got = []byte(input)
		case "short":
			got = kpart.ShortKey(int16(vectors.Number(t, input)))
		case "int":
			got = kpart.IntKey(int32(vectors.Number(t, input)))
		case "long":
			got = kpart.LongKey(vectors.Number(t, input))
		case "uuid":
			got, err = kpart.UUIDKey(input)
		case "schema-registry":
			id, payload, _ := strings.Cut(input, ":")
			got, err = kpart.SchemaRegistryKey(int32(vectors.Number(t, id)), vectors.Bytes(t, payload))
		}
		if got == nil || !bytes.Equal(got, vectors.Bytes(t, row["bytes"])) {
			t.Errorf("%v: got %x, %v", row, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	bits := map[string]int{"short": 16, "int": 32, "long": 64, "partitions": 32}
	for _, row := range vectors.Rows(t, "refused.tsv") {
		argument, value := row["argument"], row["value"]
		number, unfit := strconv.ParseInt(value, 10, bits[argument])
		var err, want error
		switch {
		case argument == "key" || bits[argument] > 0 && unfit != nil:
			continue // The parameter's type cannot hold it, so the compiler refuses the call.
		case argument == "partitions":
			_, err = kpart.Murmur2Partition([]byte("key"), int32(number))
			want = kpart.ErrPartitionCount
		case argument == "scheme":
			_, err = kpart.ParseScheme(value)
			want = kpart.ErrUnknownName
		case argument == "uuid":
			_, err = kpart.UUIDKey(value)
			want = kpart.ErrInvalidKey
		}
		if err == nil || !errors.Is(err, want) || !strings.Contains(err.Error(), value) {
			t.Errorf("%v: got %v", row, err)
		}
	}
}
