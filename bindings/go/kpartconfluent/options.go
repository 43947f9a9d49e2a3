package kpartconfluent

import (
	"context"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// ConsumerOptions tunes an [OrderedConsumer]. A field that is left out keeps the default that
// docs/ordering.md gives.
type ConsumerOptions struct {
	// Workers is the most handlers that run at once.
	Workers int `option:"workers"`
	// MaxBuffered and MaxBufferedBytes bound the records that are read and not yet finished.
	MaxBuffered      int `option:"max_buffered"`
	MaxBufferedBytes int `option:"max_buffered_bytes"`
	// A key that would fill the buffer is parked where it can be: its records are read again later, and the
	// other keys go on. ParkHotKeys insists on that. PauseHotKeys makes the key's partition wait instead.
	ParkHotKeys  bool `option:"hot_keys=park"`
	PauseHotKeys bool `option:"hot_keys=pause"`
	// MaxPerKey parks a key as soon as it has this many records in memory.
	MaxPerKey int `option:"max_per_key"`

	// RetryBackoff is the wait after a record's first failure. It doubles up to MaxRetryBackoff.
	RetryBackoff    time.Duration `option:"retry_backoff_ms"`
	MaxRetryBackoff time.Duration `option:"retry_backoff_max_ms"`
	// DeadLetter takes over a record, with its last error, after DeadLetterAfter attempts or when the
	// handler returns [ErrDeadLetter]. The key moves on once it returns nil.
	DeadLetter      func(ctx context.Context, record Record, cause error) error `option:"has_dead_letter=true"`
	DeadLetterAfter int                                                         `option:"dead_letter_after"`
	// PoisonWait is how long a record must fail before it is dead-lettered, while no other succeeds. With -1
	// there is no wait.
	PoisonWait time.Duration `option:"poison_wait_ms,none"`
	// HandlerTimeout cancels the context of a call that has taken this long.
	HandlerTimeout time.Duration `option:"handler_timeout_ms"`

	// Records are ordered by their own keys, or else by a header, by what KeyFunc gives, or by partition.
	// KeyFunc needs a KeyName that changes when it does. Its nil means no order, and its error stops the consumer.
	KeyHeader        string                               `option:"key_header"`
	KeyFunc          func(*kafka.Message) ([]byte, error) `option:"has_key_function=true"`
	KeyName          string                               `option:"key_name"`
	OrderByPartition bool                                 `option:"order_by=partition"`
	// AcrossTopics gives a key one order in all the topics, which must be partitioned alike.
	AcrossTopics bool `option:"across_topics"`

	// CommitInterval is the time between commits.
	CommitInterval time.Duration `option:"commit_interval_ms"`
	// MetadataBytes is the broker's offset.metadata.max.bytes. With -1, commits have no metadata.
	MetadataBytes int `option:"metadata_bytes,none"`
	// DrainTimeout is how long a rebalance or a stop waits for running handlers. By default, and at most, it
	// is as long as the group waits.
	DrainTimeout time.Duration `option:"drain_timeout_ms"`
	// StuckAfter is the age at which a key's unfinished record is reported.
	StuckAfter time.Duration `option:"stuck_after_ms"`

	// Order is nil for the order of the log, or a [ByTimestamp] or [BySequence].
	Order Order
	// DivertLate gets late records in place of the handler. FailOnLate makes one stop the consumer.
	// With neither, the handler gets them with Late set.
	DivertLate Handler `option:"late=divert"`
	FailOnLate bool    `option:"late=fail"`

	// Move keeps each key's order while the producers change their scheme.
	Move *Move
	// MoveGrace is how long a record that was sent before a switch may take to land. With -1 there is no wait.
	MoveGrace time.Duration `option:"move_grace_ms,none"`
	// GrowthWait is how long producers may take to notice added partitions. IgnoreGrowth gives up the order
	// of the keys that those move.
	GrowthWait   time.Duration `option:"growth_wait_ms"`
	IgnoreGrowth bool          `option:"on_growth=ignore"`

	// OtherClusters are read too. The group in the home cluster decides which partitions.
	OtherClusters []*kafka.ConfigMap
	// ContinueWhenDown goes on without a cluster that is down, whose records may then be late.
	ContinueWhenDown bool `option:"cluster_down=continue"`

	// OnAssign runs before the partitions' first handler. OnRevoke runs before their next owner starts, unless
	// they are lost already. An error or a panic in either stops the consumer.
	OnAssign func(ctx context.Context, partitions []kafka.TopicPartition) error            `option:"has_hooks=true"`
	OnRevoke func(ctx context.Context, partitions []kafka.TopicPartition, lost bool) error `option:"has_hooks=true"`

	// OnNotice is told of failed handlers, stuck keys, clusters that are down and the like. A panic in it
	// stops the consumer. The default logs them with [log/slog].
	OnNotice func(Notice)
	// OnEvent gets the events that the consumer has no use for, such as [kafka.Stats] and
	// [kafka.OAuthBearerTokenRefresh]. It must not poll, commit, assign or close the client.
	OnEvent func(client *kafka.Consumer, event kafka.Event)
}

// A Move makes a key's records in its new partition wait for those in its old one. See docs/moves.md.
type Move struct {
	// From is the old scheme or client and the old partition count, such as "crc32:6".
	From string `option:"move_from"`
	// To is the new scheme or client, such as "murmur2". The new count is the topic's own.
	To string `option:"move_to"`
	// Topics are those that move, unless all of the consumer's do.
	Topics []string `option:"move_topics"`
}

// An Order is a [ByTimestamp] or a [BySequence].
type Order interface {
	source() numberSource
}

// ByTimestamp restores the order of sending, as far as the producers' clocks agree.
type ByTimestamp struct {
	// MaxDisorder is how long to wait for an earlier record.
	MaxDisorder time.Duration `option:"max_disorder_ms"`
	// MaxFuture is how far ahead of this machine's clock a timestamp is still believed.
	MaxFuture time.Duration `option:"max_future_ms"`
	// Header, or else Func, gives Unix milliseconds to use in place of the record's own timestamp.
	Header       string       `option:"header"`
	HeaderFormat HeaderFormat `option:"header_format"`
	Func         func(*kafka.Message) (int64, error)
}

// BySequence restores each key's order exactly, from a number that rises by one with each of its records.
type BySequence struct {
	// Header, or else Func, gives the number. A record without one is late.
	Header       string       `option:"header"`
	HeaderFormat HeaderFormat `option:"header_format"`
	Func         func(*kafka.Message) (int64, error)
	// First is a key's first number, if that is not 1.
	First *int64 `option:"first_sequence"`
	// GapTimeout is how long to wait for a missing number.
	GapTimeout time.Duration `option:"gap_timeout_ms"`
	// Next asks your sink which number is due for a key that is first seen midway, as after a restart.
	// It gives -1 if the sink has none, and an error stops the consumer. It runs on several goroutines.
	Next func(ctx context.Context, topic string, key []byte) (int64, error) `option:"unknown_keys=lookup"`
	// AdoptUnknownKeys starts such a key at once. With neither, it is held for GapTimeout.
	AdoptUnknownKeys bool `option:"unknown_keys=adopt"`
	// MaxIdleKeys bounds the keys whose next number is remembered while none of their records is held.
	MaxIdleKeys int `option:"max_idle_keys"`
	// KeepDuplicates treats a known repeat as late, where it would be counted and dropped.
	KeepDuplicates bool `option:"duplicates=late"`
}

// A HeaderFormat is how a header spells a number.
type HeaderFormat string

// Decimal text is the default. The others are big-endian, as Java's serializers write them.
const (
	HeaderDecimal HeaderFormat = "decimal"
	HeaderInt32   HeaderFormat = "int32"
	HeaderInt64   HeaderFormat = "int64"
)
