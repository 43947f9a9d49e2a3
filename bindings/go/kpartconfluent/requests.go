package kpartconfluent

import (
	"maps"
	"slices"
	"sync"
	"time"

	"kpart/internal/order"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A cluster that takes longer than this to answer a query counts as down.
const queryTimeout = 5 * time.Second

// errands run requests of one kind on a goroutine, in order, so that a slow broker never holds up the
// loop. Those that pile up meanwhile go together.
type errands struct {
	lock    sync.Mutex
	waiting map[order.Source]order.Action
	added   bool // The loop's own
	signal  chan struct{}
	done    chan struct{}
}

func newErrands(run func([]order.Action)) *errands {
	e := &errands{waiting: map[order.Source]order.Action{}, signal: make(chan struct{}, 1), done: make(chan struct{})}
	go func() {
		defer close(e.done)
		for range e.signal {
			e.lock.Lock()
			batch := slices.Collect(maps.Values(e.waiting))
			clear(e.waiting)
			e.lock.Unlock()
			if len(batch) > 0 {
				run(batch)
			}
		}
	}()
	return e
}

// add queues a request for the next send. It replaces one for the same source, as in the scheduler.
func (e *errands) add(action order.Action) {
	e.lock.Lock()
	defer e.lock.Unlock()
	e.waiting[action.Source], e.added = action, true
}

// withdraw takes back a source's request, unless it is under way.
func (e *errands) withdraw(source order.Source) {
	e.lock.Lock()
	defer e.lock.Unlock()
	delete(e.waiting, source)
}

func (e *errands) send() {
	if e.added {
		e.added = false
		select {
		case e.signal <- struct{}{}:
		default:
		}
	}
}

// close returns once all that was sent has run.
func (e *errands) close() {
	close(e.signal)
	<-e.done
}

func (d *driver) commit(r *reader, commits []order.Action) {
	offsets := make([]kafka.TopicPartition, len(commits))
	for i, commit := range commits {
		offsets[i] = at(commit.Source, commit.Offset)[0]
		offsets[i].Metadata = &commit.Text
	}
	answers, requestError := r.CommitOffsets(offsets)
	failures := map[order.Source]error{}
	for _, answer := range answers {
		failures[sourceOf(r.cluster, answer)] = answer.Error
	}
	for _, commit := range commits {
		err, answered := failures[commit.Source]
		result := order.Stored
		if !answered {
			err, result = requestError, order.NotStored
		}
		if err != nil {
			r.commitError.Store(&err)
			result = order.NotStored
		}
		if hasCode(err, kafka.ErrOffsetMetadataTooLarge) {
			result = order.MetadataTooLarge
		}
		d.scheduler.Committed(commit.ID, result)
	}
	d.wakeUp()
}

func (d *driver) queryBounds(r *reader, queries []order.Action) {
	defer d.wakeUp()
	for _, query := range queries {
		source := query.Source
		if d.running.Err() != nil {
			return
		}
		if !d.compareCountLate(r, source.Topic) {
			d.scheduler.ClusterDown(r.cluster)
			return
		}
		start, end, err := r.QueryWatermarkOffsets(source.Topic, source.Partition, milliseconds(queryTimeout))
		if err != nil {
			d.scheduler.ClusterDown(r.cluster)
			return
		}
		d.scheduler.Bounds(source, start, end)
	}
}
