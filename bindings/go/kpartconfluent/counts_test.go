package kpartconfluent

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A scriptedBroker answers each request for metadata with what the test sends it: librdkafka's mock can
// neither resize a topic nor lack one.
type scriptedBroker chan kafka.TopicMetadata

func (b scriptedBroker) GetMetadata(topic *string, _ bool, _ int) (*kafka.Metadata, error) {
	answer, open := <-b
	if !open || answer.Error.Code() == kafka.ErrTransport {
		return nil, kafka.NewError(kafka.ErrTransport, "down", false)
	}
	return &kafka.Metadata{Topics: map[string]kafka.TopicMetadata{*topic: answer}}, nil
}

func leaderless(partitions int) kafka.TopicMetadata {
	answer := kafka.TopicMetadata{Partitions: make([]kafka.PartitionMetadata, partitions)}
	for i := range answer.Partitions {
		answer.Partitions[i].Leader = -1
	}
	return answer
}

func failing(code kafka.ErrorCode) kafka.TopicMetadata {
	return kafka.TopicMetadata{Error: kafka.NewError(code, "", false)}
}

func scriptedCache(t *testing.T, options ProducerOptions, answers ...kafka.TopicMetadata) (*countCache, scriptedBroker) {
	broker := make(scriptedBroker, len(answers))
	for _, answer := range answers {
		broker <- answer
	}
	cache := newCountCache(func(topic string, timeout time.Duration) (int32, error) {
		return lookUpCount(broker, topic, timeout)
	}, options)
	t.Cleanup(func() { close(broker); cache.close() })
	return cache, broker
}

func wantCount(t *testing.T, cache *countCache, want int32) {
	t.Helper()
	if got, err := cache.get("orders"); got != want || err != nil {
		t.Fatalf("got %d, %v; want %d", got, err, want)
	}
}

func TestCountOutlastsAnOutageAndFollowsAResize(t *testing.T) {
	changes := make(chan [2]int32, 10)
	cache, broker := scriptedCache(t, ProducerOptions{
		RefreshInterval: time.Millisecond,
		OnCountChange:   func(_ string, before, after int32) { changes <- [2]int32{before, after} },
	}, leaderless(6))
	wantCount(t, cache, 6)
	for _, answer := range []kafka.TopicMetadata{failing(kafka.ErrTransport), failing(kafka.ErrLeaderNotAvailable), leaderless(0), leaderless(6)} {
		broker <- answer
		wantCount(t, cache, 6) // Would hang if it waited for the refresh
	}
	broker <- leaderless(12)
	if got := receive(t, changes); got != [2]int32{6, 12} {
		t.Errorf("the change was %v", got)
	}
	wantCount(t, cache, 12)
}

func TestFirstLookWaitsForATopicBeingCreated(t *testing.T) {
	cache, _ := scriptedCache(t, ProducerOptions{RefreshInterval: time.Hour, MetadataTimeout: patience},
		failing(kafka.ErrUnknownTopicOrPart), failing(kafka.ErrLeaderNotAvailable), leaderless(3))
	wantCount(t, cache, 3)
}

func TestUnknownTopicIsAnErrorUntilItExists(t *testing.T) {
	cache, broker := scriptedCache(t, ProducerOptions{RefreshInterval: time.Hour}, failing(kafka.ErrUnknownTopicOrPart))
	if _, err := cache.get("orders"); !hasCode(err, kafka.ErrUnknownTopicOrPart) {
		t.Fatalf("got %v", err)
	}
	broker <- leaderless(3)
	eventually(t, "the new topic is found", func() bool {
		count, err := cache.get("orders")
		return count == 3 && err == nil
	})
}

func TestCloseWaitsForALookUnderWay(t *testing.T) {
	var finished atomic.Bool
	var cache *countCache
	started := make(chan struct{})
	cache = newCountCache(func(string, time.Duration) (int32, error) {
		close(started)
		<-cache.closed
		finished.Store(true)
		return 1, nil
	}, ProducerOptions{RefreshInterval: time.Hour})
	go cache.get("orders")
	receive(t, started)
	cache.close()
	if !finished.Load() {
		t.Error("close returned first")
	}
	if _, err := cache.get("another"); !hasCode(err, kafka.ErrState) {
		t.Errorf("after close: got %v", err)
	}
}
