// Command bench prints Go's benchmark rows, in the format of bench/README.md.
package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"time"
)

func main() {
	compareCalls()
	compareBatch()
	compareProducers(os.Getenv("KPART_TEST_BROKERS"))
}

func row(work string, figure float64, peer string, peerFigure float64, unit, target string) {
	fmt.Printf("%s\t%.2f\t%s\t%.2f\t%s\t%s\n", work, figure, peer, peerFigure, unit, target)
}

// fastest runs the contenders in turn for many rounds, and gives each one's best time in nanoseconds.
func fastest(rounds int, contenders ...func()) []float64 {
	best := make([]float64, len(contenders))
	for i := range best {
		best[i] = math.Inf(1)
	}
	for range rounds {
		for i, run := range contenders {
			began := time.Now()
			run()
			best[i] = min(best[i], float64(time.Since(began)))
		}
	}
	return best
}

// hexKeys makes keys of one size, which lie end to end in memory.
func hexKeys(count, size int) (keys [][]byte) {
	random := rand.New(rand.NewPCG(1, 2))
	data := make([]byte, count*size)
	for i := range data {
		data[i] = "0123456789abcdef"[random.IntN(16)]
	}
	for i := range count {
		keys = append(keys, data[i*size:(i+1)*size])
	}
	return keys
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
