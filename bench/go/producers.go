package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"kpart"
	"kpart/kpartconfluent"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

type producer interface {
	Produce(*kafka.Message, chan kafka.Event) error
	Events() chan kafka.Event
}

// compareProducers has the peer use librdkafka's murmur2, so that both must fill the same partitions.
func compareProducers(brokers string) {
	const count = 50_000
	plain := must(kafka.NewProducer(&kafka.ConfigMap{"bootstrap.servers": brokers, "partitioner": "murmur2_random"}))
	defer plain.Close()
	adapted := must(kpartconfluent.NewProducer(&kafka.ConfigMap{"bootstrap.servers": brokers}, kpart.Murmur2, nil))
	defer adapted.Close()

	topic := fmt.Sprint("bench-go-", time.Now().UnixNano())
	admin := must(kafka.NewAdminClientFromProducer(plain))
	specification := []kafka.TopicSpecification{{Topic: topic, NumPartitions: int(partitions), ReplicationFactor: 1}}
	if created := must(admin.CreateTopics(context.Background(), specification))[0]; created.Error.Code() != kafka.ErrNoError {
		log.Fatal(created.Error)
	}
	defer admin.DeleteTopics(context.Background(), []string{topic})
	must(adapted.PartitionCount(topic))

	keys, _ := hexKeys(count, 36)
	var viaKpart, viaClient []int
	best := fastest(40, func() { viaKpart = send(adapted, topic, keys) }, func() { viaClient = send(plain, topic, keys) })
	if !slices.Equal(viaKpart, viaClient) {
		log.Fatalf("the adapter filled the partitions as %v, and librdkafka as %v", viaKpart, viaClient)
	}
	row("confluent-kafka-go producer, 100-byte values", count/best[0]*1e9,
		"the same without the adapter", count/best[1]*1e9, "records/s", "speedup>=0.9")
}

// send waits for every delivery, and counts them by partition.
func send(producer producer, topic string, keys [][]byte) []int {
	to, value := kafka.TopicPartition{Topic: &topic, Partition: kafka.PartitionAny}, make([]byte, 100)
	for _, key := range keys {
		if err := producer.Produce(&kafka.Message{TopicPartition: to, Key: key, Value: value}, nil); err != nil {
			log.Fatal(err)
		}
	}
	delivered := make([]int, partitions)
	for range keys {
		event := <-producer.Events()
		report, ok := event.(*kafka.Message)
		if !ok || report.TopicPartition.Error != nil {
			log.Fatal(event)
		}
		delivered[report.TopicPartition.Partition]++
	}
	return delivered
}
