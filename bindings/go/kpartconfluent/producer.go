// Package kpartconfluent gives confluent-kafka-go a partitioner callback, with [NewProducer], and a
// consumer that works in parallel and keeps each key's order, with [NewOrderedConsumer].
package kpartconfluent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"kpart"
	"kpart/kpartconfluent/internal/produce"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A Partitioner places a key among a topic's partitions, or gives [kpart.Unkeyed]. A [kpart.Scheme] is
// one, and so is a [Func]. It is called from every goroutine that produces and from the client's own
// threads, while the client holds locks, so it must not call the producer.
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
	// RefreshInterval is the time between lookups of a topic's count, so a resize is noticed within it
	// and one request. The default is 30 seconds.
	RefreshInterval time.Duration
	// MetadataTimeout bounds each lookup, and the wait in PartitionCount. The default is 10 seconds.
	MetadataTimeout time.Duration
	// PinnedCounts holds counts by topic, which are used as they are and never looked up.
	PinnedCounts map[string]int32
	// OnCountChange is called with a new count once it is in use. It runs on a goroutine of its own.
	OnCountChange func(topic string, before, after int32)
}

// A Producer is a [kafka.Producer] that chooses partitions with a [Partitioner]. So does the client inside it,
// for a message addressed to [kafka.PartitionAny].
type Producer struct {
	*kafka.Producer
	placesNull bool
	callback   *callback // Nil if a setting of the client's does the work
	counts     *countKeeper
	closeOnce  sync.Once
}

// NewProducer stands in for [kafka.NewProducer]. The producer is idempotent unless the config says otherwise,
// and a "partitioner" setting that conflicts is an error. The options may be nil.
func NewProducer(config *kafka.ConfigMap, partitioner Partitioner, options *ProducerOptions) (*Producer, error) {
	if f, isFunc := partitioner.(Func); config == nil || partitioner == nil || isFunc && f == nil {
		return nil, errors.New("kpart: a producer needs a config and a partitioner")
	}
	settings, err := cmp.Or(options, &ProducerOptions{}).withDefaults()
	if err != nil {
		return nil, err
	}
	scheme, isScheme := partitioner.(kpart.Scheme)
	if !isScheme {
		// No setting of the client's agrees with your own function.
		if scheme, err = kpart.ParseClient("random"); err != nil {
			return nil, err
		}
	}
	flat, texts := flatten(*config)
	router, err := produce.NewRouter(scheme.ID(), produce.Options{
		Settings: texts, Builds: true, Pinned: settings.PinnedCounts,
		RefreshMs: milliseconds(settings.RefreshInterval), TimeoutMs: milliseconds(settings.MetadataTimeout),
	})
	if err != nil {
		return nil, err
	}
	var setup produce.Setup
	if err := router.Call("setup", nil, &setup); err != nil {
		return nil, err
	}
	for name, value := range setup.Settings {
		flat[name] = value
	}

	client, err := kafka.NewProducer(&flat)
	if err != nil {
		return nil, err
	}
	producer := &Producer{Producer: client, placesNull: scheme.Keyed(nil)}
	if !isScheme || !setup.Exact {
		producer.callback = &callback{partitioner: partitioner, pinned: settings.PinnedCounts}
		if err := producer.callback.install(client); err != nil {
			client.Close()
			return nil, err
		}
	}
	producer.counts = &countKeeper{router: router, client: client, lookupConfig: setup.Lookup, onChange: settings.OnCountChange}
	producer.counts.start()
	return producer, nil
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
	pinned := map[string]int32{}
	maps.Copy(pinned, o.PinnedCounts)
	o.PinnedCounts = pinned
	return o, nil
}

// Produce is the client's Produce, except that the partitioner places a keyed message whose partition is
// [kafka.PartitionAny] or 0, which is what Go gives a field that is left unset. Any other partition is the
// caller's choice and stands. To choose partition 0, call [Producer.ProduceTo]. The message is not changed.
func (p *Producer) Produce(message *kafka.Message, deliveries chan kafka.Event) error {
	if !p.needsPartition(message) {
		return p.Producer.Produce(message, deliveries)
	}
	err := p.ProduceTo(kafka.PartitionAny, message, deliveries)
	if err == nil {
		p.counts.watch(*message.TopicPartition.Topic)
	} else if p.callback != nil && hasCode(err, kafka.ErrUnknownPartition) {
		if cause := p.callback.refusal.Swap(nil); cause != nil {
			err = fmt.Errorf("%w: %w", *cause, err)
		}
	}
	return err
}

// ProduceTo sends a message to this partition, whatever its key and its own Partition field.
func (p *Producer) ProduceTo(partition int32, message *kafka.Message, deliveries chan kafka.Event) error {
	if message == nil {
		return p.Producer.Produce(nil, deliveries)
	}
	addressed := *message
	addressed.TopicPartition.Partition = partition
	return p.Producer.Produce(&addressed, deliveries)
}

func (p *Producer) needsPartition(message *kafka.Message) bool {
	if message == nil || message.Key == nil && !p.placesNull {
		return false
	}
	return message.TopicPartition.Partition == kafka.PartitionAny || message.TopicPartition.Partition == 0
}

// PartitionCount gives the count in use for a topic, and waits for it if this is the topic's first use.
func (p *Producer) PartitionCount(topic string) (int32, error) {
	return p.counts.count(topic)
}

// ProduceChannel hides the client's deprecated channel, on which a message with its Partition left unset
// would go to partition 0, so that code that sends on it does not compile. Call Produce.
func (p *Producer) ProduceChannel() {}

// Close waits for any lookup of a count that is under way, then closes the client.
func (p *Producer) Close() {
	p.closeOnce.Do(func() {
		p.counts.close()
		p.Producer.Close()
		if p.callback != nil {
			p.callback.handle.Delete()
		}
	})
}
