package kpartconfluent

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"kpart/kpartconfluent/internal/order"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A driver is one run: a goroutine for each of the scheduler's clients, and one for each running job.
type driver struct {
	*OrderedConsumer
	// running has the values of Run's context, and is cancelled when Run returns.
	running context.Context
	// cause is the first error behind a failure that was reported.
	cause atomic.Pointer[error]
	// contexts has a *partitionContext for each partitionName that records were read from.
	contexts sync.Map
	// timers has the context.CancelCauseFunc of each running job that can time out, by its id.
	timers sync.Map
}

type partitionName struct {
	topic     string
	partition int32
}

// A partitionContext is the context of a partition's handlers. It ends when the consumer gives the partition up.
type partitionContext struct {
	context.Context
	end context.CancelFunc
}

func (c *OrderedConsumer) run(ctx context.Context) error {
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	d := &driver{OrderedConsumer: c, running: running}
	stop := func() { d.scheduler.Handle(order.Client{}, order.Event{"kind": "stop"}) }
	if ctx.Err() != nil {
		stop()
	}
	defer context.AfterFunc(ctx, stop)()

	clients := d.scheduler.Clients()
	closed := make(chan struct{}, len(clients))
	for _, id := range clients {
		go func() {
			(&client{driver: d, id: id}).run()
			closed <- struct{}{}
		}()
	}
	stopped, err := d.serveApp()
	if err != nil {
		return err
	}
	closing, stopWaiting := context.WithTimeout(running, time.Duration(stopped.CloseMs)*time.Millisecond)
	defer stopWaiting()
	for range clients {
		select {
		case <-closed:
		case <-closing.Done():
		}
	}
	if stopped.Error == nil {
		return nil
	}
	failure := Notice{Code: stopped.Error.Code, Text: stopped.Error.Text, Partition: order.Unknown, Offset: order.Unknown}
	if cause := d.cause.Load(); cause != nil {
		failure.Err = *cause
	}
	return failure
}

func (d *driver) serveApp() (*order.Request, error) {
	for {
		request, err := d.nextRequest(order.Client{})
		switch {
		case err != nil || (request != nil && request.Kind == "stopped"):
			return request, err
		case request != nil && request.Kind == "call_hook":
			d.guard(func() { d.callHook(request) })
			d.scheduler.Handle(order.Client{}, order.Event{"kind": "answered", "id": request.ID})
		case request != nil:
			d.guard(func() { d.notify(request.Notice) })
		default:
			_, wait := d.scheduler.NextPoll(order.Client{})
			time.Sleep(wait)
		}
	}
}

// nextRequest performs cancellations and time-outs itself, and returns any other request. When none is left,
// it starts the jobs that are ready.
func (d *driver) nextRequest(id order.Client) (*order.Request, error) {
	for {
		request, err := d.scheduler.NextRequest(id)
		switch {
		case request == nil:
			d.start(d.scheduler.Take())
			return nil, err
		case request.Kind == "cancel":
			if ended, ok := d.contexts.LoadAndDelete(partitionName{request.Topic, request.Partition}); ok {
				ended.(*partitionContext).end()
			}
		case request.Kind == "time_out":
			if cancel, ok := d.timers.Load(request.Job); ok {
				cancel.(context.CancelCauseFunc)(errTimedOut)
			}
		default:
			return request, err
		}
	}
}

func (d *driver) callHook(request *order.Request) {
	var partitions []kafka.TopicPartition
	for _, each := range request.Partitions {
		partitions = append(partitions, kafka.TopicPartition{Topic: &each.Topic, Partition: each.Partition, Offset: kafka.OffsetInvalid})
	}
	var err error
	if request.Hook == "assigned" && d.options.OnAssign != nil {
		err = d.options.OnAssign(d.running, partitions)
	} else if request.Hook != "assigned" && d.options.OnRevoke != nil {
		err = d.options.OnRevoke(d.running, partitions, request.Hook == "lost")
	}
	if err != nil {
		d.fail(order.Client{}, "callback_failed", err)
	}
}

func (d *driver) contextFor(name partitionName) context.Context {
	found, ok := d.contexts.Load(name)
	if !ok {
		ctx, end := context.WithCancel(d.running)
		if found, ok = d.contexts.LoadOrStore(name, &partitionContext{ctx, end}); ok {
			end()
		}
	}
	return found.(*partitionContext).Context
}

// fail stops the consumer. kind is the event that says whose fault it is.
func (d *driver) fail(id order.Client, kind string, err error) {
	d.cause.CompareAndSwap(nil, &err)
	d.scheduler.Handle(id, order.Event{"kind": kind, "cause": err.Error()})
}

// guard calls a function of the user's, whose panic stops the consumer gracefully.
func (d *driver) guard(function func()) {
	defer func() {
		if value := recover(); value != nil {
			d.fail(order.Client{}, "callback_failed", fmt.Errorf("panic: %v", value))
		}
	}()
	function()
}
