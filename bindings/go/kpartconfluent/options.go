package kpartconfluent

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"kpart/internal/order"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// ConsumerOptions tunes an [OrderedConsumer]. A field that is left out keeps the default that
// docs/ordering.md gives.
type ConsumerOptions struct {
	// Workers is the most handlers that run at once.
	Workers int
	// MaxBuffered and MaxBufferedBytes bound the records that are read and not yet finished.
	MaxBuffered, MaxBufferedBytes int
	// A key that would fill the buffer is parked where it can be: its records are read again later, and the
	// other keys go on. ParkHotKeys insists on that. PauseHotKeys makes the key's partition wait instead.
	ParkHotKeys, PauseHotKeys bool
	// MaxPerKey parks a key as soon as it has this many records in memory.
	MaxPerKey int

	// RetryBackoff is the wait after a record's first failure. It doubles up to MaxRetryBackoff.
	RetryBackoff, MaxRetryBackoff time.Duration
	// DeadLetter takes over a record, with its last error, after DeadLetterAfter attempts or when the
	// handler returns [ErrDeadLetter]. The key moves on once it returns nil.
	DeadLetter      func(ctx context.Context, record Record, cause error) error
	DeadLetterAfter int

	// CommitInterval is the time between commits.
	CommitInterval time.Duration
	// MetadataBytes is the broker's offset.metadata.max.bytes. With -1, commits have no metadata.
	MetadataBytes int
	// DrainTimeout is how long a rebalance or a stop waits for running handlers. By default, and at most, it
	// is as long as the group waits.
	DrainTimeout time.Duration
	// StuckAfter is the age at which a key's unfinished record is reported.
	StuckAfter time.Duration

	// Order is nil for the order of the log, or a [ByTimestamp] or [BySequence].
	Order Order
	// DivertLate gets late records in place of the handler. FailOnLate makes one stop the consumer.
	// With neither, the handler gets them with Late set.
	DivertLate Handler
	FailOnLate bool

	// OtherClusters are read too. The group in the home cluster decides which partitions.
	OtherClusters []*kafka.ConfigMap
	// ContinueWhenDown goes on without a cluster that is down, whose records may then be late.
	ContinueWhenDown bool

	// OnNotice hears of failed handlers, stuck keys, clusters that are down and the like. A panic in it
	// stops the consumer. The default logs them with [log/slog].
	OnNotice func(Notice)
	// OnEvent gets the events that the consumer has no use for, such as [kafka.Stats] and
	// [kafka.OAuthBearerTokenRefresh]. It must not poll, commit, assign or close the client.
	OnEvent func(client *kafka.Consumer, event kafka.Event)
}

// An Order is a [ByTimestamp] or a [BySequence].
type Order interface {
	describe(values optionValues) numberSource
}

// ByTimestamp restores the order of sending, as far as the producers' clocks agree.
type ByTimestamp struct {
	// MaxDisorder is how long to wait for an earlier record.
	MaxDisorder time.Duration
	// MaxFuture is how far ahead of this machine's clock a timestamp is still believed.
	MaxFuture time.Duration
	// Header, or else Func, gives Unix milliseconds to use in place of the record's own timestamp.
	Header       string
	HeaderFormat HeaderFormat
	Func         func(*kafka.Message) (int64, error)
}

// BySequence restores each key's order exactly, from a number that rises by one with each of its records.
type BySequence struct {
	// Header, or else Func, gives the number. A record without one is late.
	Header       string
	HeaderFormat HeaderFormat
	Func         func(*kafka.Message) (int64, error)
	// First is a key's first number, if that is not 1.
	First *int64
	// GapTimeout is how long to wait for a missing number.
	GapTimeout time.Duration
	// Next asks your sink which number is due for a key that is first seen midway, as after a restart.
	// It gives -1 if the sink has none, and an error stops the consumer. It runs on several goroutines.
	Next func(ctx context.Context, topic string, key []byte) (int64, error)
	// AdoptUnknownKeys starts such a key at once. With neither, it is held for GapTimeout.
	AdoptUnknownKeys bool
	// MaxIdleKeys bounds the keys whose next number is remembered while none of their records is held.
	MaxIdleKeys int
	// KeepDuplicates treats a known repeat as late, where it would be counted and dropped.
	KeepDuplicates bool
}

// A HeaderFormat is how a header spells a number.
type HeaderFormat string

// Decimal text is the default. The others are big-endian, as Java's serializers write them.
const (
	HeaderDecimal HeaderFormat = "decimal"
	HeaderInt32   HeaderFormat = "int32"
	HeaderInt64   HeaderFormat = "int64"
)

func (o ByTimestamp) describe(values optionValues) numberSource {
	values["order"] = "timestamp"
	values.text("header_format", string(o.HeaderFormat))
	values.duration("max_disorder_ms", o.MaxDisorder)
	values.duration("max_future_ms", o.MaxFuture)
	return numberSource{header: o.Header, function: o.Func}
}

func (o BySequence) describe(values optionValues) numberSource {
	values["order"] = "sequence"
	values.text("header_format", string(o.HeaderFormat))
	values.duration("gap_timeout_ms", o.GapTimeout)
	values.number("max_idle_keys", o.MaxIdleKeys)
	values.choice("unknown_keys", "adopt", o.AdoptUnknownKeys)
	values.choice("unknown_keys", "lookup", o.Next != nil)
	values.choice("duplicates", "late", o.KeepDuplicates)
	if o.First != nil {
		values["first_sequence"] = strconv.FormatInt(*o.First, 10)
	}
	source := numberSource{header: o.Header, function: o.Func, next: o.Next}
	switch {
	case o.Header == "" && o.Func == nil:
		source.err = errors.New("kpart: BySequence needs a Header or a Func")
	case o.Next != nil && o.AdoptUnknownKeys:
		source.err = errors.New("kpart: BySequence takes Next or AdoptUnknownKeys, not both")
	}
	return source
}

// forScheduler spells out only what the user chose, so that defaults and ranges live in core.
func (o *ConsumerOptions) forScheduler() (values optionValues, numbers numberSource, err error) {
	values = optionValues{}
	values.number("workers", o.Workers)
	values.number("max_buffered", o.MaxBuffered)
	values.number("max_buffered_bytes", o.MaxBufferedBytes)
	values.choice("hot_keys", "park", o.ParkHotKeys)
	values.choice("hot_keys", "pause", o.PauseHotKeys)
	values.number("max_per_key", o.MaxPerKey)
	values.duration("retry_backoff_ms", o.RetryBackoff)
	values.duration("retry_backoff_max_ms", o.MaxRetryBackoff)
	values.number("dead_letter_after", o.DeadLetterAfter)
	values.duration("commit_interval_ms", o.CommitInterval)
	values.number("metadata_bytes", o.MetadataBytes)
	values.choice("metadata_bytes", "0", o.MetadataBytes == -1)
	values.duration("drain_timeout_ms", o.DrainTimeout)
	values.duration("stuck_after_ms", o.StuckAfter)
	values.choice("late", "divert", o.DivertLate != nil)
	values.choice("late", "fail", o.FailOnLate)
	values.number("clusters", 1+len(o.OtherClusters))
	values.choice("cluster_down", "continue", o.ContinueWhenDown)
	if o.Order != nil {
		numbers = o.Order.describe(values)
	}
	values.text("header", numbers.header)

	switch {
	case o.DeadLetterAfter != 0 && o.DeadLetter == nil:
		err = errors.New("kpart: DeadLetterAfter needs a DeadLetter function, or records would be lost")
	case o.ParkHotKeys && o.PauseHotKeys:
		err = errors.New("kpart: choose ParkHotKeys or PauseHotKeys, not both")
	case o.DivertLate != nil && o.FailOnLate:
		err = errors.New("kpart: choose DivertLate or FailOnLate, not both")
	case numbers.header != "" && numbers.function != nil:
		err = errors.New("kpart: an Order takes a Header or a Func, not both")
	default:
		err = numbers.err
	}
	return values, numbers, err
}

// optionValues are the scheduler's options by name. Its methods skip a zero value.
type optionValues map[string]string

func (v optionValues) choice(name, value string, chosen bool) {
	if chosen {
		v[name] = value
	}
}

func (v optionValues) text(name, value string) { v.choice(name, value, value != "") }

func (v optionValues) number(name string, value int) { v.choice(name, strconv.Itoa(value), value != 0) }

// duration leaves a fraction in, for core to refuse: 20 written for 20 ms must not pass as 0.
func (v optionValues) duration(name string, value time.Duration) {
	v.choice(name, strconv.FormatFloat(float64(value)/float64(time.Millisecond), 'f', -1, 64), value != 0)
}

// A numberSource is where an Order finds the numbers that it goes by.
type numberSource struct {
	header   string
	function func(*kafka.Message) (int64, error)
	next     func(context.Context, string, []byte) (int64, error)
	err      error
}

func (s numberSource) reader(options *order.Options) func(*kafka.Message) (int64, error) {
	switch {
	case s.function != nil:
		return func(message *kafka.Message) (number int64, err error) {
			defer recoverAs(&err)
			return s.function(message)
		}
	case s.header != "":
		return func(message *kafka.Message) (int64, error) {
			// Of several with one name the last counts, as with Java's lastHeader.
			for _, header := range slices.Backward(message.Headers) {
				if header.Key == s.header {
					return options.ParseHeader(header.Value), nil
				}
			}
			return order.Unknown, nil
		}
	default:
		return func(message *kafka.Message) (int64, error) { return timestampOf(message), nil }
	}
}

func timestampOf(message *kafka.Message) int64 {
	return max(message.Timestamp.UnixMilli(), order.Unknown)
}
