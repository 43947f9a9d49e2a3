package order

// #include <kpart.h>
import "C"

import (
	"encoding/json"
	"errors"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"kpart/internal/capi"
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
	// told has the errors of the handler_failed notices that are on their way.
	told []error

	// Reused from call to call
	records []C.kpart_record
	keys    []byte
	ids     []C.uint64_t
	jobs    []C.kpart_job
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

// NextRequest gives nil if the client has nothing to do. Releases are seen to here.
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
			key_len: -1, size: C.size_t(record.Size), offset: C.int64_t(record.Offset), timestamp: C.int64_t(record.Timestamp),
			leader_epoch: C.int32_t(record.LeaderEpoch), order: C.int64_t(record.Order), digest: C.uint64_t(record.Digest),
		}
		if record.IsTombstone {
			packed.is_tombstone = 1
		}
		if record.Key != nil {
			packed.key_start, packed.key_len = C.size_t(len(s.keys)), C.int32_t(len(record.Key))
			s.keys = append(s.keys, record.Key...)
		}
		s.records, s.ids = append(s.records, packed), append(s.ids, 0)
	}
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
			jobs = append(jobs, Job[Payload]{job.id, JobKind(job.kind), int(job.attempt), job.late != 0, s.payloads[job.id]})
		}
	}
	return jobs
}

// Complete ends a job, and appends those that may start in its place.
func (s *Scheduler[Payload]) Complete(job Job[Payload], outcome Outcome, next []Job[Payload]) []Job[Payload] {
	var cause *C.char
	if outcome.Kind == Failed {
		cause = cText(outcome.Err.Error())
	}
	now := s.now()
	s.lock.Lock()
	defer s.lock.Unlock()
	completed := s.call(func() C.int32_t {
		return C.kpart_scheduler_complete(s.raw, job.id, C.int32_t(outcome.Kind), C.int64_t(outcome.Number), cause, now)
	})
	if completed&C.KPART_COMPLETED_RELEASE != 0 {
		delete(s.payloads, job.id)
	}
	if completed&C.KPART_COMPLETED_TOLD != 0 {
		s.told = append(s.told, outcome.Err)
	}
	return s.take(next, now)
}

// Stats gives JSON.
func (s *Scheduler[_]) Stats() ([]byte, error) {
	defer s.enter()()
	text := C.kpart_scheduler_stats(s.raw, s.now())
	if text == nil {
		return nil, errors.Join(errors.New("kpart: no statistics after an internal error"), s.err)
	}
	return []byte(C.GoString(text)), nil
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
