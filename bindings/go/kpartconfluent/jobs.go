package kpartconfluent

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"kpart/internal/order"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// ErrDeadLetter, returned or wrapped by a handler, sends the record to DeadLetter at once. Without such
// a function it is an error like any other.
var ErrDeadLetter = errors.New("kpart: dead letter")

// RetryAfter is an error that a handler returns or wraps to choose the wait before the next attempt.
type RetryAfter time.Duration

func (r RetryAfter) Error() string { return "kpart: retry after " + time.Duration(r).String() }

var errGoexit = errors.New("the goroutine exited")

// A delivery is a record's payload.
type delivery struct {
	ctx          context.Context
	message      *kafka.Message
	cluster      int
	handlerError error // The last, for the dead-letter function
}

type job = order.Job[*delivery]

func (d *driver) start(jobs []job) {
	for _, job := range jobs {
		go d.work(job)
	}
}

// work runs a job, and goes on to another for as long as one is ready. The scheduler limits how many run.
func (d *driver) work(current job) {
	var buffer [4]job
	exiting := true
	defer func() {
		if exiting { // runtime.Goexit cannot be recovered, but must not leave its key taken.
			d.start(d.scheduler.Complete(current, d.failed(current, errGoexit), nil))
		}
	}()
	for {
		exiting = true
		outcome, err := d.handle(current)
		exiting = false
		if err != nil {
			outcome = d.failed(current, err)
		}
		next := d.scheduler.Complete(current, outcome, buffer[:0])
		if len(next) == 0 {
			return
		}
		current = next[0]
		d.start(next[1:])
	}
}

func (d *driver) handle(job job) (outcome order.Outcome, err error) {
	defer recoverAs(&err)
	payload := job.Payload
	record := Record{payload.message, payload.cluster, job.Attempt, job.Late}
	switch job.Kind {
	case order.LookupJob:
		next, err := d.lookUp(payload.ctx, *record.TopicPartition.Topic, record.Key)
		return order.Outcome{Kind: order.Next, Number: next}, err
	case order.DeadLetterJob:
		err = d.options.DeadLetter(payload.ctx, record, payload.handlerError)
	case order.DivertJob:
		err = d.options.DivertLate(payload.ctx, record)
	default:
		err = d.handler(payload.ctx, record)
	}
	return order.Outcome{Kind: order.Done}, err
}

func (d *driver) failed(job job, err error) order.Outcome {
	handling := job.Kind != order.DeadLetterJob
	var delay RetryAfter
	switch {
	case job.Kind == order.LookupJob:
		d.cause.CompareAndSwap(nil, &err)
		return order.Outcome{Kind: order.Failed, Err: err}
	case handling:
		job.Payload.handlerError = err
	}
	switch {
	case handling && d.options.DeadLetter != nil && errors.Is(err, ErrDeadLetter):
		return order.Outcome{Kind: order.DeadLetter}
	case errors.As(err, &delay):
		return order.Outcome{Kind: order.RetryAfter, Number: time.Duration(delay).Milliseconds()}
	default:
		return order.Outcome{Kind: order.Failed, Err: err}
	}
}

// recoverAs, deferred, turns a panic into an error with its stack.
func recoverAs(err *error) {
	if value := recover(); value != nil {
		*err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
	}
}
