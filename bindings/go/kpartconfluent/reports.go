package kpartconfluent

import (
	"encoding/json"
	"log/slog"
	"strings"

	"kpart/internal/metrics"
	"kpart/kpartconfluent/internal/order"
)

// A Notice is something that the consumer's operator should know.
type Notice struct {
	// Code is stable. docs/operating.md lists those of notices and those of errors.
	Code string
	// Text is a sentence.
	Text    string
	Cluster int
	// Topic and Key are empty, and Partition and Offset -1, where they do not apply.
	Topic     string
	Partition int32
	Offset    int64
	Key       []byte
	// Err is the error of the handler, client or other function that failed, if there is one.
	Err error
}

// Error lets a notice be the reason why [OrderedConsumer.Run] stopped.
func (n Notice) Error() string { return "kpart: " + n.Text }

func (n Notice) Unwrap() error { return n.Err }

func (c *OrderedConsumer) notify(told *order.Notice) {
	n := Notice{told.Code, told.Text, told.Cluster, told.Topic, order.Unknown, order.Unknown, told.Key, told.Err}
	if told.Partition != nil {
		n.Partition = *told.Partition
	}
	if told.Offset != nil {
		n.Offset = *told.Offset
	}
	switch {
	case c.options.OnNotice != nil:
		c.options.OnNotice(n)
	case told.Routine:
		slog.Info(n.Error(), "code", n.Code)
	default:
		slog.Warn(n.Error(), "code", n.Code)
	}
}

// Stats is a consumer's state at one moment. docs/operating.md explains each field under its JSON name.
type Stats struct {
	Buffered      int `json:"buffered"`
	BufferedBytes int `json:"buffered_bytes"`
	Running       int `json:"running"`
	Futures       int `json:"futures"`
	Stuck         int `json:"stuck"`
	Retrying      int `json:"retrying"`
	Keys          int `json:"keys"`
	ParkedKeys    int `json:"parked_keys"`

	Received       int64 `json:"received"`
	Done           int64 `json:"done"`
	Failed         int64 `json:"failed"`
	DeadLettered   int64 `json:"dead_lettered"`
	Skipped        int64 `json:"skipped"`
	Reread         int64 `json:"reread"`
	Deleted        int64 `json:"deleted"`
	Commits        int64 `json:"commits"`
	CommitFailures int64 `json:"commit_failures"`

	ClustersDown []int            `json:"clusters_down"`
	Partitions   []PartitionStats `json:"partitions"`
	// HotKeys and StuckKeys have the worst first.
	HotKeys   []KeyStats `json:"hot_keys"`
	StuckKeys []KeyStats `json:"stuck_keys"`
	// Order is nil without resequencing.
	Order *OrderStats `json:"order"`
	Moves []MoveStats `json:"moves"`
}

// MoveStats says how far a topic's move is. docs/moves.md explains each field under its JSON name.
type MoveStats struct {
	Topic          string  `json:"topic"`
	From           string  `json:"from"`
	To             string  `json:"to"`
	Automatic      bool    `json:"automatic"`
	State          string  `json:"state"`
	PartitionsLeft []int32 `json:"partitions_left"`
	OffsetsLeft    int64   `json:"offsets_left"`
	Waiting        int64   `json:"waiting"`
}

// PartitionStats describes one assigned partition in one cluster.
type PartitionStats struct {
	Cluster   int    `json:"cluster"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Position  int64  `json:"position"`
	Committed int64  `json:"committed"`
	Buffered  int    `json:"buffered"`
	Lag       int64  `json:"lag"`
	Paused    bool   `json:"paused"`
	Available bool   `json:"available"`
}

// KeyStats describes a key, and its oldest unfinished record.
type KeyStats struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// Key is for reading, and KeyHex is exact. Both are nil for the null key.
	Key      *string `json:"key"`
	KeyHex   *string `json:"key_hex"`
	Buffered int     `json:"buffered"`
	Parked   bool    `json:"parked"`
	Offset   int64   `json:"offset"`
	Attempts int     `json:"attempts"`
	AgeMs    int64   `json:"age_ms"`
}

// OrderStats describes resequencing. DisorderMs is the disorder seen, from which to choose MaxDisorder.
type OrderStats struct {
	Held       int   `json:"held"`
	Late       int64 `json:"late"`
	Duplicates int64 `json:"duplicates"`
	Gaps       int64 `json:"gaps"`
	Future     int64 `json:"future"`
	Unreadable int64 `json:"unreadable"`
	OutOfOrder int64 `json:"out_of_order"`
	DisorderMs struct {
		P50  int64 `json:"p50"`
		P99  int64 `json:"p99"`
		P999 int64 `json:"p999"`
		Max  int64 `json:"max"`
	} `json:"disorder_ms"`
}

// Stats may be called at any time, from any goroutine. It walks every buffered key.
func (c *OrderedConsumer) Stats() (stats Stats, err error) {
	text, err := c.scheduler.Stats()
	if err == nil {
		err = json.Unmarshal([]byte(text), &stats)
	}
	return stats, err
}

// Health is what a consumer is doing, and whether it is alive.
type Health struct {
	// State is one of those in docs/operating.md.
	State string
	// Healthy is false if the consumer has ended or hangs.
	Healthy bool
	// Problems has a sentence about each thing that is wrong, inside the process or outside.
	Problems []string
}

// Health is for a liveness probe. It may be called at any time, from any goroutine.
func (c *OrderedConsumer) Health() Health {
	text, err := c.scheduler.Health()
	if err != nil {
		return Health{State: "failed", Problems: []string{err.Error()}}
	}
	lines := strings.Split(text, "\n")
	return Health{State: lines[1], Healthy: lines[0] == "healthy", Problems: lines[2:]}
}

func init() {
	metrics.Of = func(consumer any) (families []metrics.Family, err error) {
		text, err := consumer.(*OrderedConsumer).scheduler.Metrics()
		if err == nil {
			err = json.Unmarshal([]byte(text), &families)
		}
		return families, err
	}
}
