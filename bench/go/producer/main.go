// Command producer runs the Go wrapper, as bench/producers/run.py describes.
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"kpart"
	"kpart/kpartconfluent"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func main() {
	scheme, err := kpart.ParseScheme(os.Args[3])
	check(err)
	records, err := strconv.Atoi(os.Args[4])
	check(err)
	producer, err := kpartconfluent.NewProducer(&kafka.ConfigMap{"bootstrap.servers": os.Args[1]}, scheme, nil)
	check(err)
	defer producer.Close()

	keys, value := make([][]byte, records), make([]byte, 100)
	for number := range keys {
		keys[number] = fmt.Appendf(nil, "%036d", number)
	}
	to := kafka.TopicPartition{Topic: &os.Args[2], Partition: kafka.PartitionAny}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		began := time.Now()
		for _, key := range keys {
			check(producer.Produce(&kafka.Message{TopicPartition: to, Key: key, Value: value}, nil))
		}
		for range keys {
			check((<-producer.Events()).(*kafka.Message).TopicPartition.Error)
		}
		fmt.Println(time.Since(began).Seconds())
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
