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
	ctx       context.Context
	message   *kafka.Message
	cluster   int
	lastError error // The handler's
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
			d.start(d.complete(current, errGoexit, nil))
		}
	}()
	for {
		exiting = true
		err := d.handle(current)
		exiting = false
		next := d.complete(current, err, buffer[:0])
		if len(next) == 0 {
			return
		}
		current = next[0]
		d.start(next[1:])
	}
}

func (d *driver) handle(job job) (err error) {
	defer recoverAs(&err)
	payload := job.Payload
	record := Record{payload.message, payload.cluster, job.Attempt, job.Late}
	switch job.Kind {
	case order.DeadLetterJob:
		return d.options.DeadLetter(payload.ctx, record, payload.lastError)
	case order.DivertJob:
		return d.options.DivertLate(payload.ctx, record)
	default:
		return d.handler(payload.ctx, record)
	}
}

func (d *driver) complete(job job, err error, next []job) []job {
	outcome := order.Done
	if err != nil {
		outcome = d.failed(job, err)
	}
	next = d.scheduler.Complete(job, outcome, next)
	d.wakeUp()
	return next
}

func (d *driver) failed(job job, err error) order.Outcome {
	payload, handling := job.Payload, job.Kind != order.DeadLetterJob
	who := "the dead-letter function"
	if handling {
		who, payload.lastError = "the handler", err
	}
	d.notify(noticeAbout(payload, "handler_failed", fmt.Sprintf("%s failed on attempt %d", who, job.Attempt), err))

	var delay RetryAfter
	switch {
	case handling && d.options.DeadLetter != nil && errors.Is(err, ErrDeadLetter):
		return order.DeadLetter
	case errors.As(err, &delay):
		return order.RetryAfter(time.Duration(delay))
	default:
		return order.Failed
	}
}

// lookUpNext asks the user's sink for a key's next sequence number.
func (d *driver) lookUpNext(action order.Action) {
	select {
	case d.lookUpSlots <- struct{}{}:
	case <-d.running.Done():
		return
	}
	next, err := int64(order.Unknown), errGoexit
	defer func() {
		<-d.lookUpSlots
		if err != nil {
			d.fail(fmt.Errorf("kpart: no next sequence number for key %q: %w", action.Key, err))
			return
		}
		d.scheduler.Expect(action.ID, max(next, order.Unknown))
		d.start(d.scheduler.Take(nil))
		d.wakeUp()
	}()
	defer recoverAs(&err)
	next, err = d.lookUp(d.running, action.Source.Topic, action.Key)
}

// recoverAs, deferred, turns a panic into an error with its stack.
func recoverAs(err *error) {
	if value := recover(); value != nil {
		*err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
	}
}
