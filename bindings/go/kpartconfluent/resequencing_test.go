package kpartconfluent

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"kpart"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func TestBySequenceFromABinaryHeader(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"a3", "a1", "a1", "a2"} {
		record := message(name)
		record.Headers = []kafka.Header{{Key: "seq", Value: kpart.LongKey(9)}, {Key: "seq", Value: kpart.LongKey(int64(name[1] - '0'))}}
		r.send(record)
	}
	consumer := r.run(r.note, ConsumerOptions{Order: BySequence{Header: "seq", HeaderFormat: HeaderInt64, GapTimeout: never}})
	r.expect("a", "a1", "a2", "a3")
	consumer.statsWhen("the duplicate is counted", func(stats Stats) bool { return stats.Order.Duplicates == 1 })
	eventually(t, "no payload is left", func() bool { stats, _ := consumer.Stats(); return stats.Buffered == 0 })
}

func TestAFuncThatPanicsMakesItsRecordLate(t *testing.T) {
	r := newRig(t)
	r.write("a1", "a0", "b")
	fromValue := func(message *kafka.Message) (int64, error) { return int64(message.Value[1] - '0'), nil }
	r.run(r.note, ConsumerOptions{Order: BySequence{Func: fromValue, First: new(int64), GapTimeout: never}})
	r.expect("a", "a0", "a1")
	r.expect("b", "b late")
	if notice := r.notice("order_unreadable"); !strings.Contains(notice.Text, "out of range") {
		t.Errorf("got %#v", notice)
	}
}

func TestTheSinkSaysWhereAKeyGoesOn(t *testing.T) {
	r := newRig(t)
	r.write("a8", "a7")
	cause := errors.New("the sink is down")
	consumer := r.run(r.note, ConsumerOptions{Order: BySequence{
		Header: "seq", GapTimeout: never,
		Next: func(_ context.Context, _ string, key []byte) (int64, error) {
			if string(key) != "a" {
				return 0, cause
			}
			return 7, nil
		},
	}})
	r.expect("a", "a7", "a8")
	r.write("b5")
	if err := consumer.result(); !errors.Is(err, cause) || r.committed() != 2 {
		t.Errorf("got %v, and committed %v", err, r.committed())
	}
}

// stamped runs far ahead of the clock, so that records alone move the watermark.
func stamped(name string, start time.Time, after time.Duration) *kafka.Message {
	record := message(name)
	record.Timestamp = start.Add(10*time.Minute + after)
	return record
}

var byStamp = ByTimestamp{MaxDisorder: time.Second, MaxFuture: never}

func TestLateRecordsAreDivertedOrFatal(t *testing.T) {
	for _, fatal := range []bool{false, true} {
		t.Run(map[bool]string{false: "divert", true: "fail"}[fatal], func(t *testing.T) {
			r, now := newRig(t), time.Now()
			r.send(stamped("a2", now, 2*soon), stamped("a1", now, soon), stamped("z1", now, time.Minute))
			diverted := make(chan string, 1)
			options := ConsumerOptions{Order: byStamp, FailOnLate: fatal}
			if !fatal {
				options.DivertLate = func(_ context.Context, record Record) error {
					diverted <- string(record.Value)
					return nil
				}
			}
			consumer := r.run(r.note, options)
			r.expect("a", "a1", "a2")
			r.send(stamped("a0", now, 0))
			var notice Notice
			if !fatal && receive(t, diverted) != "a0" || fatal && (!errors.As(consumer.result(), &notice) || notice.Code != "late") {
				t.Errorf("the late record was not told apart: %#v", notice)
			}
			r.expect("a", "a1", "a2")
		})
	}
}

func TestTwoClustersMergeAndResume(t *testing.T) {
	home, other := newRig(t), anotherRig(t)
	options := ConsumerOptions{
		Order:         BySequence{Header: "seq", GapTimeout: never, Next: func(context.Context, string, []byte) (int64, error) { return int64(len(home.noted("a"))) + 1, nil }},
		OtherClusters: []*kafka.ConfigMap{other.config(kafka.ConfigMap{"group.protocol": "classic"})},
	}
	handler := func(ctx context.Context, record Record) error {
		if record.Cluster != int(record.Value[1]-'0')%2 {
			t.Errorf("%s is said to come from cluster %d", record.Value, record.Cluster)
		}
		return home.note(ctx, record)
	}
	home.write("a2", "a4", "a6")
	other.write("a1", "a3")
	consumer := home.run(handler, options)
	home.expect("a", numbered("a", 4)...)
	check(t, consumer.stop())

	other.write("a5", "a7")
	home.run(handler, options)
	home.expect("a", numbered("a", 7)...)
}

func TestAClusterThatComesUpWithAnotherCountIsRefused(t *testing.T) {
	home, other := newRig(t), mockCluster(t, 2)
	check(t, other.SetBrokerDown(1))
	home.write("a1")
	consumer := home.run(home.note, ConsumerOptions{
		Order: BySequence{Header: "seq"}, ContinueWhenDown: true,
		OtherClusters: []*kafka.ConfigMap{home.config(kafka.ConfigMap{"bootstrap.servers": other.BootstrapServers(), "reconnect.backoff.max.ms": 200})},
	})
	home.expect("a", "a1")
	if notice := home.notice("cluster_down"); notice.Cluster != 1 {
		t.Errorf("got %#v", notice)
	}
	check(t, other.SetBrokerUp(1))
	if err := consumer.result(); err == nil || !strings.Contains(err.Error(), "partition counts differ") {
		t.Errorf("got %v", err)
	}
}
