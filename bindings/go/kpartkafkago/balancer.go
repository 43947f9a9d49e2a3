// Package kpartkafkago makes a segmentio/kafka-go Writer place keys by any kpart scheme.
package kpartkafkago

import (
	"kpart"

	"github.com/segmentio/kafka-go"
)

// Balancer is a value for Writer.Balancer. Unkeyed records go round-robin, as they do by default.
func Balancer(scheme kpart.Scheme) kafka.Balancer {
	return &balancer{scheme: scheme}
}

type balancer struct {
	scheme  kpart.Scheme
	unkeyed kafka.RoundRobin
}

// noPartition makes the write fail, since a Balancer cannot return an error.
const noPartition = -1

func (b *balancer) Balance(message kafka.Message, partitions ...int) int {
	partition, err := b.scheme.Partition(message.Key, int32(len(partitions)))
	switch {
	case err != nil:
		return noPartition
	case partition == kpart.Unkeyed:
		return b.unkeyed.Balance(message, partitions...)
	default:
		return int(partition) // An id, not an index: nothing promises the list's order.
	}
}
