package kpartconfluent

import (
	"context"
	"fmt"
	"sync"
	"time"

	"kpart/internal/order"
)

const (
	// Nothing interrupts a poll. It is kept this short while finished work may call for a resume,
	busyPoll = 10 * time.Millisecond
	// and this short while another client may have records.
	sharedPoll = 2 * time.Millisecond
	// Leaving the group can take a session timeout when its broker is down. Run waits this long for it.
	closeTimeout = 10 * time.Second
	// A restart asks for every key at once, which the user's sink should be spared.
	lookUpsAtOnce = 16
)

// A driver is one run of a consumer. Its loop alone polls and steers the clients, so no record is ever
// read between a seek and its new epoch. Handlers, commits and queries have goroutines of their own.
type driver struct {
	*OrderedConsumer
	stopping    context.Context // Done once the user or a failure asks for a stop
	beginStop   context.CancelFunc
	running     context.Context // Done once Run returns
	end         context.CancelFunc
	wake        chan struct{}
	lookUpSlots chan struct{}

	failureLock sync.Mutex
	failure     error

	// The loop's own
	readers    []*reader // One for each cluster, then the re-reader
	owned      map[order.Source]ownership
	batch      []order.Record[*delivery]
	rebalanced bool
	stopped    bool
}

func newDriver(ctx context.Context, consumer *OrderedConsumer) *driver {
	d := &driver{
		OrderedConsumer: consumer,
		wake:            make(chan struct{}, 1),
		lookUpSlots:     make(chan struct{}, lookUpsAtOnce),
		owned:           map[order.Source]ownership{},
	}
	d.stopping, d.beginStop = context.WithCancel(ctx)
	d.running, d.end = context.WithCancel(context.WithoutCancel(ctx))
	return d
}

func (d *driver) run() error {
	defer d.close()
	if err := d.connect(); err != nil {
		return err
	}
	for turn, busy := 0, false; !d.stopped; turn++ {
		busy = d.readEach(turn, busy)
		d.serve()
	}
	return d.firstFailure()
}

func (d *driver) connect() error {
	for cluster, config := range d.configs.clusters {
		if err := d.addReader(roleIn(cluster), cluster, config); err != nil {
			return err
		}
	}
	return d.readers[0].SubscribeTopics(d.topics, d.rebalance)
}

// readEach polls each client once, beginning with another at each turn so that none takes all the room.
// It waits only if the last turn brought nothing, and reports whether this one did.
func (d *driver) readEach(turn int, wasBusy bool) (busy bool) {
	var wait time.Duration
	if !wasBusy {
		wait = d.longestPoll()
	}
	polled := false
	for i := range d.readers {
		r := d.readers[(turn+i)%len(d.readers)]
		if room := d.scheduler.Room(r.role, r.cluster); room > 0 && !d.stopped {
			busy = d.read(r, int(min(room, pollEvents)), wait) || busy
			polled, wait = true, 0
		}
	}
	if !polled {
		d.sleep()
	}
	return busy
}

func (d *driver) longestPoll() time.Duration {
	wait := d.scheduler.UntilDeadline()
	for _, other := range d.readers[1:] {
		if len(other.assigned) > 0 {
			return min(wait, sharedPoll)
		}
	}
	if !d.scheduler.Empty() {
		return min(wait, busyPoll)
	}
	return wait
}

// sleep lasts until another goroutine has told the scheduler something, or until its next timer.
func (d *driver) sleep() {
	select {
	case <-d.wake:
	case <-time.After(d.scheduler.UntilDeadline()):
	}
}

func (d *driver) wakeUp() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// serve does all that the scheduler asks for.
func (d *driver) serve() {
	if d.stopping.Err() != nil {
		d.scheduler.Shutdown()
	}
	actions, err := d.scheduler.Actions()
	if err != nil {
		d.fail(err)
		d.stopped = true // A broken scheduler cannot be trusted to commit.
		return
	}
	for _, action := range actions {
		if err := d.perform(action); err != nil {
			d.fail(err)
		}
	}
	for _, r := range d.readers {
		r.commits.send()
		r.queries.send()
	}
	d.start(d.scheduler.Take(nil))
}

func (d *driver) perform(action order.Action) error {
	r := d.readers[action.Source.Cluster]
	switch action.Kind {
	case order.Assign:
		return r.assign(action)
	case order.Unassign:
		return r.unassign(action.Source)
	case order.Seek:
		return r.seek(action)
	case order.Pause, order.Resume:
		return r.setPaused(action.Source, action.Kind == order.Pause)
	case order.Reread:
		return d.reread(action)
	case order.StopReread:
		if last := d.readers[len(d.readers)-1]; last.role == order.Rereader {
			return last.unassign(action.Source)
		}
	case order.Commit:
		r.commits.add(action)
	case order.QueryBounds:
		r.queries.add(action)
	case order.Lookup:
		go d.lookUpNext(action)
	case order.Notice:
		notice := noticeOf(action)
		if cause := r.commitError.Load(); cause != nil && notice.Code == "commit_failed" {
			notice.Err = *cause
		}
		d.notify(notice)
	case order.Fatal:
		return noticeOf(action)
	case order.Stopped:
		d.stopped = true
		if action.ID > 0 {
			return fmt.Errorf("kpart: stopped while %d handlers still ran, whose records will come again", action.ID)
		}
	}
	return nil
}

func (d *driver) reread(action order.Action) error {
	if len(d.readers) == len(d.configs.clusters) {
		if err := d.addReader(order.Rereader, 0, d.configs.rereader); err != nil {
			return err
		}
	}
	return d.readers[len(d.readers)-1].assign(action)
}

// fail stops the consumer gracefully. Any goroutine may call it, and Run returns the first cause.
func (d *driver) fail(err error) {
	d.failureLock.Lock()
	defer d.failureLock.Unlock()
	if d.failure == nil {
		d.failure = err
	}
	d.beginStop()
	d.wakeUp()
}

func (d *driver) firstFailure() error {
	d.failureLock.Lock()
	defer d.failureLock.Unlock()
	return d.failure
}

func (d *driver) close() {
	d.stopped = true
	d.beginStop()
	d.end()
	closed := make(chan struct{}, len(d.readers))
	for _, r := range d.readers {
		go func() {
			r.close()
			closed <- struct{}{}
		}()
	}
	timeout := time.After(closeTimeout)
	for range d.readers {
		select {
		case <-closed:
		case <-timeout:
			return
		}
	}
}
