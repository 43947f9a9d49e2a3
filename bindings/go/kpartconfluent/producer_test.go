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

type sender interface {
	Produce(*kafka.Message, chan kafka.Event) error
}

func deliver(t *testing.T, producer sender, message *kafka.Message) int32 {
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
	for chosen, want := range map[int32]int32{kafka.PartitionAny: 3, 0: 3, 2: 2} {
		if got := deliver(t, producer, addressed([]byte("abc"), chosen)); got != want {
			t.Errorf("addressed to %d: got %d", chosen, got)
		}
	}
	reports := make(chan kafka.Event, 1)
	check(t, producer.ProduceTo(0, addressed([]byte("abc"), kafka.PartitionAny), reports))
	if to := receive(t, reports).(*kafka.Message).TopicPartition; to.Partition != 0 || to.Error != nil {
		t.Errorf("produced to 0: got %v", to)
	}
	err := producer.Produce(addressed([]byte("abcd"), kafka.PartitionAny), nil)
	if err == nil || !strings.Contains(err.Error(), "chose 4") {
		t.Errorf("a partition past the last: got %v", err)
	}
}

func TestTheClientInsidePlacesKeysToo(t *testing.T) {
	cluster := mockCluster(t, 12)
	// Java puts the key 42 in partition 4, where the client's default is 8.
	for want, partitioner := range map[int32]Partitioner{4: kpart.Murmur2, 2: byLength} {
		client := producerFor(t, cluster, partitioner, ProducerOptions{}).Producer
		if got := deliver(t, client, addressed([]byte("42"), kafka.PartitionAny)); got != want {
			t.Errorf("got %d; want %d", got, want)
		}
	}
}

func TestAKeyThatIsLeftUnkeyedIsSpread(t *testing.T) {
	random, err := kpart.ParseScheme("random")
	check(t, err)
	for _, partitioner := range []Partitioner{random, Func(func([]byte, int32) int32 { return kpart.Unkeyed })} {
		producer := producerFor(t, mockCluster(t, 3), partitioner, ProducerOptions{})
		used := map[int32]bool{}
		eventually(t, "the key is in every partition", func() bool {
			used[deliver(t, producer, addressed([]byte("42"), 0))] = true
			return len(used) == 3
		})
	}
}

func TestAPanicInTheFunctionFailsItsMessage(t *testing.T) {
	producer := producerFor(t, mockCluster(t, 4), Func(func(key []byte, _ int32) int32 { return int32(key[0]) }), ProducerOptions{})
	deliver(t, producer, addressed([]byte{1}, 0))
	if err := producer.Produce(addressed([]byte{}, 0), nil); err == nil || !strings.Contains(err.Error(), "panicked") {
		t.Errorf("got %v", err)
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

func TestWithoutABrokerAMessageWaitsAndACountDoesNot(t *testing.T) {
	cluster := mockCluster(t, 4)
	check(t, cluster.SetBrokerDown(1))
	producer := producerFor(t, cluster, byLength, ProducerOptions{MetadataTimeout: 100 * time.Millisecond})
	reports := make(chan kafka.Event, 1)
	check(t, producer.Produce(addressed([]byte("key"), kafka.PartitionAny), reports))
	if _, err := producer.PartitionCount("orders"); !errors.As(err, new(kafka.Error)) || !strings.Contains(err.Error(), `"orders"`) {
		t.Errorf("got %v", err)
	}
	check(t, cluster.SetBrokerUp(1))
	if to := receive(t, reports).(*kafka.Message).TopicPartition; to.Partition != 3 || to.Error != nil {
		t.Errorf("got %v", to)
	}
	eventually(t, "there is a count", func() bool {
		count, _ := producer.PartitionCount("orders")
		return count == 4
	})
}

func TestAPartitionerSettingThatConflictsIsRefused(t *testing.T) {
	for _, config := range []kafka.ConfigMap{
		{"partitioner": "consistent_random"},
		{"default.topic.config": kafka.ConfigMap{"partitioner": "fnv1a"}},
	} {
		for _, partitioner := range []Partitioner{kpart.Murmur2, byLength} {
			if _, err := NewProducer(&config, partitioner, nil); err == nil || !strings.Contains(err.Error(), "conflicts") {
				t.Errorf("%v: got %v", config, err)
			}
		}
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
