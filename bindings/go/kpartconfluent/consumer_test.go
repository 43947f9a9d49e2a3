package kpartconfluent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func TestKeysStayInOrderThroughRandomFailures(t *testing.T) {
	for _, park := range []bool{false, true} {
		t.Run(fmt.Sprint("park=", park), func(t *testing.T) {
			r, random := newRig(t), rand.New(rand.NewPCG(1, 2))
			var names []string
			counts, failing := map[string]int{}, map[string]bool{}
			for range 1000 {
				key := string(rune('a' + random.IntN(1+random.IntN(20))))
				counts[key]++
				names = append(names, fmt.Sprint(key, counts[key]))
				failing[names[len(names)-1]] = random.IntN(20) == 0
			}
			r.write(names...)
			consumer := r.run(func(ctx context.Context, record Record) error {
				if runtime.Gosched(); failing[string(record.Value)] && record.Attempt == 1 {
					return errors.New("once")
				}
				return r.note(ctx, record)
			}, ConsumerOptions{MaxBuffered: 300, PauseHotKeys: !park, RetryBackoff: soon})
			for key, count := range counts {
				r.expect(key, numbered(key, count)...)
			}
			check(t, consumer.stop())
			if got := r.committed(); got != 1000 {
				t.Errorf("committed %v", got)
			}
		})
	}
}

func TestAPanicOrGoexitIsAFailedAttempt(t *testing.T) {
	r := newRig(t)
	r.write("a1", "a2")
	r.run(func(ctx context.Context, record Record) error {
		switch record.Attempt {
		case 1:
			panic("out of cheese")
		case 2:
			runtime.Goexit()
		}
		return r.note(ctx, record)
	}, ConsumerOptions{Workers: 1, RetryBackoff: soon})
	r.expect("a", "a1", "a2")
	notice := r.notice("handler_failed")
	if text := notice.Err.Error(); !strings.Contains(text, "out of cheese") || !strings.Contains(text, "consumer_test.go") {
		t.Errorf("the notice lacks the panic or its stack: %s", text)
	}
	if notice.Topic != "orders" || notice.Offset != 0 || string(notice.Key) != "a" {
		t.Errorf("got %#v", notice)
	}
}

func TestDeadLetters(t *testing.T) {
	r := newRig(t)
	r.write("a1", "a2", "a3")
	causes := make(chan string, 10)
	var refusedOnce atomic.Bool
	consumer := r.run(func(ctx context.Context, record Record) error {
		switch string(record.Value) {
		case "a1":
			return fmt.Errorf("attempt %d", record.Attempt)
		case "a2":
			return fmt.Errorf("%w: attempt %d", ErrDeadLetter, record.Attempt)
		}
		return r.note(ctx, record)
	}, ConsumerOptions{RetryBackoff: soon, DeadLetterAfter: 3, PoisonWait: -1, DeadLetter: func(_ context.Context, record Record, cause error) error {
		if !refusedOnce.Swap(true) {
			panic("the dead-letter topic is down")
		}
		causes <- fmt.Sprintf("%s %v", record.Value, cause)
		return nil
	}})
	r.expect("a", "a3")
	for _, want := range []string{"a1 attempt 3", "a2 kpart: dead letter: attempt 1"} {
		if got := receive(t, causes); got != want {
			t.Errorf("got %q; want %q", got, want)
		}
	}
	consumer.statsWhen("both are counted", func(stats Stats) bool { return stats.DeadLettered == 2 })
}

func TestWithoutADeadLetterFunctionARecordIsRetried(t *testing.T) {
	r := newRig(t)
	r.write("a1")
	r.run(func(ctx context.Context, record Record) error {
		if record.Attempt == 1 {
			return errors.Join(ErrDeadLetter, RetryAfter(soon))
		}
		return r.note(ctx, record)
	}, ConsumerOptions{RetryBackoff: never, MaxRetryBackoff: never})
	r.expect("a", "a1")
}

func TestATimeoutCancelsTheContextAndSaysSo(t *testing.T) {
	r := newRig(t)
	r.write("a1")
	r.run(func(ctx context.Context, record Record) error {
		if record.Attempt == 1 {
			<-ctx.Done()
			return ctx.Err()
		}
		return Later(func() error { return r.note(ctx, record) })
	}, ConsumerOptions{HandlerTimeout: 200 * time.Millisecond})
	r.expect("a", "a1")
	if err := r.notice("handler_failed").Err; !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestAKeyFunctionOrHookThatFailsEndsTheRunBeforeAnyRecord(t *testing.T) {
	r := newRig(t)
	r.write("a1")
	for _, options := range []ConsumerOptions{
		{KeyName: "broken", KeyFunc: func(*kafka.Message) ([]byte, error) { panic("out of cheese") }},
		{OnAssign: func(context.Context, []kafka.TopicPartition) error { return errors.New("no state") }},
	} {
		r.run(r.note, options).wantError("callback_failed")
		if handled := r.noted("a"); len(handled) > 0 || r.committed() > 0 {
			t.Errorf("handled %v, and committed %v", handled, r.committed())
		}
	}
}

func TestNullKeysRunSideBySideAndTheEmptyKeyDoesNot(t *testing.T) {
	r := newRig(t)
	r.send(addressed([]byte{}, 0), addressed([]byte{}, 0), addressed(nil, 0), addressed(nil, 0))
	gate, started := make(chan struct{}), make(chan kafka.Offset, 4)
	defer close(gate)
	consumer := r.run(func(_ context.Context, record Record) error {
		started <- record.TopicPartition.Offset
		<-gate
		return nil
	}, ConsumerOptions{})
	for range 3 {
		if receive(t, started) == 1 {
			t.Error("the second empty key started beside the first")
		}
	}
	consumer.statsWhen("three of four run", func(stats Stats) bool { return stats.Buffered == 4 && stats.Running == 3 })
}

func TestStoppingLetsAHandlerFinishWithItsContextAlive(t *testing.T) {
	r := newRig(t)
	r.write("a1", "a2")
	started, gate := make(chan context.Context, 2), make(chan struct{})
	consumer := r.run(func(ctx context.Context, _ Record) error {
		started <- ctx
		<-gate
		time.Sleep(100 * time.Millisecond)
		return ctx.Err()
	}, ConsumerOptions{DrainTimeout: patience})
	ctx := receive(t, started)
	consumer.cancel()
	close(gate)
	check(t, consumer.result())
	if got := r.committed(); got != kafka.Offset(1+len(started)) || ctx.Err() == nil {
		t.Errorf("committed %v after %d records, and the context ended with %v", got, 1+len(started), ctx.Err())
	}
	if consumer.Run(context.Background()) == nil {
		t.Error("it ran twice")
	}
}

func TestAHandlerThatOutlastsTheDrainIsCancelledAndNotCommitted(t *testing.T) {
	r := newRig(t)
	r.write("a1", "a2")
	consumer := r.run(func(ctx context.Context, record Record) error {
		if r.note(ctx, record); string(record.Value) == "a2" {
			<-ctx.Done()
		}
		return nil
	}, ConsumerOptions{DrainTimeout: time.Second, CommitInterval: soon})
	r.expect("a", "a1", "a2")
	eventually(t, "the first is committed", func() bool { return r.committed() == 1 })
	consumer.cancel()
	consumer.wantError("drain_timeout")
	consumer.statsWhen("the handler has returned", func(stats Stats) bool { return stats.Running == 0 })
	if got := r.committed(); got != 1 {
		t.Errorf("committed %v", got)
	}
}

func TestALostPartitionCancelsItsHandlersAndComesAgain(t *testing.T) {
	r := newRig(t)
	r.write("a1", "a2")
	var first atomic.Bool
	stall := make(chan struct{})
	short := kafka.ConfigMap{"statistics.interval.ms": 50, "max.poll.interval.ms": 1500}
	r.runWith(short, func(ctx context.Context, record Record) error {
		if !first.Swap(true) {
			stall <- struct{}{}
			<-ctx.Done()
			return ctx.Err()
		}
		return r.note(ctx, record)
	}, ConsumerOptions{OnEvent: func(client *kafka.Consumer, _ kafka.Event) {
		if topics, _ := client.Subscription(); len(topics) == 0 {
			return
		}
		select {
		case <-stall:
			for !client.AssignmentLost() { // Holds up the loop until the client gives up on it
				time.Sleep(10 * time.Millisecond)
			}
		default:
		}
	}})
	r.expect("a", "a1", "a2")
}

func TestStatsNameAStuckKeyAndLeaveNoFieldOut(t *testing.T) {
	r := newRig(t)
	r.write("b1", "a1", "a2")
	consumer := r.run(func(_ context.Context, record Record) error {
		if string(record.Key) == "a" {
			return errors.New("always")
		}
		return nil
	}, ConsumerOptions{StuckAfter: 50 * time.Millisecond, Order: BySequence{Header: "seq"}})
	if notice := r.notice("stuck"); notice.Topic != "orders" {
		t.Errorf("got %#v", notice)
	}
	stats := consumer.statsWhen("one key is stuck", func(stats Stats) bool { return stats.Done == 1 && len(stats.StuckKeys) == 1 })
	if stuck := stats.StuckKeys[0]; *stuck.Key != "a" || stuck.Offset != 1 || stuck.Buffered != 2 || stats.Partitions[0].Position != 3 {
		t.Errorf("got %+v in %+v", stuck, stats)
	}
	text, err := consumer.scheduler.Stats()
	check(t, err)
	strict := json.NewDecoder(strings.NewReader(text))
	strict.DisallowUnknownFields()
	check(t, strict.Decode(&stats))
}

func TestAStopWhileTheBrokerIsDownSaysThatTheCommitFailed(t *testing.T) {
	r := newRig(t)
	r.write("a1")
	consumer := r.run(r.note, ConsumerOptions{CommitInterval: never, DrainTimeout: 100 * time.Millisecond})
	r.expect("a", "a1")
	check(t, r.cluster.SetBrokerDown(1))
	r.notice("cluster_down")
	consumer.cancel()
	consumer.wantError("commit_failed")
}

func TestWhatTheClientRefusesEndsTheRun(t *testing.T) {
	r := newRig(t)
	r.write("a1")
	r.runWith(kafka.ConfigMap{"no.such.setting": 1}, r.note, ConsumerOptions{}).wantError("client_failed")
	r.runWith(kafka.ConfigMap{"auto.offset.reset": "error"}, r.note, ConsumerOptions{}).wantError("no_offset")
}

func TestAPanicInACallbackStopsTheConsumerGracefully(t *testing.T) {
	options := ConsumerOptions{OnEvent: func(*kafka.Consumer, kafka.Event) { panic("out of cheese") }}
	newRig(t).runWith(kafka.ConfigMap{"statistics.interval.ms": 50}, ignore, options).wantError("callback_failed")
}
