// Command movedkeys lists the keys that would change partition if a producer changed its client or scheme.
// It reads one key a line, and prints each key that moves with its old and new partition.
//
//	go run ./movedkeys -from sarama -to murmur2 -n 12 < keys.txt
package main

import (
	"bufio"
	"flag"
	"fmt"
	"log"
	"math"
	"os"

	"kpart"
)

func main() {
	fromName := flag.String("from", "sarama", "the client or scheme in use")
	toName := flag.String("to", "murmur2", "the client or scheme to change to")
	count := flag.Int("n", 0, "the topic's partition count")
	flag.Parse()
	if *count < 1 || *count > math.MaxInt32 {
		log.Fatal("-n must give the topic's partition count")
	}
	from, to, n := must(kpart.ParseScheme(*fromName)), must(kpart.ParseScheme(*toName)), int32(*count)

	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		key := lines.Bytes()
		if before, after := must(from.Partition(key, n)), must(to.Partition(key, n)); before != after {
			fmt.Printf("%s\t%d\t%d\n", key, before, after)
		}
	}
	if err := lines.Err(); err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
