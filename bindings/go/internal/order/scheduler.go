package order

// #include <kpart.h>
import "C"

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"
	"unsafe"

	"kpart/internal/capi"
)

// A Scheduler is core's state machine, with a clock and the payloads of the records that it holds. It is
// safe for concurrent use.
//
// No call fails unless kpart has a fault, so the first failure is kept, and Actions reports it.
type Scheduler[Payload any] struct {
	started time.Time

	lock         sync.Mutex
	raw          *C.kpart_scheduler
	err          error
	payloads     map[C.uint64_t]Payload
	topicNumbers map[string]C.uint32_t
	topicNames   map[C.uint32_t]string

	// Reused from call to call
	records []C.kpart_record
	keys    []byte
	ids     []C.uint64_t
	jobs    []C.kpart_job
	actions []C.kpart_action
}

// NewScheduler refuses options that contradict each other.
func NewScheduler[Payload any](options *Options) (*Scheduler[Payload], error) {
	defer runtime.KeepAlive(options)
	var raw *C.kpart_scheduler
	if _, err := capi.Call(func() C.int32_t { return C.kpart_scheduler_new(options.raw, &raw) }); err != nil {
		return nil, err
	}
	scheduler := &Scheduler[Payload]{
		started:      time.Now(),
		raw:          raw,
		payloads:     map[C.uint64_t]Payload{},
		topicNumbers: map[string]C.uint32_t{},
		topicNames:   map[C.uint32_t]string{},
		keys:         []byte{},
		jobs:         make([]C.kpart_job, 64),
		actions:      make([]C.kpart_action, 64),
	}
	// Not freed on stopping, because a handler may outlast that and still complete its job.
	runtime.AddCleanup(scheduler, func(raw *C.kpart_scheduler) { C.kpart_scheduler_free(raw) }, raw)
	return scheduler, nil
}

// Assign takes on a partition. logEnds has an entry for each cluster, or none.
func (s *Scheduler[_]) Assign(home Source, committed int64, metadata []byte, logEnds []int64) {
	s.tell(func() C.int32_t {
		return C.kpart_scheduler_assign(s.raw, s.topic(home.Topic), C.int32_t(home.Partition), C.int64_t(committed),
			bytesPointer(metadata), C.size_t(len(metadata)), (*C.int64_t)(unsafe.SliceData(logEnds)), C.size_t(len(logEnds)), s.now())
	})
}

// Revoke begins to give a partition back.
func (s *Scheduler[_]) Revoke(home Source) {
	s.tell(func() C.int32_t {
		return C.kpart_scheduler_revoke(s.raw, s.topic(home.Topic), C.int32_t(home.Partition), s.now())
	})
}

// Lose forgets a partition without a commit.
func (s *Scheduler[_]) Lose(home Source) {
	s.tell(func() C.int32_t { return C.kpart_scheduler_lose(s.raw, s.topic(home.Topic), C.int32_t(home.Partition)) })
}

// Revoking reports whether a partition is still being given back.
func (s *Scheduler[_]) Revoking() bool {
	return s.ask(func() C.int64_t { return C.kpart_scheduler_revoking(s.raw) }) > 0
}

// Room is the most records that the next poll of a cluster in this role should bring.
func (s *Scheduler[_]) Room(role Role, cluster int) int64 {
	if role == Rereader {
		return s.ask(func() C.int64_t { return C.kpart_scheduler_reread_room(s.raw) })
	}
	return s.ask(func() C.int64_t { return C.kpart_scheduler_room(s.raw, C.uint32_t(cluster)) })
}

// UntilDeadline is the longest that the next call to Actions may be put off.
func (s *Scheduler[_]) UntilDeadline() time.Duration {
	deadline := s.ask(func() C.int64_t { return C.kpart_scheduler_deadline(s.raw) })
	return time.Duration(max(deadline-int64(s.now()), 0)) * time.Millisecond
}

// Empty reports whether no record is held.
func (s *Scheduler[_]) Empty() bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	return len(s.payloads) == 0
}

// Push hands over what a client in this role has read.
func (s *Scheduler[Payload]) Push(role Role, records []Record[Payload]) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.pack(records)
	packed, count := unsafe.SliceData(s.records), C.size_t(len(records))
	keys, keysLength, ids := bytesPointer(s.keys), C.size_t(len(s.keys)), unsafe.SliceData(s.ids)
	s.call(func() C.int32_t {
		if role == Rereader {
			return C.kpart_scheduler_refill(s.raw, packed, count, keys, keysLength, s.now(), ids)
		}
		return C.kpart_scheduler_push(s.raw, packed, count, keys, keysLength, s.now(), ids)
	})
	for i, id := range s.ids {
		if id != 0 {
			s.payloads[id] = records[i].Payload
		}
	}
}

func (s *Scheduler[Payload]) pack(records []Record[Payload]) {
	s.records, s.keys, s.ids = s.records[:0], s.keys[:0], s.ids[:0]
	for _, record := range records {
		packed := C.kpart_record{
			source: s.source(record.Source), key_len: -1, size: C.size_t(record.Size), offset: C.int64_t(record.Offset),
			timestamp: C.int64_t(record.Timestamp), order: C.int64_t(record.Order), epoch: C.uint64_t(record.Epoch),
		}
		if record.Key != nil {
			packed.key_start, packed.key_len = C.size_t(len(s.keys)), C.int32_t(len(record.Key))
			s.keys = append(s.keys, record.Key...)
		}
		s.records, s.ids = append(s.records, packed), append(s.ids, 0)
	}
}

// AtEnd says that a client in this role has read all of a partition, which ends at offset.
func (s *Scheduler[_]) AtEnd(role Role, source Source, offset int64, epoch uint64) {
	s.tell(func() C.int32_t {
		if role == Rereader {
			return C.kpart_scheduler_refill_position(s.raw, s.source(source), C.int64_t(offset), C.uint64_t(epoch))
		}
		return C.kpart_scheduler_position(s.raw, s.source(source), C.int64_t(offset), 1, C.uint64_t(epoch), s.now())
	})
}

// Drained says that a poll found nothing more.
func (s *Scheduler[_]) Drained(cluster int, pollBegan time.Time) {
	s.tell(func() C.int32_t { return C.kpart_scheduler_drained(s.raw, C.uint32_t(cluster), s.clock(pollBegan)) })
}

// Take appends every job that may start now.
func (s *Scheduler[Payload]) Take(jobs []Job[Payload]) []Job[Payload] {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.take(jobs)
}

func (s *Scheduler[Payload]) take(jobs []Job[Payload]) []Job[Payload] {
	for count := len(s.jobs); count == len(s.jobs); {
		count = s.call(func() C.int32_t {
			return C.kpart_scheduler_take(s.raw, s.now(), unsafe.SliceData(s.jobs), C.size_t(len(s.jobs)))
		})
		for _, job := range s.jobs[:count] {
			jobs = append(jobs, Job[Payload]{job.id, JobKind(job.kind), int(job.attempt), job.late != 0, s.payloads[job.id]})
		}
	}
	return jobs
}

// Complete ends a job, and appends those that may start in its place.
func (s *Scheduler[Payload]) Complete(job Job[Payload], outcome Outcome, next []Job[Payload]) []Job[Payload] {
	s.lock.Lock()
	defer s.lock.Unlock()
	delay := C.int64_t(min(max(outcome.delay.Milliseconds(), 0), math.MaxUint32))
	if s.call(func() C.int32_t { return C.kpart_scheduler_complete(s.raw, job.id, outcome.kind, delay, s.now()) }) == 1 {
		delete(s.payloads, job.id)
	}
	return s.take(next)
}

// Actions runs the timers, and gives all that is to be done, in order.
func (s *Scheduler[_]) Actions() ([]Action, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	var actions []Action
	for count := len(s.actions); count == len(s.actions); {
		count = s.call(func() C.int32_t {
			return C.kpart_scheduler_actions(s.raw, s.now(), unsafe.SliceData(s.actions), C.size_t(len(s.actions)))
		})
		for _, action := range s.actions[:count] {
			if action.kind == C.KPART_ACTION_RELEASE {
				delete(s.payloads, action.id)
			} else {
				actions = append(actions, s.unpack(action))
			}
		}
	}
	return actions, s.err
}

func (s *Scheduler[_]) unpack(action C.kpart_action) Action {
	source := Source{Cluster: int(action.source.cluster), Partition: int32(action.source.partition)}
	if source.Partition != Unknown {
		source.Topic = s.topicNames[action.source.topic]
	}
	key := slices.Clone(unsafe.Slice((*byte)(action.key), action.key_len))
	return Action{ActionKind(action.kind), source, int64(action.offset), uint64(action.id), C.GoString(action.code), C.GoString(action.text), key}
}

// Committed answers a [Commit].
func (s *Scheduler[_]) Committed(id uint64, result CommitResult) {
	s.tell(func() C.int32_t {
		return C.kpart_scheduler_committed(s.raw, C.uint64_t(id), C.int32_t(result), s.now())
	})
}

// Bounds answers a [QueryBounds].
func (s *Scheduler[_]) Bounds(source Source, start, end int64) {
	s.tell(func() C.int32_t {
		return C.kpart_scheduler_bounds(s.raw, s.source(source), C.int64_t(start), C.int64_t(end), s.now())
	})
}

// ClusterDown says that a cluster cannot be reached.
func (s *Scheduler[_]) ClusterDown(cluster int) {
	s.tell(func() C.int32_t { return C.kpart_scheduler_cluster_down(s.raw, C.uint32_t(cluster), s.now()) })
}

// Expect answers a [Lookup].
func (s *Scheduler[_]) Expect(id uint64, next int64) {
	s.tell(func() C.int32_t { return C.kpart_scheduler_expect(s.raw, C.uint64_t(id), C.int64_t(next), s.now()) })
}

// Shutdown begins to stop, which ends with the action [Stopped].
func (s *Scheduler[_]) Shutdown() {
	s.tell(func() C.int32_t { return C.kpart_scheduler_shutdown(s.raw, s.now()) })
}

// Stats gives JSON.
func (s *Scheduler[_]) Stats() ([]byte, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	text := C.kpart_scheduler_stats(s.raw, s.now())
	if text == nil {
		return nil, errors.Join(errors.New("kpart: the scheduler has no statistics"), s.err)
	}
	return []byte(C.GoString(text)), nil
}

func (s *Scheduler[_]) now() C.int64_t { return s.clock(time.Now()) }

// clock gives Unix milliseconds that do not jump when the system's clock is set.
func (s *Scheduler[_]) clock(moment time.Time) C.int64_t {
	return C.int64_t(s.started.Add(moment.Sub(s.started)).UnixMilli())
}

func (s *Scheduler[_]) source(source Source) C.kpart_source {
	return C.kpart_source{cluster: C.uint32_t(source.Cluster), topic: s.topic(source.Topic), partition: C.int32_t(source.Partition)}
}

func (s *Scheduler[_]) topic(name string) C.uint32_t {
	if number, known := s.topicNumbers[name]; known {
		return number
	}
	var texts cStrings
	defer texts.free()
	number := C.uint32_t(s.call(func() C.int32_t { return C.kpart_scheduler_topic(s.raw, texts.add(name)) }))
	s.topicNumbers[name], s.topicNames[number] = number, name
	return number
}

func (s *Scheduler[_]) tell(call func() C.int32_t) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.call(call)
}

func (s *Scheduler[_]) ask(call func() C.int64_t) (answer int64) {
	s.tell(func() C.int32_t {
		answer = int64(call())
		return C.int32_t(min(answer, 0))
	})
	return max(answer, 0)
}

// call needs the lock, and gives 0 for a failure.
func (s *Scheduler[_]) call(call func() C.int32_t) int {
	result, err := capi.Call(call)
	if err != nil && s.err == nil {
		s.err = err
	}
	return int(max(result, 0))
}
