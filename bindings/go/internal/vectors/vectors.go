// Package vectors reads tests/vectors for the tests of every Go module here.
package vectors

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"kpart"
)

// Rows gives a file's data rows by column name, checked against its declared count.
func Rows(t *testing.T, file string) []map[string]string {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	text, err := os.ReadFile(filepath.Join(filepath.Dir(source), "../../../../tests/vectors", file))
	if err != nil {
		t.Fatal(err)
	}
	var header []string
	var rows []map[string]string
	for line := range strings.Lines(string(text)) {
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		switch {
		case line[0] == '#':
		case header == nil:
			header = cells
		default:
			row := map[string]string{}
			for i, column := range header {
				row[column] = cells[i]
			}
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 || !bytes.Contains(text, fmt.Appendf(nil, "# count: %d\n", len(rows))) {
		t.Fatalf("%s has %d rows, which is not its declared count", file, len(rows))
	}
	return rows
}

// Bytes decodes "null", "empty", hex or "HEX*N".
func Bytes(t *testing.T, text string) []byte {
	t.Helper()
	switch text {
	case "null":
		return nil
	case "empty":
		return []byte{}
	}
	digits, repeats, repeated := strings.Cut(text, "*")
	unit, err := hex.DecodeString(digits)
	if err != nil {
		t.Fatal(err)
	}
	if repeated {
		return bytes.Repeat(unit, int(Number(t, repeats)))
	}
	return unit
}

// Number reads a decimal number.
func Number(t *testing.T, text string) int64 {
	t.Helper()
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	return number
}

// A Placement is where a real client put a key. Want is kpart.Unkeyed if the key did not decide.
type Placement struct {
	Scheme     kpart.Scheme
	Key        []byte
	Partitions int32
	Want       int32
	name       string
}

func (p Placement) String() string {
	return fmt.Sprintf("%s, key %.40x, %d partitions", p.name, p.Key, p.Partitions)
}

// Placements gives every cell of schemes.tsv and clients.tsv that a client could run.
func Placements(t *testing.T) []Placement {
	t.Helper()
	return append(placements(t, "schemes.tsv", kpart.ParseScheme), placements(t, "clients.tsv", kpart.ParseClient)...)
}

func placements(t *testing.T, file string, parse func(string) (kpart.Scheme, error)) []Placement {
	var all []Placement
	for _, row := range Rows(t, file) {
		scheme, err := parse(row["name"])
		if err != nil {
			t.Fatal(err)
		}
		key := Bytes(t, row["key"])
		for column, cell := range row {
			count, err := strconv.ParseInt(column, 10, 32)
			if err != nil || cell == "?" {
				continue
			}
			placement := Placement{scheme, key, int32(count), kpart.Unkeyed, row["name"]}
			if cell != "-" {
				placement.Want = int32(Number(t, cell))
			}
			all = append(all, placement)
		}
	}
	if len(all) == 0 {
		t.Fatalf("%s has no placements", file)
	}
	return all
}
