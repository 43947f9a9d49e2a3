// Command contender is the Go driver as bench/consumer/contender.py describes:
//
//	contender NAME BROKERS TOPIC GROUP HANDLER_MS ROOM
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"sync"
	"time"

	"kpart/kpartconfluent"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

type handled struct {
	message *kafka.Message
	at      time.Time
}

func main() {
	handlerMs, _ := strconv.Atoi(os.Args[5])
	room, _ := strconv.Atoi(os.Args[6])
	var lock sync.Mutex
	var unreported []handled
	handle := func(_ context.Context, record kpartconfluent.Record) error {
		time.Sleep(time.Duration(handlerMs) * time.Millisecond)
		lock.Lock()
		defer lock.Unlock()
		unreported = append(unreported, handled{record.Message, time.Now()})
		return nil
	}
	go func() {
		for range time.Tick(100 * time.Millisecond) {
			lock.Lock()
			records := unreported
			unreported = nil
			lock.Unlock()
			var lines []byte
			for _, each := range records {
				lines = fmt.Appendf(lines, "%s %s %d\n", each.message.Key, each.message.Value, each.at.UnixMicro())
			}
			os.Stdout.Write(lines)
		}
	}()
	config := &kafka.ConfigMap{"bootstrap.servers": os.Args[2], "group.id": os.Args[4], "auto.offset.reset": "earliest"}
	consumer, err := kpartconfluent.NewOrderedConsumer(config, os.Args[3:4], handle, &kpartconfluent.ConsumerOptions{MaxBuffered: room})
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(consumer.Run(context.Background()))
}
