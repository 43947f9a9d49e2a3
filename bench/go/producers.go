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
	const count, rounds = 50_000, 100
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

	keys := hexKeys(count, 36)
	// Totals, because with a broker on the same cores the best round is luck.
	var spent [2]time.Duration
	var filled [2][]int
	for range rounds {
		for i, contender := range []producer{adapted, plain} {
			began := time.Now()
			filled[i] = send(contender, topic, keys)
			spent[i] += time.Since(began)
		}
	}
	if !slices.Equal(filled[0], filled[1]) {
		log.Fatalf("the adapter filled the partitions as %v, and librdkafka as %v", filled[0], filled[1])
	}
	row("confluent-kafka-go producer, 100-byte values", count*rounds/spent[0].Seconds(),
		"the same without the adapter", count*rounds/spent[1].Seconds(), "records/s", "speedup>=0.9")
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
