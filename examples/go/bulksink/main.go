// Command bulksink appends a topic's records to a file in batches, with each key's records in order.
// It syncs the file once for each batch. It needs kpart's C library, as docs/go-consumer.md explains.
//
//	go run ./bulksink BROKERS TOPIC FILE
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"kpart/kpartconfluent"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: bulksink BROKERS TOPIC FILE")
	}
	brokers, topic := os.Args[1], os.Args[2]
	file, err := os.OpenFile(os.Args[3], os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()

	store := func(_ context.Context, records []kpartconfluent.Record) error {
		var lines []byte
		for _, record := range records {
			lines = fmt.Appendf(lines, "%q %q\n", record.Key, record.Value)
		}
		if _, err := file.Write(lines); err != nil {
			return err
		}
		return file.Sync() // The records are committed only after this returns nil.
	}

	config := &kafka.ConfigMap{"bootstrap.servers": brokers, "group.id": topic + "-sink", "auto.offset.reset": "earliest"}
	consumer, err := kpartconfluent.NewBatchConsumer(config, []string{topic}, 500, store, nil)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := consumer.Run(ctx); err != nil {
		log.Fatal(err)
	}
}
