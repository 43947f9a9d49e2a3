package parity

import (
	"errors"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"kpart"
)

var seed = flag.Uint64("seed", 1, "chooses the inputs")

// inputs makes values at random, and leans toward the awkward ones.
type inputs struct{ *rand.Rand }

func newInputs() inputs { return inputs{rand.New(rand.NewPCG(*seed, 0))} }

func oneOf[T any](in inputs, choices ...T) T { return choices[in.IntN(len(choices))] }

// Characters of each size, sequences that break off, overlong forms, surrogates, and values past U+10FFFF.
var pieces = []string{
	"a", "Z", "7", "\x00", "\x7f", "é", "€", "\ud7ff", "\ue000", "\ufffd", "\uffff", "\U00010000", "😀", "\U0010ffff",
	"\x80", "\xbf", "\xc3", "\xe2\x82", "\xf0\x9f", "\xf0\x9f\x98", "\xc0\x80", "\xe0\x80\x80", "\xf0\x80\x80\x80",
	"\xed\xa0\x80", "\xed\xb0\x80", "\xed\xa0\xbd\xed\xb8\x80", "\xf4\x90\x80\x80", "\xf5", "\xff",
}

func (in inputs) key() []byte {
	length := in.IntN(70)
	switch kind := in.IntN(100); {
	case kind < 3:
		return nil
	case kind < 6:
		length = 0
	case kind < 7:
		length = in.IntN(5000)
	}
	key, style := []byte{}, in.IntN(3)
	for len(key) < length {
		switch style {
		case 0:
			key = append(key, byte(in.Uint32()))
		case 1:
			key = append(key, oneOf(in, pieces[:slices.Index(pieces, "\x80")]...)...)
		default:
			key = append(key, oneOf(in, pieces...)...)
		}
	}
	return key
}

// count is now and then one that must be refused.
func (in inputs) count() int32 {
	if in.IntN(30) == 0 {
		return oneOf[int32](in, 0, -1, math.MinInt32)
	}
	return oneOf(in, 1+in.Int32N(100), 1+in.Int32N(math.MaxInt32), 1<<in.IntN(31), math.MaxInt32)
}

func (in inputs) number() int64 {
	edge := int64(1) << oneOf(in, 0, 15, 31, 63)
	return oneOf(in, edge, edge-1, -edge, -edge-1, int64(in.Uint64())>>in.IntN(64))
}

// damaged changes up to two places of a text, and often none.
func (in inputs) damaged(text string) string {
	for range oneOf(in, 0, 0, 1, 1, 2) {
		from := in.IntN(len(text) + 1)
		to := min(from+in.IntN(2), len(text))
		stray := oneOf(in, "", "", "-", "+", "=", " ", "\n", "\r", "_", "0", "A", "g", "x", "/", "{", "}", "ſ", "\x00", "\xff")
		text = text[:from] + stray + text[to:]
	}
	return text
}

// everyRule gives each scheme, and each different rule of a client.
func everyRule(t *testing.T) (all []kpart.Scheme) {
	add := func(parse func(string) (kpart.Scheme, error), names []string) {
		for _, name := range names {
			if scheme, err := parse(name); err != nil {
				t.Fatal(err)
			} else if !slices.Contains(all, scheme) {
				all = append(all, scheme)
			}
		}
	}
	schemes, clients := coreNames()
	add(kpart.ParseScheme, schemes)
	add(kpart.ParseClient, clients)
	return all
}

// A tally compares errors, and fails a test whose inputs were nearly all accepted or nearly all refused.
type tally struct{ accepted, refused int }

func newTally(t *testing.T) *tally {
	counts := &tally{}
	t.Cleanup(func() {
		if !t.Failed() && min(counts.accepted, counts.refused) < 20 {
			t.Errorf("the inputs are one-sided: %+v", *counts)
		}
	})
	return counts
}

func (c *tally) sameKind(got, want error) bool {
	if want == nil {
		c.accepted++
		return got == nil
	}
	c.refused++
	kinds := []error{kpart.ErrPartitionCount, kpart.ErrUnknownName, kpart.ErrInvalidKey, kpart.ErrOffsets}
	return got != nil && !slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(got, kind) != errors.Is(want, kind) })
}
