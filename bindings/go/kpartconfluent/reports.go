package kpartconfluent

import (
	"encoding/json"
	"log/slog"

	"kpart/internal/order"
)

// A Notice is something that the consumer's operator should know.
type Notice struct {
	// Code is stable. It is one of those in docs/ordering.md, or "handler_failed", "order_unreadable" or
	// "client_error".
	Code string
	// Text is a sentence.
	Text    string
	Cluster int
	// Topic and Key are empty, and Partition and Offset -1, where they do not apply.
	Topic     string
	Partition int32
	Offset    int64
	Key       []byte
	// Err is the handler's or the client's error, if there is one.
	Err error
}

// Error lets a notice be the reason why [OrderedConsumer.Run] stopped.
func (n Notice) Error() string { return "kpart: " + n.Text }

func noticeOf(action order.Action) Notice {
	source := action.Source
	return Notice{action.Code, action.Text, source.Cluster, source.Topic, source.Partition, action.Offset, action.Key, nil}
}

func noticeAbout(record *delivery, code, text string, err error) Notice {
	source := sourceOf(record.cluster, record.message.TopicPartition)
	offset := int64(record.message.TopicPartition.Offset)
	return Notice{code, text, source.Cluster, source.Topic, source.Partition, offset, record.message.Key, err}
}

func clientNotice(cluster int, text string, err error) Notice {
	return Notice{Code: "client_error", Text: text, Cluster: cluster, Partition: order.Unknown, Offset: order.Unknown, Err: err}
}

func (c *OrderedConsumer) notify(n Notice) {
	if c.options.OnNotice != nil {
		c.options.OnNotice(n)
		return
	}
	details := []any{"code", n.Code, "cluster", n.Cluster}
	if n.Topic != "" {
		details = append(details, "topic", n.Topic, "partition", n.Partition, "offset", n.Offset, "key", string(n.Key))
	}
	if n.Err != nil {
		details = append(details, "error", n.Err)
	}
	slog.Warn(n.Error(), details...)
}

// Stats is a consumer's state at one moment. docs/ordering.md explains each field under its JSON name.
type Stats struct {
	Buffered      int `json:"buffered"`
	BufferedBytes int `json:"buffered_bytes"`
	Running       int `json:"running"`
	Retrying      int `json:"retrying"`
	Keys          int `json:"keys"`
	ParkedKeys    int `json:"parked_keys"`

	Received       int64 `json:"received"`
	Done           int64 `json:"done"`
	Failed         int64 `json:"failed"`
	DeadLettered   int64 `json:"dead_lettered"`
	Skipped        int64 `json:"skipped"`
	Reread         int64 `json:"reread"`
	Commits        int64 `json:"commits"`
	CommitFailures int64 `json:"commit_failures"`

	ClustersDown []int            `json:"clusters_down"`
	Partitions   []PartitionStats `json:"partitions"`
	// HotKeys and StuckKeys have the worst first.
	HotKeys   []KeyStats `json:"hot_keys"`
	StuckKeys []KeyStats `json:"stuck_keys"`
	// Order is nil without resequencing.
	Order *OrderStats `json:"order"`
}

// PartitionStats describes one assigned partition in one cluster.
type PartitionStats struct {
	Cluster   int    `json:"cluster"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Position  int64  `json:"position"`
	Committed int64  `json:"committed"`
	Buffered  int    `json:"buffered"`
	Paused    bool   `json:"paused"`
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
		err = json.Unmarshal(text, &stats)
	}
	return stats, err
}
