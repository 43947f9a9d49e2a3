package kpartkafkago_test

import (
	"slices"
	"testing"

	"kpart"
	"kpart/internal/vectors"
	"kpart/kpartkafkago"

	"github.com/segmentio/kafka-go"
)

func TestVectorsWithPartitionsInAnyOrder(t *testing.T) {
	const longestList = 100_000
	descending := make([]int, longestList)
	for i := range descending {
		descending[i] = longestList - 1 - i
	}
	for _, v := range vectors.Placements(t) {
		if v.Partitions > longestList {
			continue
		}
		got := int32(kpartkafkago.Balancer(v.Scheme).Balance(kafka.Message{Key: v.Key}, descending[longestList-v.Partitions:]...))
		if got < 0 || got >= v.Partitions || v.Want != kpart.Unkeyed && got != v.Want {
			t.Errorf("%v: got %d; want %d", v, got, v.Want)
		}
	}
}

func TestNullKeysGoRoundRobin(t *testing.T) {
	balancer := kpartkafkago.Balancer(kpart.Murmur2)
	var got []int
	for range 4 {
		got = append(got, balancer.Balance(kafka.Message{}, 0, 1, 2))
	}
	if !slices.Equal(got, []int{0, 1, 2, 0}) {
		t.Errorf("got %v", got)
	}
}

func TestNoPartitionsIsNotPartitionZero(t *testing.T) {
	if got := kpartkafkago.Balancer(kpart.Murmur2).Balance(kafka.Message{Key: []byte("key")}); got >= 0 {
		t.Errorf("got %d", got)
	}
}
