package kpartconfluent

import (
	"fmt"
	"time"

	"kpart/internal/order"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// One poll ends at the first of these. They bound how far it can overshoot the buffer.
const (
	pollEvents = 256
	pollBytes  = 1 << 20
)

// read takes up to limit events from a client, waiting for the first alone, and reports whether any came.
func (d *driver) read(r *reader, limit int, wait time.Duration) bool {
	began, bytes := time.Now(), 0
	defer d.push(r)
	for count := range limit {
		d.rebalanced = false
		event := r.Poll(int(wait.Milliseconds()))
		wait = 0
		if d.rebalanced {
			return true // Poll gave nil for the rebalance, which says nothing of what waits behind it.
		}
		switch event := event.(type) {
		case nil:
			d.push(r)
			if r.role != order.Rereader {
				d.scheduler.Drained(r.cluster, began)
			}
			return count > 0
		case *kafka.Message:
			if bytes += d.collect(r, event); bytes >= pollBytes {
				return true
			}
		default:
			d.push(r)
			d.onEvent(r, event)
		}
	}
	return true
}

// collect adds a message to the batch, and gives its size.
func (d *driver) collect(r *reader, message *kafka.Message) int {
	if err := message.TopicPartition.Error; err != nil {
		d.notify(clientNotice(r.cluster, "a fetch failed", err))
		return 0
	}
	source := sourceOf(r.cluster, message.TopicPartition)
	owner, owned := d.owned[homeOf(source)]
	if !owned {
		return 0
	}
	payload := &delivery{ctx: owner.ctx, message: message, cluster: r.cluster}
	number, err := d.orderOf(message)
	if err != nil {
		number = order.Unknown
		d.notify(noticeAbout(payload, "order_unreadable", "the Order's Func failed, so the record counts as late", err))
	}
	size := len(message.Key) + len(message.Value)
	for _, header := range message.Headers {
		size += len(header.Key) + len(header.Value)
	}
	d.batch = append(d.batch, order.Record[*delivery]{
		Source: source, Key: message.Key, Size: size, Offset: int64(message.TopicPartition.Offset),
		Timestamp: timestampOf(message), Order: max(number, order.Unknown), Epoch: r.epoch, Payload: payload,
	})
	return size
}

func (d *driver) push(r *reader) {
	// After a failure the client may not be where the scheduler believes.
	if len(d.batch) > 0 && d.firstFailure() == nil {
		d.scheduler.Push(r.role, d.batch)
	}
	clear(d.batch)
	d.batch = d.batch[:0]
}

func (d *driver) onEvent(r *reader, event kafka.Event) {
	switch event := event.(type) {
	case kafka.PartitionEOF:
		if d.firstFailure() == nil {
			d.scheduler.AtEnd(r.role, sourceOf(r.cluster, kafka.TopicPartition(event)), int64(event.Offset), r.epoch)
		}
	case kafka.Error:
		d.onError(r, event)
	default:
		if d.options.OnEvent != nil {
			d.options.OnEvent(r.Consumer, event)
		}
	}
}

func (d *driver) onError(r *reader, err kafka.Error) {
	outOfRange := err.Code() == kafka.ErrAutoOffsetReset || err.Code() == kafka.ErrOffsetOutOfRange
	switch {
	case outOfRange && r.role == order.Rereader:
		// The error names no partition. Their bounds tell the scheduler which one lost records.
		for source := range r.assigned {
			d.readers[0].queries.add(order.Action{Source: source})
		}
	case outOfRange || err.IsFatal():
		d.fail(fmt.Errorf("kpart: cluster %d cannot be read: %w", r.cluster, err))
	case err.Code() == kafka.ErrAllBrokersDown && r.role != order.Rereader:
		d.scheduler.ClusterDown(r.cluster)
	default:
		d.notify(clientNotice(r.cluster, "the client reported an error", err))
	}
}
