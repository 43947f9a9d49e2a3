package kpartconfluent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"

	"kpart/kpartconfluent/internal/order"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A Handler processes one record. An error or a panic makes it be tried again, which holds up only its key.
//
// The context outlives that of [OrderedConsumer.Run], so that stopping lets the handler finish. It is
// cancelled once this consumer no longer has the record's partition, or after HandlerTimeout.
type Handler func(ctx context.Context, record Record) error

// A BatchHandler processes records of many keys, each key's in order. After an error they are split, to find
// the one at fault. Its context is cancelled once any of their partitions is gone.
type BatchHandler func(ctx context.Context, records []Record) error

// A Record is the client's message, on one attempt at handling it.
type Record struct {
	*kafka.Message
	// Cluster is 0 for the home cluster, and counts OtherClusters from 1.
	Cluster int
	// Attempt counts from 1.
	Attempt int
	// Late means that resequencing could not put the record in its place.
	Late bool
}

// An OrderedConsumer handles records in parallel, and those of one key one at a time and in order.
// Delivery is at least once.
type OrderedConsumer struct {
	handler      Handler
	batchHandler BatchHandler
	options      ConsumerOptions
	configs      []kafka.ConfigMap
	orderOf      func(*kafka.Message) (int64, error)
	lookUp       func(context.Context, string, []byte) (int64, error)
	scheduler    *order.Scheduler[*delivery]
	ran          atomic.Bool
}

// NewOrderedConsumer refuses settings that would break the order, such as auto-commit, and connects to
// nothing yet. The options may be nil.
func NewOrderedConsumer(config *kafka.ConfigMap, topics []string, handler Handler, options *ConsumerOptions) (*OrderedConsumer, error) {
	return (&OrderedConsumer{handler: handler}).setUp(config, topics, 1, options)
}

// NewBatchConsumer is [NewOrderedConsumer] for a handler that takes up to size records at once.
func NewBatchConsumer(config *kafka.ConfigMap, topics []string, size int, handler BatchHandler, options *ConsumerOptions) (*OrderedConsumer, error) {
	return (&OrderedConsumer{batchHandler: handler}).setUp(config, topics, size, options)
}

func (c *OrderedConsumer) setUp(config *kafka.ConfigMap, topics []string, batch int, options *ConsumerOptions) (*OrderedConsumer, error) {
	c.options = *cmp.Or(options, &ConsumerOptions{})
	clusters := append([]*kafka.ConfigMap{config}, c.options.OtherClusters...)
	if slices.Contains(clusters, nil) || len(topics) == 0 || (c.handler == nil && c.batchHandler == nil) {
		return nil, errors.New("kpart: a consumer needs a config for each cluster, a topic and a handler")
	}
	values, numbers, err := c.options.forScheduler()
	if err != nil {
		return nil, err
	}
	values["batch"] = strconv.Itoa(batch)
	parsed, err := order.NewOptions(values)
	if err != nil {
		return nil, err
	}
	var settings []map[string]string
	for _, given := range clusters {
		config, texts := flatten(*given)
		c.configs, settings = append(c.configs, config), append(settings, texts)
	}
	if c.scheduler, err = order.NewScheduler[*delivery](parsed, topics, settings); err != nil {
		return nil, err
	}
	c.orderOf, c.lookUp = numbers.reader(parsed), numbers.next
	return c, nil
}

// Run consumes until ctx is cancelled. It then lets running handlers finish, commits, leaves the group
// and returns nil. It returns a [Notice] as its error if it cannot go on, if a handler outlasted DrainTimeout,
// or if the last commit failed. A consumer runs once.
func (c *OrderedConsumer) Run(ctx context.Context) error {
	if c.ran.Swap(true) {
		return errors.New("kpart: a consumer runs once: make another")
	}
	return c.run(ctx)
}

// Pause starts no more handlers of any partition until Resume. The consumer stays in its group.
func (c *OrderedConsumer) Pause() { c.scheduler.Handle(order.Client{}, order.Event{"kind": "pause"}) }

// Resume takes back every pause.
func (c *OrderedConsumer) Resume() { c.scheduler.Handle(order.Client{}, order.Event{"kind": "resume"}) }

// PausePartitions is Pause for some partitions.
func (c *OrderedConsumer) PausePartitions(partitions []kafka.TopicPartition) {
	c.control("pause", partitions)
}

// ResumePartitions is Resume for some partitions.
func (c *OrderedConsumer) ResumePartitions(partitions []kafka.TopicPartition) {
	c.control("resume", partitions)
}

func (c *OrderedConsumer) control(kind string, partitions []kafka.TopicPartition) {
	if len(partitions) > 0 {
		c.scheduler.Handle(order.Client{}, order.Event{"kind": kind, "partitions": plain(partitions)})
	}
}
