// The oracle for sarama, kafka-go and franz-go.
package main

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"fmt"
	"hash"
	"hash/crc32"
	"hash/fnv"
	"log"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	_ "unsafe" // for go:linkname

	"github.com/IBM/sarama"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A run answers with a partition, "-" or "?".
type run func(key []byte, count int) any

var modules = map[string]string{
	"sarama":   "github.com/IBM/sarama",
	"kafka-go": "github.com/segmentio/kafka-go",
	"franz-go": "github.com/twmb/franz-go",
}

var runs = map[string]run{
	"sarama/default":              withSarama(sarama.NewConfig().Producer.Partitioner),
	"sarama/murmur2":              withSarama(sarama.NewMurmur2Partitioner),
	"sarama/crc":                  withSarama(sarama.NewConsistentCRCHashPartitioner),
	"sarama/reference":            withSarama(sarama.NewReferenceHashPartitioner),
	"sarama/customhash-crc32":     withSarama(sarama.NewCustomHashPartitioner(crc32.NewIEEE)),
	"sarama/customhash-murmur2":   withSarama(sarama.NewCustomHashPartitioner(newMurmur2)),
	"kafka-go/default":            withKafkaGo(&kafka.RoundRobin{}), // what a Writer with no Balancer uses
	"kafka-go/murmur2":            withKafkaGo(kafka.Murmur2Balancer{}),
	"kafka-go/crc32":              withKafkaGo(kafka.CRC32Balancer{}),
	"kafka-go/hash":               withKafkaGo(&kafka.Hash{}),
	"kafka-go/referencehash":      withKafkaGo(&kafka.ReferenceHash{}),
	"franz-go/default":            withFranz(franzDefault()),
	"franz-go/saramahasher-crc32": withFranz(kgo.StickyKeyPartitioner(kgo.SaramaHasher(crc32.ChecksumIEEE))),
	"franz-go/saramahasher-fnv1a": withFranz(kgo.StickyKeyPartitioner(kgo.SaramaHasher(fnv1a))),
	"franz-go/saramacompat-fnv1a": withFranz(kgo.StickyKeyPartitioner(kgo.SaramaCompatHasher(fnv1a))),
	"franz-go/kafkahasher-fnv1a":  withFranz(kgo.StickyKeyPartitioner(kgo.KafkaHasher(fnv1a))),
}

// sarama takes its CRC-32 and FNV-1a from the standard library.
var hashes = map[string]func([]byte) uint32{
	"sarama/murmur2": saramaMurmur2,
	"sarama/crc32":   crc32.ChecksumIEEE,
	"sarama/fnv1a":   fnv1a,
}

// No Go client exports its murmur2, and an oracle must not bring a hash of its own.
//
//go:linkname saramaMurmur2 github.com/IBM/sarama.murmur2
func saramaMurmur2(key []byte) uint32

// murmur2Hash has the methods of hash.Hash32 that sarama calls.
type murmur2Hash struct {
	hash.Hash32
	key bytes.Buffer
}

func newMurmur2() hash.Hash32                         { return &murmur2Hash{} }
func (h *murmur2Hash) Reset()                         { h.key.Reset() }
func (h *murmur2Hash) Write(part []byte) (int, error) { return h.key.Write(part) }
func (h *murmur2Hash) Sum32() uint32                  { return saramaMurmur2(h.key.Bytes()) }

func fnv1a(key []byte) uint32 {
	h := fnv.New32a()
	must(h.Write(key))
	return h.Sum32()
}

func withSarama(construct sarama.PartitionerConstructor) run {
	partitioner := construct("topic")
	return func(key []byte, count int) any {
		message := &sarama.ProducerMessage{}
		if key != nil {
			message.Key = sarama.ByteEncoder(key)
		}
		return must(partitioner.Partition(message, int32(count)))
	}
}

func withKafkaGo(balancer kafka.Balancer) run {
	// A balancer takes a list of every partition, which rules out the largest counts.
	partitions := make([]int, 100_000)
	for i := range partitions {
		partitions[i] = i
	}
	return func(key []byte, count int) any {
		if count > len(partitions) {
			return "?"
		}
		return balancer.Balance(kafka.Message{Key: key}, partitions[:count]...)
	}
}

func franzDefault() kgo.Partitioner {
	// The client connects on its first request, which never comes.
	client := must(kgo.NewClient(kgo.SeedBrokers("unused.invalid"), kgo.DisableClientMetrics()))
	defer client.Close()
	return client.OptValue(kgo.RecordPartitioner).(kgo.Partitioner)
}

func withFranz(partitioner kgo.Partitioner) run {
	topic := partitioner.ForTopic("topic")
	return func(key []byte, count int) any {
		record := &kgo.Record{Key: key}
		if !topic.RequiresConsistency(record) {
			return "-"
		}
		if byBackup, ok := topic.(kgo.TopicBackupPartitioner); ok {
			return byBackup.PartitionByBackup(record, count, nil)
		}
		return topic.Partition(record, count)
	}
}

func version(client string) string {
	info, _ := debug.ReadBuildInfo()
	for _, module := range info.Deps {
		if module.Path == modules[client] {
			return strings.TrimPrefix(module.Version, "v")
		}
	}
	panic("unknown client: " + client)
}

func decode(key string) []byte {
	if key == "null" {
		return nil
	}
	return must(hex.AppendDecode([]byte{}, []byte(key)))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 1<<24)
	for lines.Scan() {
		switch question := strings.Split(lines.Text(), "\t"); question[0] {
		case "version":
			fmt.Println(version(question[1]))
		case "place":
			fmt.Println(runs[question[1]](decode(question[2]), must(strconv.Atoi(question[3]))))
		case "hash":
			fmt.Println(hashes[question[1]](decode(question[2])))
		default:
			log.Fatal("unknown question: ", question[0])
		}
	}
	if err := lines.Err(); err != nil {
		log.Fatal(err)
	}
}
