package kpartconfluent

import (
	"context"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func ignore(context.Context, Record) error { return nil }

func noNumber(*kafka.Message) (int64, error) { return 0, nil }

func noNext(context.Context, string, []byte) (int64, error) { return -1, nil }

func grouped(extra kafka.ConfigMap) *kafka.ConfigMap {
	config := kafka.ConfigMap{"group.id": "group", "bootstrap.servers": "never dialled"}
	maps.Copy(config, extra)
	return &config
}

func wantRefusal(t *testing.T, config *kafka.ConfigMap, options ConsumerOptions, want string) {
	t.Helper()
	if _, err := NewOrderedConsumer(config, []string{"orders"}, ignore, &options); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want a refusal that says %q", err, want)
	}
}

func TestUnsafeSettingsAreRefusedInEveryCluster(t *testing.T) {
	for want, config := range map[string]*kafka.ConfigMap{
		"enable.auto.commit":       grouped(kafka.ConfigMap{"enable.auto.commit": true}),
		"enable.auto.offset.store": grouped(kafka.ConfigMap{"enable.auto.offset.store": "true"}),
		"go.events.channel.enable": grouped(kafka.ConfigMap{"go.events.channel.enable": true}),
		"auto.commit.enable":       grouped(kafka.ConfigMap{"default.topic.config": kafka.ConfigMap{"auto.commit.enable": 1}}),
		"group.id":                 {},
		"a config":                 nil,
	} {
		wantRefusal(t, config, ConsumerOptions{}, want)
		wantRefusal(t, grouped(nil), ConsumerOptions{OtherClusters: []*kafka.ConfigMap{config}, Order: ByTimestamp{}}, want)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, options := range map[string]ConsumerOptions{
		"workers":            {Workers: -1},
		"max_disorder_ms":    {Order: ByTimestamp{MaxDisorder: 20}},
		"commit_interval_ms": {CommitInterval: -time.Second},
		"header_format":      {Order: BySequence{Header: "seq", HeaderFormat: "roman"}},
		"park":               {ParkHotKeys: true, Order: ByTimestamp{}},
		"PauseHotKeys":       {ParkHotKeys: true, PauseHotKeys: true},
		"DeadLetter":         {DeadLetterAfter: 3},
		"FailOnLate":         {DivertLate: ignore, FailOnLate: true},
		"key_name":           {KeyName: "customer"},
		"one ordering key":   {KeyHeader: "tenant", OrderByPartition: true},
		"such as crc32:6":    {Move: &Move{From: "crc32", To: "murmur2"}},
		"needs From and To":  {Move: &Move{}},
		"not among":          {Move: &Move{From: "crc32:6", To: "murmur2", Topics: []string{"orders", "other"}}},
		"needs a Header":     {Order: BySequence{}},
		"Func, not both":     {Order: ByTimestamp{Header: "sent", Func: noNumber}},
		"AdoptUnknownKeys":   {Order: BySequence{Header: "seq", Next: noNext, AdoptUnknownKeys: true}},
	} {
		wantRefusal(t, grouped(nil), options, want)
	}
	if _, err := NewOrderedConsumer(grouped(nil), nil, ignore, nil); err == nil {
		t.Error("no topics were accepted")
	}
	if _, err := NewOrderedConsumer(grouped(nil), []string{"orders"}, nil, nil); err == nil {
		t.Error("no handler was accepted")
	}
}

func TestCoreKnowsEveryOption(t *testing.T) {
	for _, options := range []ConsumerOptions{
		{
			Workers: 2, MaxBuffered: 100, MaxBufferedBytes: 1 << 20, ParkHotKeys: true, MaxPerKey: 10, MetadataBytes: -1,
			RetryBackoff: soon, MaxRetryBackoff: never, CommitInterval: never, DrainTimeout: never, StuckAfter: never,
		},
		{Move: &Move{From: "crc32:6", To: "java", Topics: []string{"orders"}}, MoveGrace: -1, GrowthWait: never, IgnoreGrowth: true},
		{PoisonWait: never, HandlerTimeout: never, KeyHeader: "tenant", AcrossTopics: true},
		{Order: &ByTimestamp{MaxDisorder: soon, MaxFuture: never, Header: "sent", HeaderFormat: HeaderInt64}, FailOnLate: true},
		{
			Order:      BySequence{Func: noNumber, First: new(int64), GapTimeout: never, AdoptUnknownKeys: true, MaxIdleKeys: 5, KeepDuplicates: true},
			DivertLate: ignore, OtherClusters: []*kafka.ConfigMap{grouped(nil)}, ContinueWhenDown: true, MetadataBytes: 1000,
		},
	} {
		_, err := NewOrderedConsumer(grouped(nil), []string{"orders"}, ignore, &options)
		check(t, err)
	}
}

func TestTheUsersConfigIsLeftAloneAndItsTopicSettingsHold(t *testing.T) {
	config := grouped(kafka.ConfigMap{"default.topic.config": kafka.ConfigMap{"auto.offset.reset": "earliest"}})
	consumer, err := NewOrderedConsumer(config, []string{"orders"}, ignore, &ConsumerOptions{ParkHotKeys: true})
	check(t, err)
	if flat := consumer.configs[0]; len(*config) != 3 || flat["auto.offset.reset"] != "earliest" || flat["default.topic.config"] != nil {
		t.Errorf("%v became %v", *config, flat)
	}
}
