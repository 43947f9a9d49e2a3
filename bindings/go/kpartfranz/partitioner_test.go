package kpartfranz_test

import (
	"testing"

	"kpart"
	"kpart/internal/vectors"
	"kpart/kpartfranz"

	"github.com/twmb/franz-go/pkg/kgo"
)

// noBacklog lists that many partitions, with nothing buffered for any.
type noBacklog int

func (b *noBacklog) Next() (int, int64) { *b--; return int(*b), 0 }
func (b *noBacklog) Rem() int           { return int(*b) }

func place(partitioner kgo.TopicPartitioner, record *kgo.Record, n int) int {
	backlog := noBacklog(n)
	return partitioner.(kgo.TopicBackupPartitioner).PartitionByBackup(record, n, &backlog)
}

func TestVectors(t *testing.T) {
	for _, v := range vectors.Placements(t) {
		partitioner, record := kpartfranz.Partitioner(v.Scheme).ForTopic("topic"), &kgo.Record{Key: v.Key}
		keyed := v.Want != kpart.Unkeyed
		if partitioner.RequiresConsistency(record) != keyed {
			t.Errorf("%v: must count leaderless partitions if keyed, and only then", v)
		}
		if keyed && place(partitioner, record, int(v.Partitions)) != int(v.Want) {
			t.Errorf("%v: not in partition %d", v, v.Want)
		}
	}
}

func TestUnkeyedRecordsSpread(t *testing.T) {
	librdkafka, err := kpart.ParseClient("librdkafka")
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range [][]byte{nil, {}} {
		partitioner := kpartfranz.Partitioner(librdkafka).ForTopic("topic")
		fullBatch := &kgo.Record{Key: key, Value: make([]byte, 64<<10)}
		used := map[int]bool{}
		for range 1000 {
			used[place(partitioner, fullBatch, 4)] = true
		}
		if len(used) != 4 {
			t.Errorf("key %#v used %v", key, used)
		}
	}
}
