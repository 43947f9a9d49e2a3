// Command consume follows the consumer protocol of tests/live/README.md:
//
//	consume SETTINGS
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"kpart/kpartconfluent"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

type settings struct {
	Clusters         []*kafka.ConfigMap
	Topic            string
	Journal          string
	Workers          int
	MaxBuffered      int    `json:"max_buffered"`
	MaxBufferedBytes int    `json:"max_buffered_bytes"`
	DrainTimeoutMs   int    `json:"drain_timeout_ms"`
	MetadataBytes    int    `json:"metadata_bytes"`
	HotKeys          string `json:"hot_keys"`
	DeadLetterAfter  int    `json:"dead_letter_after"`
	ClusterDown      string `json:"cluster_down"`
	Batch            int
	Future           bool
	Operator         string
	OtherTopics      []string `json:"other_topics"`
	PoisonWaitMs     int      `json:"poison_wait_ms"`
	HandlerTimeoutMs int      `json:"handler_timeout_ms"`
	StuckAfterMs     int      `json:"stuck_after_ms"`
	OrderBy          string   `json:"order_by"`
	KeyHeader        string   `json:"key_header"`
	KeyName          string   `json:"key_name"`
	AcrossTopics     bool     `json:"across_topics"`
	GrowthWaitMs     int      `json:"growth_wait_ms"`
	Move             []string
	Order            struct {
		By            string
		Header, Field string
		Lookup        *bool
		MaxIdleKeys   int `json:"max_idle_keys"`
		MaxDisorderMs int `json:"max_disorder_ms"`
		MaxFutureMs   int `json:"max_future_ms"`
		GapTimeoutMs  int `json:"gap_timeout_ms"`
	}
}

func main() {
	var ended kpartconfluent.Notice
	if err := run(os.Args[1]); errors.As(err, &ended) {
		fmt.Fprintln(os.Stderr, "error", ended.Code, ended.Text)
		os.Exit(1)
	} else if err != nil {
		log.Fatal(err)
	}
}

func run(text string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	var given settings
	if err := json.Unmarshal([]byte(text), &given); err != nil {
		return err
	}
	journal, err := openJournal(given.Journal)
	if err != nil {
		return err
	}
	consumer, err := given.consumer(journal)
	if err != nil {
		return err
	}
	if given.Operator != "" {
		go operate(consumer, given.Operator)
	}
	return consumer.Run(ctx)
}

func (s settings) consumer(journal *journal) (*kpartconfluent.OrderedConsumer, error) {
	topics, handler := append(s.OtherTopics, s.Topic), journal.handle
	if s.Batch > 0 {
		return kpartconfluent.NewBatchConsumer(s.Clusters[0], topics, s.Batch, journal.handleBatch, s.options(journal))
	}
	if s.Future {
		handler = func(ctx context.Context, record kpartconfluent.Record) error {
			return kpartconfluent.Later(func() error { return journal.handle(ctx, record) })
		}
	}
	return kpartconfluent.NewOrderedConsumer(s.Clusters[0], topics, handler, s.options(journal))
}

func (s settings) options(journal *journal) *kpartconfluent.ConsumerOptions {
	options := &kpartconfluent.ConsumerOptions{
		Workers:          s.Workers,
		MaxBuffered:      s.MaxBuffered,
		ParkHotKeys:      s.HotKeys == "park",
		PauseHotKeys:     s.HotKeys == "pause",
		MaxBufferedBytes: s.MaxBufferedBytes,
		DrainTimeout:     milliseconds(s.DrainTimeoutMs),
		MetadataBytes:    s.MetadataBytes,
		MaxRetryBackoff:  milliseconds(200),
		CommitInterval:   milliseconds(200),
		DeadLetterAfter:  s.DeadLetterAfter,
		DeadLetter:       journal.deadLetter,
		OtherClusters:    s.Clusters[1:],
		ContinueWhenDown: s.ClusterDown == "continue",
		PoisonWait:       milliseconds(s.PoisonWaitMs),
		HandlerTimeout:   milliseconds(s.HandlerTimeoutMs),
		StuckAfter:       milliseconds(s.StuckAfterMs),
		OrderByPartition: s.OrderBy == "partition",
		KeyHeader:        s.KeyHeader,
		KeyName:          s.KeyName,
		AcrossTopics:     s.AcrossTopics,
		GrowthWait:       milliseconds(s.GrowthWaitMs),
		OnNotice: func(notice kpartconfluent.Notice) {
			if notice.Code == "cluster_down" {
				journal.write("down", []byte("-"), 0)
			}
			fmt.Fprintln(os.Stderr, "notice", notice.Code, notice.Text)
		},
	}
	if s.Move != nil {
		options.Move = &kpartconfluent.Move{From: s.Move[0], To: s.Move[1]}
	}
	if s.KeyName != "" {
		options.KeyFunc = func(message *kafka.Message) ([]byte, error) { return behaviourOf(message).key, nil }
	}
	if s.Operator != "" {
		options.OnAssign, options.OnRevoke = journal.assigned, journal.revoked
	}
	switch order := s.Order; order.By {
	case "timestamp":
		options.Order = kpartconfluent.ByTimestamp{MaxDisorder: milliseconds(order.MaxDisorderMs), MaxFuture: milliseconds(order.MaxFutureMs)}
	case "sequence":
		by := kpartconfluent.BySequence{Header: order.Header, GapTimeout: milliseconds(order.GapTimeoutMs), MaxIdleKeys: order.MaxIdleKeys}
		if order.Lookup == nil || *order.Lookup {
			by.Next = journal.next
		}
		if order.Field != "" {
			by.Func = func(message *kafka.Message) (int64, error) {
				var fields map[string]int64
				err := json.Unmarshal(message.Value, &fields)
				return fields[order.Field], err
			}
		}
		options.Order = by
	}
	return options
}

func milliseconds(count int) time.Duration { return time.Duration(count) * time.Millisecond }
