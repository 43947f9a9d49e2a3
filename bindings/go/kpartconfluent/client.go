package kpartconfluent

import (
	"errors"
	"maps"
	"sync"
	"time"

	"kpart/kpartconfluent/internal/order"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A client turns the scheduler's requests into calls of one kafka.Consumer, and their results into events.
type client struct {
	*driver
	id       order.Client
	consumer *kafka.Consumer
	// questions counts the metadata and offset requests under way, since the client crashes if it is closed during one.
	questions sync.WaitGroup
	batch     []order.Record[*delivery]
}

func (c *client) run() {
	defer c.disconnect()
	for c.serveUntil("close", c.poll) {
	}
}

// serveUntil performs the requests that are due, and then waits. It gives false at a request of the kind last.
func (c *client) serveUntil(last string, wait func(room int, longest time.Duration)) bool {
	request, err := c.nextRequest(c.id)
	switch {
	case err != nil || (request != nil && request.Kind == last):
		return false
	case request == nil:
		wait(c.scheduler.NextPoll(c.id))
	default:
		if err := c.perform(request); err != nil {
			c.fail(c.id, "client_failed", err)
		}
	}
	return true
}

func (c *client) perform(request *order.Request) error {
	if request.Kind == "connect" {
		return c.connect(request.Settings)
	}
	switch consumer := c.consumer; request.Kind {
	case "subscribe":
		return consumer.SubscribeTopics(request.Topics, c.rebalance)
	case "read":
		return errors.Join(consumer.IncrementalUnassign(native(request.Stop)), consumer.IncrementalAssign(native(request.Start)))
	case "fetch_commits":
		c.answer(request, func() ([]kafka.TopicPartition, error) {
			return consumer.Committed(native(request.Partitions), request.TimeoutMs)
		})
	case "commit":
		c.answer(request, func() ([]kafka.TopicPartition, error) { return consumer.CommitOffsets(native(request.Partitions)) })
	default:
		return c.ask(request)
	}
	return nil
}

func (c *client) connect(settings [][2]string) (err error) {
	c.disconnect()
	config := maps.Clone(c.configs[c.id.Cluster])
	for _, setting := range settings {
		config[setting[0]] = setting[1]
	}
	c.consumer, err = kafka.NewConsumer(&config)
	return err
}

func (c *client) disconnect() {
	c.questions.Wait()
	if c.consumer != nil {
		c.consumer.Close()
	}
}

func (c *client) report(event order.Event) { c.scheduler.Handle(c.id, event) }

func (c *client) answer(request *order.Request, ask func() ([]kafka.TopicPartition, error)) {
	partitions, err := ask()
	if err != nil {
		partitions = nil
	}
	c.report(order.Event{"kind": "answered", "id": request.ID, "partitions": plain(partitions), "error": errorOf(err)})
}

func (c *client) rebalance(consumer *kafka.Consumer, event kafka.Event) error {
	switch event := event.(type) {
	case kafka.AssignedPartitions:
		// Other clients fetch these partitions. Giving an offset saves this client from looking one up.
		for i := range event.Partitions {
			event.Partitions[i].Offset = 0
		}
		assign := consumer.Assign
		if consumer.GetRebalanceProtocol() == "COOPERATIVE" {
			assign = consumer.IncrementalAssign
		}
		c.report(order.Event{"kind": "assigned", "partitions": plain(event.Partitions)})
		return errors.Join(assign(event.Partitions), consumer.Pause(event.Partitions))
	case kafka.RevokedPartitions:
		if consumer.AssignmentLost() {
			c.report(order.Event{"kind": "lost", "partitions": plain(event.Partitions)})
			break
		}
		c.report(order.Event{"kind": "revoked", "partitions": plain(event.Partitions)})
		for c.serveUntil("let_go", func(_ int, longest time.Duration) { time.Sleep(longest) }) {
		}
	}
	return nil
}

func native(partitions []order.PartitionOffset) (converted []kafka.TopicPartition) {
	for _, p := range partitions {
		converted = append(converted, kafka.TopicPartition{
			Topic: &p.Topic, Partition: p.Partition, Offset: kafka.Offset(p.Offset), LeaderEpoch: &p.LeaderEpoch,
		})
		if p.Metadata != "" {
			converted[len(converted)-1].Metadata = &p.Metadata
		}
	}
	return converted
}

func plain(partitions []kafka.TopicPartition) []order.PartitionOffset {
	converted := make([]order.PartitionOffset, len(partitions))
	for i, p := range partitions {
		converted[i] = order.PartitionOffset{Topic: *p.Topic, Partition: p.Partition, Offset: int64(p.Offset), Error: errorOf(p.Error)}
		if p.Metadata != nil {
			converted[i].Metadata = *p.Metadata
		}
	}
	return converted
}

func errorOf(err error) *order.ClientError {
	var known kafka.Error
	switch {
	case err == nil:
		return nil
	case !errors.As(err, &known):
		return &order.ClientError{Code: int(kafka.ErrUnknown), Text: err.Error()}
	case known.Code() == kafka.ErrNoError:
		return nil
	case known.IsFatal():
		return &order.ClientError{Code: int(kafka.ErrFatal), Text: known.Code().String() + ": " + known.String()}
	default:
		return &order.ClientError{Code: int(known.Code()), Text: known.String()}
	}
}
