package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"kpart/kpartconfluent"
)

type journal struct{ file *os.File }

// A behaviour is a record's value.
type behaviour struct {
	N         int64
	SleepMs   int    `json:"sleep_ms"`
	WaitFor   string `json:"wait_for"`
	FailUntil string `json:"fail_until"`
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

func (j *journal) handle(_ context.Context, record kpartconfluent.Record) error {
	wanted := behaviourOf(record)
	if record.Late {
		j.write("late", record.Key, wanted.N)
	}
	j.write("start", record.Key, wanted.N)
	time.Sleep(milliseconds(wanted.SleepMs))
	for awaited(wanted.WaitFor) {
		time.Sleep(milliseconds(20))
	}
	if awaited(wanted.FailUntil) {
		j.write("fail", record.Key, wanted.N)
		return errors.New("not cured yet")
	}
	j.write("done", record.Key, wanted.N)
	return nil
}

func (j *journal) deadLetter(_ context.Context, record kpartconfluent.Record, _ error) error {
	j.write("dead", record.Key, behaviourOf(record).N)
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

func behaviourOf(record kpartconfluent.Record) (wanted behaviour) {
	value := record.Value
	for _, header := range record.Headers {
		if header.Key == "value" {
			value = header.Value
		}
	}
	if err := json.Unmarshal(value, &wanted); err != nil {
		log.Fatal(err)
	}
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
