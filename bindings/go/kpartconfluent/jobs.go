package kpartconfluent

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"kpart/kpartconfluent/internal/order"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// ErrDeadLetter, returned or wrapped by a handler, sends the record to DeadLetter at once. Without such
// a function it is an error like any other.
var ErrDeadLetter = errors.New("kpart: dead letter")

// RetryAfter is an error that a handler returns or wraps to choose the wait before the next attempt.
// It never counts as a failure.
type RetryAfter time.Duration

func (r RetryAfter) Error() string { return "kpart: retry after " + time.Duration(r).String() }

// Later is what a handler returns to free its worker, as when it has produced a message and the broker has
// yet to answer. The function waits, and its result is the handler's.
type Later func() error

func (Later) Error() string { return "kpart: the record is finished later" }

var (
	errGoexit   = errors.New("the goroutine exited")
	errTimedOut = fmt.Errorf("the call took longer than HandlerTimeout: %w", context.DeadlineExceeded)
)

// A delivery is what the driver keeps for a record while the scheduler holds it.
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
	ctx, record := job.Payload.ctx, recordIn(job.JobRecord)
	if job.Kind == order.LookupJob {
		key, err := d.options.keyOf(record.Message)
		if err == nil {
			outcome.Number, err = d.lookUp(ctx, *record.TopicPartition.Topic, key)
		}
		return order.Outcome{Kind: order.Next, Number: outcome.Number}, err
	}
	if job.Batch != nil || d.options.HandlerTimeout != 0 {
		var end func()
		ctx, end = d.contextOf(job)
		defer end()
	}
	switch {
	case job.Kind == order.DeadLetterJob:
		err = d.options.DeadLetter(ctx, record, job.Payload.handlerError)
	case job.Kind == order.DivertJob:
		err = d.options.DivertLate(ctx, record)
	case d.handler != nil:
		err = d.handler(ctx, record)
	default:
		err = d.batchHandler(ctx, recordsIn(job))
	}
	for err != nil {
		later, isLater := err.(Later)
		if !isLater {
			break
		}
		d.start(d.scheduler.Detach(job))
		err = later()
	}
	if errors.Is(err, context.Canceled) && context.Cause(ctx) == errTimedOut {
		err = fmt.Errorf("%w: %w", errTimedOut, err)
	}
	return order.Outcome{Kind: order.Done}, err
}

func recordIn(record order.JobRecord[*delivery]) Record {
	return Record{record.Payload.message, record.Payload.cluster, record.Attempt, record.Late}
}

func recordsIn(job job) []Record {
	if job.Batch == nil {
		return []Record{recordIn(job.JobRecord)}
	}
	records := make([]Record, len(job.Batch))
	for i, each := range job.Batch {
		records[i] = recordIn(each)
	}
	return records
}

// contextOf gives a context that ends with a timeout, with any of the job's partitions, or with end.
func (d *driver) contextOf(job job) (ctx context.Context, end func()) {
	ctx, cancel := context.WithCancelCause(job.Payload.ctx)
	d.timers.Store(job.ID, cancel)
	stops := map[context.Context]func() bool{}
	for _, each := range job.Batch {
		if other := each.Payload.ctx; other != job.Payload.ctx && stops[other] == nil {
			stops[other] = context.AfterFunc(other, func() { cancel(nil) })
		}
	}
	return ctx, func() {
		d.timers.Delete(job.ID)
		for _, stop := range stops {
			stop()
		}
		cancel(nil)
	}
}

func (d *driver) failed(job job, err error) order.Outcome {
	switch job.Kind {
	case order.LookupJob:
		d.cause.CompareAndSwap(nil, &err)
		return order.Outcome{Kind: order.Failed, Err: err}
	case order.HandleJob, order.DivertJob:
		job.Payload.handlerError = err
	}
	var delay RetryAfter
	switch {
	case d.options.DeadLetter != nil && job.Kind != order.DeadLetterJob && errors.Is(err, ErrDeadLetter):
		return order.Outcome{Kind: order.DeadLetter, Err: err}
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
