package kpartconfluent

import (
	"context"
	"time"

	"kpart/kpartconfluent/internal/order"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// Only the broker that is named as controller gives a topic's id, and it may be down.
const topicIDTimeout = time.Second

// ask sends a metadata or offset request to the cluster, without waiting for the requests before it.
func (c *client) ask(request *order.Request) error {
	admin, err := kafka.NewAdminClientFromConsumer(c.consumer)
	if err != nil {
		return err
	}
	c.questions.Add(1)
	go func() {
		defer c.questions.Done()
		if request.Kind == "describe" {
			c.report(describe(admin, request))
		} else {
			c.answer(request, func() ([]kafka.TopicPartition, error) { return listOffsets(admin, request) })
		}
	}()
	return nil
}

func describe(admin *kafka.AdminClient, request *order.Request) order.Event {
	event := order.Event{"kind": "described", "id": request.ID}
	metadata, err := admin.GetMetadata(&request.Topic, false, request.TimeoutMs)
	if err != nil {
		event["error"] = errorOf(err)
		return event
	}
	topic := metadata.Topics[request.Topic]
	leaders := make([]int32, len(topic.Partitions))
	for _, partition := range topic.Partitions {
		leaders[partition.ID] = partition.Leader
	}
	event["leaders"], event["error"] = leaders, errorOf(topic.Error)
	names := kafka.NewTopicCollectionOfTopicNames([]string{request.Topic})
	found, err := admin.DescribeTopics(context.Background(), names, kafka.SetAdminRequestTimeout(topicIDTimeout))
	if err == nil && errorOf(found.TopicDescriptions[0].Error) == nil {
		event["topic_id"] = found.TopicDescriptions[0].TopicID.String()
	}
	return event
}

func listOffsets(admin *kafka.AdminClient, request *order.Request) (found []kafka.TopicPartition, err error) {
	edge, level := kafka.LatestOffsetSpec, kafka.IsolationLevelReadUncommitted
	if request.Edge == "start" {
		edge = kafka.EarliestOffsetSpec
	}
	if request.CommittedOnly {
		level = kafka.IsolationLevelReadCommitted
	}
	asked := map[kafka.TopicPartition]kafka.OffsetSpec{}
	for _, partition := range native(request.Partitions) {
		asked[partition] = edge
	}
	timeout := kafka.SetAdminRequestTimeout(time.Duration(request.TimeoutMs) * time.Millisecond)
	result, err := admin.ListOffsets(context.Background(), asked, kafka.SetAdminIsolationLevel(level), timeout)
	for partition, info := range result.ResultInfos {
		partition.Offset, partition.Error = info.Offset, info.Error
		found = append(found, partition)
	}
	return found, err
}
