package kpartconfluent

import (
	"context"
	"hash/maphash"
	"time"

	"kpart/kpartconfluent/internal/order"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

var digestSeed = maphash.MakeSeed()

// poll waits for the client's first event, and takes up to room events. It pushes the records to the
// scheduler one partition at a time.
func (c *client) poll(room int, longest time.Duration) {
	if room == 0 || c.consumer == nil {
		time.Sleep(longest)
		return
	}
	var from partitionName
	var ctx context.Context
	for wait := longest.Milliseconds(); room > 0; room, wait = room-1, 0 {
		event := c.consumer.Poll(int(wait))
		message, isRecord := event.(*kafka.Message)
		if !isRecord || message.TopicPartition.Error != nil {
			// An error is reported before the records after it are pushed, or a commit could pass over it.
			c.push(from)
			c.pass(event)
			if event == nil {
				return
			}
			continue
		}
		if name := (partitionName{*message.TopicPartition.Topic, message.TopicPartition.Partition}); name != from {
			c.push(from)
			from, ctx = name, c.contextFor(name)
		}
		c.batch = append(c.batch, c.recordOf(ctx, message))
	}
	c.push(from)
}

func (c *client) push(from partitionName) {
	if len(c.batch) > 0 {
		c.scheduler.Push(c.id, from.topic, from.partition, c.batch)
		clear(c.batch)
		c.batch = c.batch[:0]
	}
}

func (c *client) pass(event kafka.Event) {
	switch event := event.(type) {
	case nil:
	case kafka.PartitionEOF:
		c.report(order.Event{"kind": "reached", "topic": event.Topic, "partition": event.Partition, "offset": int64(event.Offset), "at_end": true})
	case kafka.Error:
		c.report(order.Event{"kind": "error", "error": errorOf(event)})
	case *kafka.Message:
		c.report(order.Event{"kind": "error", "error": errorOf(event.TopicPartition.Error)})
	default:
		if c.options.OnEvent != nil {
			c.guard(func() { c.options.OnEvent(c.consumer, event) })
		}
	}
}

func (c *client) recordOf(ctx context.Context, message *kafka.Message) order.Record[*delivery] {
	record := order.Record[*delivery]{
		Key: message.Key, Size: len(message.Key) + len(message.Value), IsTombstone: message.Value == nil,
		Offset: int64(message.TopicPartition.Offset), Timestamp: timestampOf(message), LeaderEpoch: order.Unknown,
		Payload: &delivery{ctx: ctx, message: message, cluster: c.id.Cluster},
	}
	for _, header := range message.Headers {
		record.Size += len(header.Key) + len(header.Value)
	}
	if epoch := message.TopicPartition.LeaderEpoch; epoch != nil {
		record.LeaderEpoch = *epoch
	}
	var err error
	if c.options.KeyFunc != nil || c.options.KeyHeader != "" {
		if record.OrderingKey, err = c.options.keyOf(message); err != nil {
			c.fail(c.id, "callback_failed", err)
		}
	}
	if c.options.Order == nil {
		return record
	}
	record.Digest = maphash.Bytes(digestSeed, message.Value)
	if record.Order, err = c.orderOf(message); err != nil {
		record.Order = order.Unknown
		place := plain([]kafka.TopicPartition{message.TopicPartition})[0]
		c.report(order.Event{"kind": "order_unreadable", "record": place, "cause": err.Error()})
	}
	return record
}
