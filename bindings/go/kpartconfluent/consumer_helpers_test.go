package kpartconfluent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A rig is a mock broker with one partition of "orders", and a record of what a consumer of it does.
type rig struct {
	*testing.T
	cluster  *kafka.MockCluster
	producer *kafka.Producer

	lock    sync.Mutex
	handled []string
	notices []Notice
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return anotherRig(t)
}

func anotherRig(t *testing.T) *rig {
	cluster := mockCluster(t, 1)
	producer, err := kafka.NewProducer(&kafka.ConfigMap{
		"bootstrap.servers": cluster.BootstrapServers(), "log_level": 0, "go.events.channel.size": 100, "go.produce.channel.size": 1,
	})
	check(t, err)
	t.Cleanup(producer.Close)
	return &rig{T: t, cluster: cluster, producer: producer}
}

// message makes "a1" a record with the key "a", the value "a1" and the header seq=1.
func message(name string) *kafka.Message {
	key := strings.TrimRight(name, "0123456789")
	made := addressed([]byte(key), 0)
	made.Value, made.Headers = []byte(name), []kafka.Header{{Key: "seq", Value: []byte(name[len(key):])}}
	return made
}

func numbered(key string, count int) (names []string) {
	for number := range count {
		names = append(names, fmt.Sprint(key, number+1))
	}
	return names
}

func (r *rig) write(names ...string) {
	var messages []*kafka.Message
	for _, name := range names {
		messages = append(messages, message(name))
	}
	r.send(messages...)
}

func (r *rig) send(messages ...*kafka.Message) {
	reports := make(chan kafka.Event, len(messages))
	for _, message := range messages {
		check(r.T, r.producer.Produce(message, reports))
	}
	for range messages {
		check(r.T, receive(r.T, reports).(*kafka.Message).TopicPartition.Error)
	}
}

// config chooses KIP-848, with which the mock assigns at once and not after three seconds.
func (r *rig) config(extra kafka.ConfigMap) *kafka.ConfigMap {
	config := kafka.ConfigMap{
		"bootstrap.servers": r.cluster.BootstrapServers(), "group.id": "group", "group.protocol": "consumer",
		"auto.offset.reset": "earliest", "log_level": 0,
	}
	maps.Copy(config, extra)
	return &config
}

// note is a handler that succeeds.
func (r *rig) note(_ context.Context, record Record) error {
	r.lock.Lock()
	defer r.lock.Unlock()
	name := string(record.Value)
	if record.Late {
		name += " late"
	}
	r.handled = append(r.handled, name)
	return nil
}

func (r *rig) noted(prefix string) []string {
	r.lock.Lock()
	defer r.lock.Unlock()
	return slices.DeleteFunc(slices.Clone(r.handled), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}

// expect waits for as many records with the prefix as are wanted, which must be these in this order.
func (r *rig) expect(prefix string, want ...string) {
	r.Helper()
	eventually(r.T, fmt.Sprintf("%.100s are handled", fmt.Sprint(want)), func() bool { return len(r.noted(prefix)) >= len(want) })
	if got := r.noted(prefix); !slices.Equal(got, want) {
		r.Fatalf("handled %v; want %v", got, want)
	}
}

func (r *rig) notice(code string) (found Notice) {
	r.Helper()
	eventually(r.T, "there is a notice "+code, func() bool {
		r.lock.Lock()
		defer r.lock.Unlock()
		index := slices.IndexFunc(r.notices, func(notice Notice) bool { return notice.Code == code })
		if index >= 0 {
			found = r.notices[index]
		}
		return index >= 0
	})
	return found
}

func (r *rig) committed() kafka.Offset {
	client, err := kafka.NewConsumer(r.config(kafka.ConfigMap{"group.protocol": "classic"}))
	check(r.T, err)
	defer client.Close()
	stored, err := client.Committed([]kafka.TopicPartition{addressed(nil, 0).TopicPartition}, milliseconds(patience))
	check(r.T, err)
	check(r.T, stored[0].Error)
	return stored[0].Offset
}

type running struct {
	*OrderedConsumer
	t      *testing.T
	cancel context.CancelFunc
	ended  chan struct{}
	err    error
}

func (r *rig) run(handler Handler, options ConsumerOptions) *running {
	return r.runWith(nil, handler, options)
}

func (r *rig) runWith(extra kafka.ConfigMap, handler Handler, options ConsumerOptions) *running {
	r.Helper()
	options.OnNotice = func(notice Notice) {
		r.lock.Lock()
		defer r.lock.Unlock()
		r.notices = append(r.notices, notice)
	}
	consumer, err := NewOrderedConsumer(r.config(extra), []string{"orders"}, handler, &options)
	check(r.T, err)
	ctx, cancel := context.WithCancel(context.Background())
	run := &running{OrderedConsumer: consumer, t: r.T, cancel: cancel, ended: make(chan struct{})}
	go func() {
		defer close(run.ended)
		run.err = consumer.Run(ctx)
	}()
	r.Cleanup(func() { run.stop() })
	return run
}

func (r *running) result() error {
	receive(r.t, r.ended)
	return r.err
}

func (r *running) wantError(code string) {
	r.t.Helper()
	var ended Notice
	if err := r.result(); !errors.As(err, &ended) || ended.Code != code {
		r.t.Errorf("got %v; want %s", err, code)
	}
}

func (r *running) stop() error {
	r.cancel()
	return r.result()
}

func (r *running) statsWhen(what string, holds func(Stats) bool) (stats Stats) {
	r.t.Helper()
	eventually(r.t, what, func() bool {
		var err error
		stats, err = r.Stats()
		check(r.t, err)
		return holds(stats)
	})
	return stats
}

const (
	soon  = time.Millisecond
	never = time.Hour
)
