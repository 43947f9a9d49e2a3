package main

import (
	"context"
	"errors"
	"net"
	"strings"
	"time"

	"kpart"
	"kpart/kpartconfluent"
	"kpart/kpartfranz"
	"kpart/kpartkafkago"
	"kpart/kpartsarama"

	"github.com/IBM/sarama"
	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
)

func confluentSender(brokers, topic string, scheme *kpart.Scheme) (sender, error) {
	config := &kafka.ConfigMap{"bootstrap.servers": brokers, "go.events.channel.size": 1000, "go.produce.channel.size": 1}
	var producer interface {
		Produce(*kafka.Message, chan kafka.Event) error
	}
	var err error
	to := kafka.TopicPartition{Topic: &topic} // The adapter needs no Partition.
	if scheme == nil {
		to.Partition = kafka.PartitionAny
		producer, err = kafka.NewProducer(config)
	} else {
		// The client keeps its five-minute refresh, so it is the adapter that must notice a resize.
		options := &kpartconfluent.ProducerOptions{
			RefreshInterval: refreshInterval,
			OnCountChange:   func(string, int32, int32) { panic("this callback fails") },
		}
		producer, err = kpartconfluent.NewProducer(config, *scheme, options)
	}
	return func(records []record) error {
		reports := make(chan kafka.Event, len(records))
		for _, r := range records {
			if err := producer.Produce(&kafka.Message{TopicPartition: to, Key: r.key, Value: r.value}, reports); err != nil {
				return err
			}
		}
		for range records {
			if err := (<-reports).(*kafka.Message).TopicPartition.Error; err != nil {
				return err
			}
		}
		return nil
	}, err
}

func saramaSender(brokers, topic string, scheme *kpart.Scheme) (sender, error) {
	config := sarama.NewConfig()
	config.Producer.Return.Successes = true
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Idempotent = true
	config.Net.MaxOpenRequests = 1
	config.Producer.Retry.Max = 100
	config.Metadata.Retry.Max = 1000 // It waits for a broker that is late.
	config.Metadata.RefreshFrequency = refreshInterval
	if scheme != nil {
		config.Producer.Partitioner = kpartsarama.Partitioner(*scheme)
	}
	producer, err := sarama.NewSyncProducer(strings.Split(brokers, ","), config)
	return func(records []record) error {
		messages := make([]*sarama.ProducerMessage, len(records))
		for i, r := range records {
			messages[i] = &sarama.ProducerMessage{Topic: topic, Value: sarama.ByteEncoder(r.value)}
			if r.key != nil {
				messages[i].Key = sarama.ByteEncoder(r.key)
			}
		}
		return producer.SendMessages(messages)
	}, err
}

func kafkaGoSender(brokers, topic string, scheme *kpart.Scheme) (sender, error) {
	writer := &kafkago.Writer{
		Addr:         kafkago.TCP(strings.Split(brokers, ",")...),
		Topic:        topic,
		RequiredAcks: kafkago.RequireAll,
		BatchTimeout: 10 * time.Millisecond,
		MaxAttempts:  50,
		Transport:    &kafkago.Transport{MetadataTTL: time.Second, MetadataTopics: []string{topic}},
	}
	if scheme != nil {
		writer.Balancer = kpartkafkago.Balancer(*scheme)
	}
	return func(records []record) error {
		messages := make([]kafkago.Message, len(records))
		for i, r := range records {
			messages[i] = kafkago.Message{Key: r.key, Value: r.value}
		}
		// Without a broker it fails at once, before it has sent anything.
		for {
			if err := writer.WriteMessages(context.Background(), messages...); !errors.As(err, new(*net.OpError)) {
				return err
			}
			time.Sleep(refreshInterval)
		}
	}, nil
}

func franzSender(brokers, topic string, scheme *kpart.Scheme) (sender, error) {
	options := []kgo.Opt{
		kgo.SeedBrokers(strings.Split(brokers, ",")...),
		kgo.MetadataMinAge(refreshInterval / 2),
		kgo.MetadataMaxAge(refreshInterval),
	}
	if scheme != nil {
		options = append(options, kgo.RecordPartitioner(kpartfranz.Partitioner(*scheme)))
	}
	client, err := kgo.NewClient(options...)
	return func(records []record) error {
		batch := make([]*kgo.Record, len(records))
		for i, r := range records {
			batch[i] = &kgo.Record{Topic: topic, Key: r.key, Value: r.value}
		}
		return client.ProduceSync(context.Background(), batch...).FirstErr()
	}, err
}
