package order

// #include <kpart.h>
import "C"

// Unknown stands for an offset or a number that is not known.
const Unknown = -1

// A Role is what a client does for the consumer.
type Role int32

// A Client is one of a driver's clients. The zero value is the user's side.
type Client struct {
	Role    Role
	Cluster int
}

// A ClientError is an error under Kafka's or librdkafka's code.
type ClientError struct {
	Code int    `json:"code"`
	Text string `json:"text"`
}

// A PartitionOffset is a partition, with whichever other fields its event or request mentions.
type PartitionOffset struct {
	Topic       string       `json:"topic"`
	Partition   int32        `json:"partition"`
	Offset      int64        `json:"offset"`
	LeaderEpoch int32        `json:"leader_epoch"`
	Metadata    string       `json:"metadata"`
	Error       *ClientError `json:"error"`
}

// An Event has "kind", and the fields that docs/scheduler.md gives for that kind.
type Event map[string]any

// A Request has the fields that docs/scheduler.md gives for its Kind.
type Request struct {
	Kind                    string
	ID                      uint64
	TimeoutMs               int `json:"timeout_ms"`
	Settings                [][2]string
	Topic                   string
	Topics                  []string
	Partition               int32
	Partitions, Stop, Start []PartitionOffset
	Edge                    string
	CommittedOnly           bool `json:"committed_only"`
	Records                 []uint64
	Job                     uint64
	Hook                    string
	Notice                  *Notice
	Error                   *struct{ Code, Text string }
	CloseMs                 int `json:"close_ms"`
}

// A Notice has nil for what does not apply.
type Notice struct {
	Code, Text, Topic string
	Routine           bool
	Cluster           int
	Partition         *int32
	Offset            *int64
	Key               []byte
	// Err is that of a handler which failed.
	Err error `json:"-"`
}

// A Record is what the scheduler needs to know of a message, and the payload to keep for it.
type Record[Payload any] struct {
	Key, OrderingKey         []byte
	Size                     int
	Offset, Timestamp, Order int64
	LeaderEpoch              int32
	Digest                   uint64
	IsTombstone              bool
	Payload                  Payload
}

// A JobKind says which of the user's functions a job is for.
type JobKind int32

// The kinds of job.
const (
	HandleJob     JobKind = C.KPART_JOB_HANDLE
	DeadLetterJob JobKind = C.KPART_JOB_DEAD_LETTER
	DivertJob     JobKind = C.KPART_JOB_DIVERT
	LookupJob     JobKind = C.KPART_JOB_LOOKUP
)

// A Job is one call for a worker to make.
type Job[Payload any] struct {
	JobRecord[Payload]
	Kind JobKind
	// Batch has all the records, unless the job has only its own.
	Batch []JobRecord[Payload]
}

// A JobRecord is a record in a job.
type JobRecord[Payload any] struct {
	ID      uint64
	Attempt int
	Late    bool
	Payload Payload
}

// An Outcome is how a job ended.
type Outcome struct {
	Kind OutcomeKind
	// Number is the milliseconds of RetryAfter, or the answer of Next.
	Number int64
	Err    error
}

// An OutcomeKind is one of the constants below.
type OutcomeKind int32

// The ways for a job to end.
const (
	Done       OutcomeKind = C.KPART_OUTCOME_DONE
	Failed     OutcomeKind = C.KPART_OUTCOME_FAILED
	RetryAfter OutcomeKind = C.KPART_OUTCOME_RETRY_AFTER
	DeadLetter OutcomeKind = C.KPART_OUTCOME_DEAD_LETTER
	Next       OutcomeKind = C.KPART_OUTCOME_NEXT
)
