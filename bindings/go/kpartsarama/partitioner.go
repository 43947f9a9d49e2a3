// Package kpartsarama makes a sarama producer place keys by any kpart scheme.
package kpartsarama

import (
	"kpart"

	"github.com/IBM/sarama"
)

// Partitioner is a value for Config.Producer.Partitioner. Unkeyed records go to a random partition that
// has a leader, as they do by default.
func Partitioner(scheme kpart.Scheme) sarama.PartitionerConstructor {
	return func(topic string) sarama.Partitioner {
		return &partitioner{scheme, sarama.NewRandomPartitioner(topic)}
	}
}

type partitioner struct {
	scheme  kpart.Scheme
	unkeyed sarama.Partitioner
}

func (p *partitioner) Partition(message *sarama.ProducerMessage, partitions int32) (int32, error) {
	key, err := keyOnWire(message)
	if err != nil {
		return -1, err
	}
	partition, err := p.scheme.Partition(key, partitions)
	if partition == kpart.Unkeyed {
		return p.unkeyed.Partition(message, partitions)
	}
	return partition, err
}

func (p *partitioner) RequiresConsistency() bool { return true }

// MessageRequiresConsistency makes sarama count leaderless partitions too, so that no outage moves a key.
func (p *partitioner) MessageRequiresConsistency(message *sarama.ProducerMessage) bool {
	key, err := keyOnWire(message)
	return err != nil || p.scheme.Keyed(key)
}

// keyOnWire is nil for ByteEncoder(nil) too, which sarama sends as a null key.
func keyOnWire(message *sarama.ProducerMessage) ([]byte, error) {
	if message.Key == nil {
		return nil, nil
	}
	return message.Key.Encode()
}
