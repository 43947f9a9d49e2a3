// Package kpartfranz makes a franz-go client place keys by any kpart scheme.
package kpartfranz

import (
	"kpart"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Partitioner is a value for kgo.RecordPartitioner. Unkeyed records are spread as they are by default.
func Partitioner(scheme kpart.Scheme) kgo.Partitioner {
	return partitioner{scheme}
}

type partitioner struct{ scheme kpart.Scheme }

func (p partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	// The client's default settings, except that it must not hash a key that the scheme leaves unkeyed.
	const stickyBytes, adaptive, hashKeys = 64 << 10, true, false
	unkeyed := kgo.UniformBytesPartitioner(stickyBytes, adaptive, hashKeys, nil).ForTopic(topic)
	return &topicPartitioner{p.scheme, unkeyed.(kgo.TopicBackupPartitioner)}
}

type topicPartitioner struct {
	scheme kpart.Scheme
	kgo.TopicBackupPartitioner
}

// RequiresConsistency makes the client count leaderless partitions too, so that no outage moves a key.
func (p *topicPartitioner) RequiresConsistency(record *kgo.Record) bool {
	return p.scheme.Keyed(record.Key)
}

func (p *topicPartitioner) PartitionByBackup(record *kgo.Record, n int, backlog kgo.TopicBackupIter) int {
	partition, err := p.scheme.Partition(record.Key, int32(n))
	switch {
	case err != nil:
		return -1 // The client fails the record.
	case partition == kpart.Unkeyed:
		return p.TopicBackupPartitioner.PartitionByBackup(record, n, backlog)
	default:
		return int(partition)
	}
}
