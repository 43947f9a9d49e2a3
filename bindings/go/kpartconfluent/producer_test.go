package kpartconfluent

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"kpart"
	"kpart/internal/vectors"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func producerFor(t *testing.T, cluster *kafka.MockCluster, partitioner Partitioner, options ProducerOptions) *Producer {
	t.Helper()
	if options.MetadataTimeout == 0 {
		options.MetadataTimeout = patience
	}
	producer, err := NewProducer(&kafka.ConfigMap{
		"bootstrap.servers": cluster.BootstrapServers(), "log_level": 0, "linger.ms": 0,
		"sticky.partitioning.linger.ms": 0, "go.events.channel.size": 1000, "go.produce.channel.size": 1,
	}, partitioner, &options)
	check(t, err)
	t.Cleanup(producer.Close)
	return producer
}

func deliver(t *testing.T, producer *Producer, message *kafka.Message) int32 {
	t.Helper()
	reports := make(chan kafka.Event, 1)
	check(t, producer.Produce(message, reports))
	report := receive(t, reports).(*kafka.Message)
	check(t, report.TopicPartition.Error)
	return report.TopicPartition.Partition
}

var byLength = Func(func(key []byte, _ int32) int32 { return int32(len(key)) })

func TestKeysLandWhereRealClientsPutThem(t *testing.T) {
	cluster, placements := mockCluster(t, 12), vectors.Placements(t)
	for _, scheme := range []kpart.Scheme{kpart.Murmur2, kpart.Crc32, kpart.Fnv1a} {
		producer := producerFor(t, cluster, scheme, ProducerOptions{})
		reused, sent := addressed(nil, kafka.PartitionAny), 0
		for _, v := range placements {
			if v.Scheme != scheme || v.Partitions != 12 || v.Key == nil || len(v.Key) > 1000 {
				continue
			}
			reused.Key = v.Key
			if got := deliver(t, producer, reused); got != v.Want {
				t.Errorf("%v: got %d; want %d", v, got, v.Want)
			}
			sent++
		}
		if sent < 20 {
			t.Errorf("%v: only %d vectors", scheme, sent)
		}
	}
}

func TestOwnFunctionAndOwnPartition(t *testing.T) {
	producer := producerFor(t, mockCluster(t, 4), byLength, ProducerOptions{})
	for chosen, want := range map[int32]int32{kafka.PartitionAny: 3, 0: 0, 2: 2} {
		if got := deliver(t, producer, addressed([]byte("abc"), chosen)); got != want {
			t.Errorf("addressed to %d: got %d", chosen, got)
		}
	}
	err := producer.Produce(addressed([]byte("abcd"), kafka.PartitionAny), nil)
	if err == nil || !strings.Contains(err.Error(), "chose 4") {
		t.Errorf("a partition past the last: got %v", err)
	}
}

func TestNullKeysGoToTheClientsSpreading(t *testing.T) {
	for _, partitioner := range []Partitioner{kpart.Murmur2, byLength} {
		producer := producerFor(t, mockCluster(t, 3), partitioner, ProducerOptions{})
		used := map[int32]bool{}
		eventually(t, "every partition has a null key", func() bool {
			used[deliver(t, producer, addressed(nil, kafka.PartitionAny))] = true
			return len(used) == 3
		})
	}
}

func TestPinnedCount(t *testing.T) {
	last := Func(func(_ []byte, partitions int32) int32 { return partitions - 1 })
	producer := producerFor(t, mockCluster(t, 12), last, ProducerOptions{PinnedCounts: map[string]int32{"orders": 6}})
	if got := deliver(t, producer, addressed([]byte("key"), kafka.PartitionAny)); got != 5 {
		t.Errorf("got %d", got)
	}
}

func TestNoMetadataIsAnError(t *testing.T) {
	cluster := mockCluster(t, 4)
	check(t, cluster.SetBrokerDown(1))
	producer := producerFor(t, cluster, kpart.Murmur2, ProducerOptions{MetadataTimeout: 100 * time.Millisecond})
	err := producer.Produce(addressed([]byte("key"), kafka.PartitionAny), nil)
	if !errors.As(err, new(kafka.Error)) || !strings.Contains(err.Error(), `"orders"`) {
		t.Errorf("got %v", err)
	}
}

func TestConcurrentUseAndClose(t *testing.T) {
	producer := producerFor(t, mockCluster(t, 4), byLength, ProducerOptions{RefreshInterval: time.Millisecond})
	reports := make(chan kafka.Event, 8*100)
	var group sync.WaitGroup
	for range 8 {
		group.Add(1)
		go func() {
			defer group.Done()
			for range 100 {
				if err := producer.Produce(addressed([]byte("ab"), kafka.PartitionAny), reports); err != nil {
					t.Error(err)
				}
			}
		}()
	}
	group.Wait()
	for range cap(reports) {
		if to := receive(t, reports).(*kafka.Message).TopicPartition; to.Partition != 2 || to.Error != nil {
			t.Fatalf("got %v", to)
		}
	}
	producer.Close()
	if err := producer.Produce(addressed([]byte("ab"), kafka.PartitionAny), nil); !hasCode(err, kafka.ErrState) {
		t.Errorf("after Close: got %v", err)
	}
}

func TestBadProducerCalls(t *testing.T) {
	for _, options := range []ProducerOptions{{RefreshInterval: -1}, {MetadataTimeout: -1}, {PinnedCounts: map[string]int32{"orders": 0}}} {
		if _, err := NewProducer(&kafka.ConfigMap{}, kpart.Murmur2, &options); err == nil {
			t.Errorf("%+v was accepted", options)
		}
	}
	for _, partitioner := range []Partitioner{nil, Func(nil)} {
		if _, err := NewProducer(&kafka.ConfigMap{}, partitioner, nil); err == nil {
			t.Errorf("%#v was accepted", partitioner)
		}
	}
	producer := producerFor(t, mockCluster(t, 1), kpart.Murmur2, ProducerOptions{})
	for _, message := range []*kafka.Message{nil, {TopicPartition: kafka.TopicPartition{Partition: kafka.PartitionAny}}} {
		if err := producer.Produce(message, nil); !hasCode(err, kafka.ErrInvalidArg) {
			t.Errorf("%v: got %v", message, err)
		}
	}
}
