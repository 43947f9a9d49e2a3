package kpartconfluent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"kpart/internal/order"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A Handler processes one record. An error or a panic makes it be tried again, which holds up only its key.
//
// The context outlives that of [OrderedConsumer.Run], so that stopping lets the handler finish. It is
// cancelled once this consumer no longer has the record's partition.
type Handler func(ctx context.Context, record Record) error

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
	handler   Handler
	options   ConsumerOptions
	configs   []kafka.ConfigMap
	orderOf   func(*kafka.Message) (int64, error)
	lookUp    func(context.Context, string, []byte) (int64, error)
	scheduler *order.Scheduler[*delivery]
	ran       atomic.Bool
}

// NewOrderedConsumer refuses settings that would break the order, such as auto-commit, and connects to
// nothing yet. The options may be nil.
func NewOrderedConsumer(config *kafka.ConfigMap, topics []string, handler Handler, options *ConsumerOptions) (*OrderedConsumer, error) {
	c := &OrderedConsumer{handler: handler, options: *cmp.Or(options, &ConsumerOptions{})}
	clusters := append([]*kafka.ConfigMap{config}, c.options.OtherClusters...)
	if slices.Contains(clusters, nil) || len(topics) == 0 || handler == nil {
		return nil, errors.New("kpart: a consumer needs a config for each cluster, a topic and a handler")
	}
	values, numbers, err := c.options.forScheduler()
	if err != nil {
		return nil, err
	}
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
