package kpartconfluent

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"kpart/kpartconfluent/internal/produce"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

var errProducerClosed = kafka.NewError(kafka.ErrState, "kpart: the producer is closed", false)

// A countKeeper keeps partition counts up to date. On a goroutine, it does what the core's router asks for.
type countKeeper struct {
	router       *produce.Router
	client       *kafka.Producer
	lookupConfig map[string]string
	onChange     func(topic string, before, after int32)

	tickets  atomic.Uint64
	requests sync.Map // Ticket to chan produce.Step
	woken    chan struct{}
	running  context.Context
	stop     context.CancelFunc
	stopped  chan struct{}

	// Only the goroutine uses these.
	lookup    *kafka.AdminClient
	announced chan struct{} // Closed once onChange has heard of every change so far
}

func (k *countKeeper) start() {
	k.running, k.stop = context.WithCancel(context.Background())
	k.woken, k.stopped, k.announced = make(chan struct{}, 1), make(chan struct{}), make(chan struct{})
	close(k.announced)
	go k.run()
}

// close returns once nothing uses the client, which crashes if it is destroyed during a request.
func (k *countKeeper) close() {
	k.stop()
	<-k.stopped
}

func (k *countKeeper) watch(topic string) {
	if k.router.Watch(topic) {
		k.wake()
	}
}

func (k *countKeeper) wake() {
	select {
	case k.woken <- struct{}{}:
	default:
	}
}

func (k *countKeeper) count(topic string) (int32, error) {
	var count int32
	if err := k.router.Call("count", produce.Fields{"topic": topic}, &count); count > 0 || err != nil {
		return count, err
	}
	ticket, answer := k.tickets.Add(1), make(chan produce.Step, 1)
	k.requests.Store(ticket, answer)
	defer k.requests.Delete(ticket)
	if err := k.router.Call("request", produce.Fields{"topic": topic, "ticket": ticket}, nil); err != nil {
		return 0, err
	}
	k.wake()
	select {
	case <-k.stopped:
		return 0, errProducerClosed
	case step := <-answer:
		if step.Kind == "no_count" {
			return 0, kafka.NewError(kafka.ErrorCode(step.Code), "kpart: "+step.Text, false)
		}
		return step.Count, nil
	}
}

func (k *countKeeper) run() {
	defer close(k.stopped)
	for k.running.Err() == nil {
		if err := k.takeStep(); err != nil {
			slog.Error("kpart: partition counts are no longer refreshed", "error", err)
			break
		}
	}
	if k.lookup != nil {
		k.lookup.Close()
	}
}

func (k *countKeeper) takeStep() error {
	var step produce.Step
	if err := k.router.Call("next", nil, &step); err != nil {
		return err
	}
	switch step.Kind {
	case "wait":
		select {
		case <-k.running.Done():
		case <-k.woken:
		case <-time.After(time.Duration(step.Ms) * time.Millisecond):
		}
	case "ask":
		return k.router.Call("answer", k.ask(step), nil)
	case "count", "no_count":
		if answer, waits := k.requests.Load(step.Ticket); waits {
			answer.(chan produce.Step) <- step
		}
	case "refresh_failed":
		slog.Warn("kpart: " + step.Text)
	case "resized":
		slog.Warn("kpart: " + step.Text)
		k.announce(step)
	}
	return nil
}

// announce calls the user's function on another goroutine, where it may wait for a count.
func (k *countKeeper) announce(step produce.Step) {
	if k.onChange == nil {
		return
	}
	earlier, done := k.announced, make(chan struct{})
	k.announced = done
	go func() {
		defer close(done)
		defer func() {
			if cause := recover(); cause != nil {
				slog.Error("kpart: OnCountChange failed", "panic", cause)
			}
		}()
		<-earlier
		k.onChange(step.Topic, step.Before, step.After)
	}()
}

func (k *countKeeper) ask(step produce.Step) produce.Fields {
	ask := k.askProducer
	if step.Lookup {
		ask = k.askLookupClient
	}
	answer, err := ask(step.Topic, step.TimeoutMs)
	if err == nil {
		return answer
	}
	cause := kafka.NewError(kafka.ErrFail, err.Error(), false)
	errors.As(err, &cause)
	return produce.Fields{"code": int(cause.Code()), "text": cause.Error()}
}

func (k *countKeeper) askProducer(topic string, timeoutMs int) (produce.Fields, error) {
	metadata, err := k.client.GetMetadata(&topic, false, timeoutMs)
	if err != nil {
		return nil, err
	}
	found := metadata.Topics[topic]
	return produce.Fields{"partitions": len(found.Partitions)}, topicError(found.Error)
}

func (k *countKeeper) askLookupClient(topic string, timeoutMs int) (_ produce.Fields, err error) {
	if k.lookup == nil {
		config := kafka.ConfigMap{}
		for name, value := range k.lookupConfig {
			config[name] = value
		}
		if k.lookup, err = kafka.NewAdminClient(&config); err != nil {
			return nil, err
		}
	}
	timeout := kafka.SetAdminRequestTimeout(time.Duration(timeoutMs) * time.Millisecond)
	described, err := k.lookup.DescribeTopics(k.running, kafka.NewTopicCollectionOfTopicNames([]string{topic}), timeout)
	if err != nil || len(described.TopicDescriptions) == 0 {
		return nil, err
	}
	found := described.TopicDescriptions[0]
	return produce.Fields{"partitions": len(found.Partitions), "id": found.TopicID.String()}, topicError(found.Error)
}

func topicError(err kafka.Error) error {
	if err.Code() == kafka.ErrNoError {
		return nil
	}
	return err
}

func hasCode(err error, code kafka.ErrorCode) bool {
	var cause kafka.Error
	return errors.As(err, &cause) && cause.Code() == code
}

// milliseconds makes a timeout for the client, to which a negative one means for ever.
func milliseconds(timeout time.Duration) int {
	return int(min(max(timeout.Milliseconds(), 1), math.MaxInt32))
}
