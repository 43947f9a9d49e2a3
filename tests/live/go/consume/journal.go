package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"kpart/kpartconfluent"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

type journal struct{ file *os.File }

// A behaviour is a record's value.
type behaviour struct {
	N         int64
	SleepMs   int    `json:"sleep_ms"`
	WaitFor   string `json:"wait_for"`
	FailUntil string `json:"fail_until"`
	AskUntil  int    `json:"ask_until"`
	HangUntil int    `json:"hang_until"`
	Refuse    bool
	As        string
	key       []byte
}

func openJournal(path string) (*journal, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	return &journal{file}, err
}

func (j *journal) write(event string, key []byte, number int64) {
	if _, err := fmt.Fprintf(j.file, "%s %d %s %d\n", event, os.Getpid(), key, number); err != nil {
		log.Fatal(err)
	}
}

func (j *journal) handle(ctx context.Context, record kpartconfluent.Record) error {
	wanted := behaviourOf(record.Message)
	switch {
	case record.Attempt < wanted.AskUntil:
		return kpartconfluent.RetryAfter(milliseconds(10))
	case record.Attempt < wanted.HangUntil:
		<-ctx.Done()
		return ctx.Err()
	case wanted.Refuse:
		return kpartconfluent.ErrDeadLetter
	}
	if record.Late {
		j.write("late", wanted.key, wanted.N)
	}
	j.write("start", wanted.key, wanted.N)
	time.Sleep(milliseconds(wanted.SleepMs))
	for awaited(wanted.WaitFor) {
		time.Sleep(milliseconds(20))
	}
	if awaited(wanted.FailUntil) {
		j.write("fail", wanted.key, wanted.N)
		return errors.New("not cured yet")
	}
	j.write("done", wanted.key, wanted.N)
	return nil
}

func (j *journal) handleBatch(ctx context.Context, records []kpartconfluent.Record) error {
	j.write("batch", []byte("-"), int64(len(records)))
	for _, record := range records {
		if wanted := behaviourOf(record.Message); len(records) > 1 && (wanted.Refuse || awaited(wanted.FailUntil)) {
			return errors.New("the batch is refused whole")
		}
	}
	for _, record := range records {
		if err := j.handle(ctx, record); err != nil {
			return err
		}
	}
	return nil
}

func (j *journal) deadLetter(_ context.Context, record kpartconfluent.Record, _ error) error {
	wanted := behaviourOf(record.Message)
	j.write("dead", wanted.key, wanted.N)
	return nil
}

// next reads the journal as the sink.
func (j *journal) next(_ context.Context, _ string, key []byte) (int64, error) {
	text, err := os.ReadFile(j.file.Name())
	var highest int64
	for line := range bytes.Lines(text) {
		if words := bytes.Fields(line); len(words) == 4 && string(words[0]) == "done" && bytes.Equal(words[2], key) {
			number, _ := strconv.ParseInt(string(words[3]), 10, 64)
			highest = max(highest, number)
		}
	}
	return highest + 1, err
}

func behaviourOf(record *kafka.Message) (wanted behaviour) {
	value := record.Value
	for _, header := range record.Headers {
		if header.Key == "value" {
			value = header.Value
		}
	}
	if err := json.Unmarshal(value, &wanted); err != nil {
		log.Fatal(err)
	}
	wanted.key = []byte(cmp.Or(wanted.As, string(record.Key)))
	return wanted
}

// awaited is true for a path that is given and does not exist yet.
func awaited(path string) bool {
	if path == "" {
		return false
	}
	_, err := os.Stat(path)
	return err != nil
}
