package kpart

import (
	"fmt"
	"slices"
	"strings"
)

type named struct {
	name string
	id   int32
}

// ParseScheme finds the scheme with this name or, failing that, the client's or librdkafka mode's.
func ParseScheme(name string) (Scheme, error) {
	if scheme, found := find(name, schemes[:], clients[:], clientAliases[:]); found {
		return scheme, nil
	}
	return Scheme{}, refuseName("scheme or client", name, append(SchemeNames(), ClientNames()...))
}

// ParseClient finds how a client, or a librdkafka mode, places keys by default. Here "murmur2" and
// "fnv1a" are librdkafka's modes, which hash a nil key as an empty one.
func ParseClient(name string) (Scheme, error) {
	if scheme, found := find(name, clients[:], clientAliases[:]); found {
		return scheme, nil
	}
	return Scheme{}, refuseName("client", name, ClientNames())
}

// SchemeNames lists the schemes.
func SchemeNames() []string { return namesIn(schemes[:]) }

// ClientNames lists the names that [ParseClient] takes.
func ClientNames() []string { return namesIn(clients[:]) }

func find(name string, tables ...[]named) (Scheme, bool) {
	for _, table := range tables {
		for _, row := range table {
			if row.name == name {
				return Scheme{row.id}, true
			}
		}
	}
	return Scheme{}, false
}

func namesIn(table []named) []string {
	names := make([]string, len(table))
	for i, row := range table {
		names[i] = row.name
	}
	return names
}

func refuseName(what, name string, known []string) error {
	name = fmt.Sprintf("%.64s", name) // In case a whole payload was passed
	typed, best, advice := []rune(strings.ToLower(name)), 0.75, ""
	for _, each := range known {
		if score := similarity(typed, []rune(each)); score > best {
			best, advice = score, fmt.Sprintf("; did you mean %q?", each)
		}
	}
	return refuse(ErrUnknownName, "unknown %s %q%s", what, name, advice)
}

// similarity is Jaro's measure, from 0 to 1, which the other languages use for their suggestions too.
func similarity(a, b []rune) float64 {
	reach := max(max(len(a), len(b))/2-1, 0)
	var shared []rune // In a's order
	var places []int  // Where b has them
	for i, letter := range a {
		for j := max(i-reach, 0); j < min(i+reach+1, len(b)); j++ {
			if b[j] == letter && !slices.Contains(places, j) {
				shared, places = append(shared, letter), append(places, j)
				break
			}
		}
	}
	if len(shared) == 0 {
		return 0
	}
	slices.Sort(places)
	outOfOrder := 0
	for i, place := range places {
		if b[place] != shared[i] {
			outOfOrder++
		}
	}
	count := float64(len(shared))
	return (count/float64(len(a)) + count/float64(len(b)) + float64(len(shared)-outOfOrder/2)/count) / 3
}
