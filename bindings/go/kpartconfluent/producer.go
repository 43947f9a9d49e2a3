// Package kpartconfluent gives confluent-kafka-go a partitioner callback, with [NewProducer], and a
// consumer that works in parallel and keeps each key's order, with [NewOrderedConsumer].
package kpartconfluent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"time"

	"kpart"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A Partitioner places a key among a topic's partitions, or gives [kpart.Unkeyed]. A [kpart.Scheme] is
// one, and so is a [Func]. It is called from every goroutine that produces.
type Partitioner interface {
	Partition(key []byte, partitions int32) (int32, error)
}

// Func makes a Partitioner of your own function, which never sees a nil key: those are unkeyed.
type Func func(key []byte, partitions int32) int32

// Partition calls f.
func (f Func) Partition(key []byte, partitions int32) (int32, error) {
	if key == nil {
		return kpart.Unkeyed, nil
	}
	return f(key, partitions), nil
}

// ProducerOptions says how a [Producer] learns partition counts. Every field may be left out.
type ProducerOptions struct {
	// RefreshInterval is the time between looks at a topic's count, so a resize is noticed within it
	// and one request. The default is 30 seconds.
	RefreshInterval time.Duration
	// MetadataTimeout bounds each look, and so the wait of a topic's first record. The default is 10 seconds.
	MetadataTimeout time.Duration
	// PinnedCounts holds counts by topic, which are used as they are and never looked up.
	PinnedCounts map[string]int32
	// OnCountChange hears of a new count once it is in use. It runs on a goroutine of that topic's, and
	// must not call Close.
	OnCountChange func(topic string, before, after int32)
}

// A Producer is a [kafka.Producer] whose Produce chooses partitions with a [Partitioner].
type Producer struct {
	*kafka.Producer
	partitioner Partitioner
	counts      *countCache
}

// NewProducer stands in for [kafka.NewProducer]. The options may be nil.
func NewProducer(config *kafka.ConfigMap, partitioner Partitioner, options *ProducerOptions) (*Producer, error) {
	if f, isFunc := partitioner.(Func); config == nil || partitioner == nil || isFunc && f == nil {
		return nil, errors.New("kpart: a producer needs a config and a partitioner")
	}
	settings, err := cmp.Or(options, &ProducerOptions{}).withDefaults()
	if err != nil {
		return nil, err
	}
	client, err := kafka.NewProducer(config)
	if err != nil {
		return nil, err
	}
	lookUp := func(topic string, timeout time.Duration) (int32, error) { return lookUpCount(client, topic, timeout) }
	return &Producer{client, partitioner, newCountCache(lookUp, settings)}, nil
}

func (o ProducerOptions) withDefaults() (ProducerOptions, error) {
	if o.RefreshInterval < 0 || o.MetadataTimeout < 0 {
		return o, errors.New("kpart: RefreshInterval and MetadataTimeout cannot be negative")
	}
	for topic, count := range o.PinnedCounts {
		if count < 1 {
			return o, fmt.Errorf("%w, but topic %q is pinned to %d", kpart.ErrPartitionCount, topic, count)
		}
	}
	o.RefreshInterval = cmp.Or(o.RefreshInterval, 30*time.Second)
	o.MetadataTimeout = cmp.Or(o.MetadataTimeout, 10*time.Second)
	o.PinnedCounts = maps.Clone(o.PinnedCounts)
	return o, nil
}

// Produce is the client's Produce, except that the partitioner places a message whose partition is
// [kafka.PartitionAny]. Any other partition is the caller's choice and stands, the zero value too.
// The message is not changed.
//
// A topic's first message waits for the partition count, and is refused if that cannot be had.
func (p *Producer) Produce(message *kafka.Message, deliveries chan kafka.Event) error {
	if !needsPartition(message) || p.IsClosed() {
		return p.Producer.Produce(message, deliveries)
	}
	count, err := p.counts.get(*message.TopicPartition.Topic)
	if err != nil {
		return err
	}
	partition, err := p.partitioner.Partition(message.Key, count)
	if err != nil {
		return err
	}
	if partition < kpart.Unkeyed || partition >= count {
		return fmt.Errorf("kpart: the partitioner chose %d, but topic %q has partitions 0 to %d",
			partition, *message.TopicPartition.Topic, count-1)
	}
	// A copy, or a message that is reused with another key would look placed by its caller.
	placed := *message
	placed.TopicPartition.Partition = partition
	return p.Producer.Produce(&placed, deliveries)
}

// needsPartition is false too for a message without a topic, which the client refuses in its own words.
func needsPartition(message *kafka.Message) bool {
	if message == nil {
		return false
	}
	to := &message.TopicPartition
	return to.Partition == kafka.PartitionAny && to.Topic != nil && *to.Topic != ""
}

// PartitionCount gives the count in use for a topic. Calling it at start-up spares the first message
// the wait.
func (p *Producer) PartitionCount(topic string) (int32, error) {
	return p.counts.get(topic)
}

// ProduceChannel hides the client's deprecated channel, which would bypass the partitioner, so that code
// that sends on it does not compile. Call Produce.
func (p *Producer) ProduceChannel() {}

// Close waits for any look at a count that is under way, then closes the client.
func (p *Producer) Close() {
	p.counts.close()
	p.Producer.Close()
}
