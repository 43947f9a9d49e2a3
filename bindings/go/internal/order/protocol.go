package order

// #include <kpart.h>
import "C"

import "time"

// Unknown stands for an offset, count or number that is not known.
const Unknown = -1

// A Source is one partition in one cluster. Cluster 0 is the home cluster.
type Source struct {
	Cluster   int
	Topic     string
	Partition int32
}

// A Record is what the scheduler needs to know of a message, and the payload to hand back with its jobs.
type Record[Payload any] struct {
	Source                   Source
	Key                      []byte
	Size                     int
	Offset, Timestamp, Order int64
	Epoch                    uint64
	Payload                  Payload
}

// A JobKind says which of the user's functions runs a job.
type JobKind int32

// The kinds of job.
const (
	HandleJob     JobKind = C.KPART_JOB_HANDLE
	DeadLetterJob JobKind = C.KPART_JOB_DEAD_LETTER
	DivertJob     JobKind = C.KPART_JOB_DIVERT
)

// A Job is one attempt at one record.
type Job[Payload any] struct {
	id      C.uint64_t
	Kind    JobKind
	Attempt int
	Late    bool
	Payload Payload
}

// An Outcome is how a job ended.
type Outcome struct {
	kind  C.int32_t
	delay time.Duration
}

// The outcomes, with [RetryAfter].
var (
	Done       = Outcome{kind: C.KPART_OUTCOME_DONE}
	Failed     = Outcome{kind: C.KPART_OUTCOME_FAILED}
	DeadLetter = Outcome{kind: C.KPART_OUTCOME_DEAD_LETTER}
)

// RetryAfter is a failure whose next attempt waits for delay.
func RetryAfter(delay time.Duration) Outcome {
	return Outcome{C.KPART_OUTCOME_RETRY_AFTER, delay}
}

// A CommitResult is the broker's answer to a [Commit].
type CommitResult int32

// The results of a commit.
const (
	Stored           CommitResult = C.KPART_COMMIT_STORED
	NotStored        CommitResult = C.KPART_COMMIT_FAILED
	MetadataTooLarge CommitResult = C.KPART_COMMIT_METADATA_TOO_LARGE
)

// An ActionKind says what the driver must do.
type ActionKind int32

// The kinds of action. The C API's Release is missing because the scheduler here holds the payloads.
const (
	Assign      ActionKind = C.KPART_ACTION_ASSIGN
	Unassign    ActionKind = C.KPART_ACTION_UNASSIGN
	Seek        ActionKind = C.KPART_ACTION_SEEK
	Pause       ActionKind = C.KPART_ACTION_PAUSE
	Resume      ActionKind = C.KPART_ACTION_RESUME
	Commit      ActionKind = C.KPART_ACTION_COMMIT
	Reread      ActionKind = C.KPART_ACTION_REREAD
	StopReread  ActionKind = C.KPART_ACTION_STOP_REREAD
	QueryBounds ActionKind = C.KPART_ACTION_QUERY_BOUNDS
	Lookup      ActionKind = C.KPART_ACTION_LOOKUP
	Notice      ActionKind = C.KPART_ACTION_NOTICE
	Fatal       ActionKind = C.KPART_ACTION_FATAL
	Stopped     ActionKind = C.KPART_ACTION_STOPPED
)

// An Action is I/O that the scheduler asks of the driver.
type Action struct {
	Kind       ActionKind
	Source     Source
	Offset     int64
	ID         uint64
	Code, Text string
	Key        []byte
}
