package kpartconfluent

import (
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const patience = time.Minute

// mockCluster starts librdkafka's in-process broker, with the topic "orders".
func mockCluster(t *testing.T, partitions int) *kafka.MockCluster {
	t.Helper()
	cluster, err := kafka.NewMockCluster(1)
	check(t, err)
	t.Cleanup(cluster.Close)
	check(t, cluster.CreateTopic("orders", partitions, 1))
	return cluster
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("nothing arrived")
		panic("unreachable")
	}
}

func addressed(key []byte, partition int32) *kafka.Message {
	topic := "orders"
	return &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &topic, Partition: partition}, Key: key}
}
