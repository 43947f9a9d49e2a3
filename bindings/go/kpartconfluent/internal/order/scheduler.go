package order

// #include <kpart.h>
import "C"

import (
	"encoding/json"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"
	"unsafe"

	"kpart/kpartconfluent/internal/capi"
)

// A Scheduler is core's state machine, with a clock and the payloads of the records that it holds. It is
// safe for concurrent use.
//
// No call fails unless kpart has a fault, so the first failure is kept, and NextRequest reports it.
type Scheduler[Payload any] struct {
	started time.Time

	lock     sync.Mutex
	raw      *C.kpart_scheduler
	err      error
	payloads map[C.uint64_t]Payload
	// told has the errors of failed handlers, until the scheduler gives their handler_failed notices.
	told []error

	// Reused from call to call
	records []C.kpart_record
	keys    []byte
	ids     []C.uint64_t
	jobs    []C.kpart_job
	listed  []C.kpart_job_record
}

// NewScheduler refuses options and settings that would break the order. configs has each cluster's settings.
func NewScheduler[Payload any](options *Options, topics []string, configs []map[string]string) (*Scheduler[Payload], error) {
	defer runtime.KeepAlive(options)
	var texts cStrings
	defer texts.free()
	var names []*C.char
	for _, topic := range topics {
		names = append(names, texts.add(topic))
	}
	var settings []C.kpart_setting
	for cluster, config := range configs {
		for name, value := range config {
			settings = append(settings, C.kpart_setting{C.uint32_t(cluster), texts.add(name), texts.add(value)})
		}
	}
	var raw *C.kpart_scheduler
	if _, err := capi.Call(func() C.int32_t {
		return C.kpart_scheduler_new(options.raw, unsafe.SliceData(names), C.size_t(len(names)),
			unsafe.SliceData(settings), C.size_t(len(settings)), &raw)
	}); err != nil {
		return nil, err
	}
	scheduler := &Scheduler[Payload]{
		started: time.Now(), raw: raw, payloads: map[C.uint64_t]Payload{}, keys: []byte{}, jobs: make([]C.kpart_job, 64),
	}
	// Not freed on stopping, because a handler may outlast that and still complete its job.
	runtime.AddCleanup(scheduler, func(raw *C.kpart_scheduler) { C.kpart_scheduler_free(raw) }, raw)
	return scheduler, nil
}

// Clients are the Kafka clients to run a loop for.
func (s *Scheduler[_]) Clients() (clients []Client) {
	defer s.enter()()
	var raw [64]C.kpart_client
	count := s.call(func() C.int32_t { return C.kpart_scheduler_clients(s.raw, &raw[0], C.size_t(len(raw))) })
	for _, client := range raw[:count] {
		clients = append(clients, Client{Role(client.role), int(client.cluster)})
	}
	return clients
}

// NextRequest gives nil if the client has nothing to do. It performs release requests itself.
func (s *Scheduler[_]) NextRequest(client Client) (*Request, error) {
	defer s.enter()()
	var text *C.char
	for s.call(func() C.int32_t { return C.kpart_scheduler_next_request_json(s.raw, client.raw(), s.now(), &text) }) == 1 {
		var request Request
		err := json.Unmarshal([]byte(C.GoString(text)), &request)
		if notice := request.Notice; notice != nil && notice.Code == "handler_failed" {
			notice.Err, s.told = s.told[0], s.told[1:]
		}
		if err != nil || request.Kind != "release" {
			return &request, err
		}
		for _, id := range request.Records {
			delete(s.payloads, C.uint64_t(id))
		}
	}
	return nil, s.err
}

// NextPoll gives the most records that a client may poll for, and the longest that it may wait.
func (s *Scheduler[_]) NextPoll(client Client) (room int, wait time.Duration) {
	defer s.enter()()
	var millis C.int32_t
	room = s.call(func() C.int32_t { return C.kpart_scheduler_next_poll(s.raw, client.raw(), s.now(), &millis) })
	return room, time.Duration(millis) * time.Millisecond
}

// Handle reports what happened to a client.
func (s *Scheduler[_]) Handle(client Client, event Event) {
	text, err := json.Marshal(event)
	defer s.enter()()
	s.err = errors.Join(s.err, err)
	s.call(func() C.int32_t {
		return C.kpart_scheduler_handle_json(s.raw, client.raw(), cText(string(text)), s.now())
	})
}

// Push hands over what a client has read of one partition.
func (s *Scheduler[Payload]) Push(client Client, topic string, partition int32, records []Record[Payload]) {
	defer s.enter()()
	s.pack(records)
	s.call(func() C.int32_t {
		return C.kpart_scheduler_push(s.raw, client.raw(), cText(topic), C.int32_t(partition), unsafe.SliceData(s.records),
			C.size_t(len(records)), bytesPointer(s.keys), C.size_t(len(s.keys)), s.now(), unsafe.SliceData(s.ids))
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
			size: C.size_t(record.Size), offset: C.int64_t(record.Offset), timestamp: C.int64_t(record.Timestamp),
			leader_epoch: C.int32_t(record.LeaderEpoch), order: C.int64_t(record.Order), digest: C.uint64_t(record.Digest),
		}
		if record.IsTombstone {
			packed.is_tombstone = 1
		}
		packed.key_start, packed.key_len = s.packKey(record.Key)
		packed.ordering_key_start, packed.ordering_key_len = s.packKey(record.OrderingKey)
		s.records, s.ids = append(s.records, packed), append(s.ids, 0)
	}
}

func (s *Scheduler[_]) packKey(key []byte) (start C.size_t, length C.int32_t) {
	if key == nil {
		return 0, -1
	}
	s.keys = append(s.keys, key...)
	return C.size_t(len(s.keys) - len(key)), C.int32_t(len(key))
}

// Take gives every job that may start now.
func (s *Scheduler[Payload]) Take() []Job[Payload] {
	defer s.enter()()
	return s.take(nil, s.now())
}

func (s *Scheduler[Payload]) take(jobs []Job[Payload], now C.int64_t) []Job[Payload] {
	for count := len(s.jobs); count == len(s.jobs); {
		count = s.call(func() C.int32_t {
			return C.kpart_scheduler_take(s.raw, now, unsafe.SliceData(s.jobs), C.size_t(len(s.jobs)))
		})
		for _, job := range s.jobs[:count] {
			own := s.recordOf(C.kpart_job_record{id: job.id, attempt: job.attempt, late: job.late})
			jobs = append(jobs, Job[Payload]{own, JobKind(job.kind), s.batchOf(job)})
		}
	}
	return jobs
}

func (s *Scheduler[Payload]) recordOf(raw C.kpart_job_record) JobRecord[Payload] {
	return JobRecord[Payload]{uint64(raw.id), int(raw.attempt), raw.late != 0, s.payloads[raw.id]}
}

func (s *Scheduler[Payload]) batchOf(job C.kpart_job) []JobRecord[Payload] {
	if job.batch_count == 0 {
		return nil
	}
	s.listed = slices.Grow(s.listed[:0], int(job.batch_count))
	count := s.call(func() C.int32_t {
		return C.kpart_scheduler_batch(s.raw, job.id, unsafe.SliceData(s.listed), C.size_t(job.batch_count))
	})
	batch := make([]JobRecord[Payload], count)
	for i, raw := range s.listed[:count] {
		batch[i] = s.recordOf(raw)
	}
	return batch
}

// Detach frees a job's worker, and gives the jobs that may start in its place.
func (s *Scheduler[Payload]) Detach(job Job[Payload]) []Job[Payload] {
	defer s.enter()()
	s.call(func() C.int32_t { return C.kpart_scheduler_detach(s.raw, C.uint64_t(job.ID)) })
	return s.take(nil, s.now())
}

// Complete ends a job, and appends those that may start in its place.
func (s *Scheduler[Payload]) Complete(job Job[Payload], outcome Outcome, next []Job[Payload]) []Job[Payload] {
	var cause *C.char
	if outcome.Err != nil {
		cause = cText(outcome.Err.Error())
	}
	now := s.now()
	s.lock.Lock()
	defer s.lock.Unlock()
	completed := s.call(func() C.int32_t {
		return C.kpart_scheduler_complete(s.raw, C.uint64_t(job.ID), C.int32_t(outcome.Kind), C.int64_t(outcome.Number), cause, now)
	})
	if completed&C.KPART_COMPLETED_RELEASE != 0 {
		delete(s.payloads, C.uint64_t(job.ID))
		for _, record := range job.Batch {
			delete(s.payloads, C.uint64_t(record.ID))
		}
	}
	if completed&C.KPART_COMPLETED_TOLD != 0 {
		s.told = append(s.told, outcome.Err)
	}
	return s.take(next, now)
}

// Stats gives JSON.
func (s *Scheduler[_]) Stats() (string, error) {
	defer s.enter()()
	return s.text(C.kpart_scheduler_stats(s.raw, s.now()))
}

// Metrics gives JSON.
func (s *Scheduler[_]) Metrics() (string, error) {
	defer s.enter()()
	return s.text(C.kpart_scheduler_metrics(s.raw, s.now()))
}

// Health gives the lines of kpart_scheduler_health.
func (s *Scheduler[_]) Health() (string, error) {
	defer s.enter()()
	return s.text(C.kpart_scheduler_health(s.raw, s.now()))
}

func (s *Scheduler[_]) text(report *C.char) (string, error) {
	if report == nil {
		return "", errors.Join(errors.New("kpart: no report after an internal error"), s.err)
	}
	return C.GoString(report), nil
}

// enter takes the lock, and gives the function that frees it.
func (s *Scheduler[_]) enter() func() {
	s.lock.Lock()
	return s.lock.Unlock
}

// call gives 0 after a failure.
func (s *Scheduler[_]) call(function func() C.int32_t) int {
	result, err := capi.Call(function)
	if err != nil {
		if s.err == nil {
			s.err = err
		}
		return 0
	}
	return int(result)
}

func (s *Scheduler[_]) now() C.int64_t {
	return C.int64_t(s.started.UnixMilli() + time.Since(s.started).Milliseconds())
}

func (c Client) raw() C.kpart_client {
	return C.kpart_client{role: C.int32_t(c.Role), cluster: C.uint32_t(c.Cluster)}
}

// cText lends a string to C for one call.
func cText(text string) *C.char {
	return (*C.char)(unsafe.Pointer(unsafe.StringData(text + "\x00")))
}
