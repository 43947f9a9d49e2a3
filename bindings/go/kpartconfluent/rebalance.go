package kpartconfluent

import (
	"context"
	"fmt"
	"slices"
	"time"

	"kpart/internal/order"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const (
	// Where an assignment starts is asked for again at this pace, for as long as the group would by
	// default wait for a member.
	startRetry   = 500 * time.Millisecond
	startTimeout = 5 * time.Minute
)

// An ownership lasts from a partition's assignment until it is given back or lost.
type ownership struct {
	ctx context.Context
	end context.CancelFunc
}

// rebalance runs inside the home client's Poll or Close. It always answers the client itself, which
// would otherwise report a failure to do so on a nil channel, and hang.
func (d *driver) rebalance(client *kafka.Consumer, event kafka.Event) error {
	if !d.stopped {
		d.push(d.readers[0])
		d.rebalanced = true
	}
	incremental := client.GetRebalanceProtocol() == "COOPERATIVE" // KIP-848 too
	var err error
	switch event := event.(type) {
	case kafka.AssignedPartitions:
		if starts := d.takeOn(event.Partitions); incremental {
			err = client.IncrementalAssign(starts)
		} else {
			err = client.Assign(starts)
		}
	case kafka.RevokedPartitions:
		if d.giveBack(event.Partitions, client.AssignmentLost()); incremental {
			err = client.IncrementalUnassign(event.Partitions)
		} else {
			err = client.Unassign()
		}
	}
	if d.stopped {
		return nil
	}
	if err != nil {
		d.fail(fmt.Errorf("kpart: the client refused a rebalance: %w", err))
	}
	d.serve()
	return nil
}

// takeOn tells the scheduler of new partitions, and gives them with the offsets that it was told, so that
// the client cannot start from a later commit. Records of a partition that it does not take on are ignored.
func (d *driver) takeOn(partitions []kafka.TopicPartition) []kafka.TopicPartition {
	if len(partitions) == 0 || d.stopping.Err() != nil {
		return partitions
	}
	starts, logEnds, err := d.readStartsPatiently(partitions)
	var down []bool
	if err == nil {
		down, err = d.compareCounts(partitions)
	}
	if err != nil {
		if d.stopping.Err() == nil {
			d.fail(err)
		}
		return partitions
	}
	ends := []map[order.Source]int64{logEnds}
	for _, follower := range d.readers[1:len(down)] {
		var found map[order.Source]int64
		if !down[follower.cluster] {
			found, _ = readLogEnds(follower, starts) // Without them, its part of the metadata goes unchecked.
		}
		ends = append(ends, found)
	}
	for i, start := range starts {
		d.assign(start, ends)
		if start.Offset < 0 {
			starts[i].Offset = kafka.OffsetStored
		}
	}
	for cluster, isDown := range down {
		if isDown {
			d.scheduler.ClusterDown(cluster)
		}
	}
	return starts
}

func (d *driver) assign(start kafka.TopicPartition, endsByCluster []map[order.Source]int64) {
	source := sourceOf(0, start)
	ends := slices.Repeat([]int64{order.Unknown}, len(endsByCluster))
	for cluster, found := range endsByCluster {
		if end, known := found[source]; known {
			ends[cluster] = end
		}
	}
	d.scheduler.Assign(source, max(int64(start.Offset), order.Unknown), metadataOf(start), ends)
	ctx, end := context.WithCancel(d.running)
	d.owned[source] = ownership{ctx, end}
}

func (d *driver) giveBack(partitions []kafka.TopicPartition, lost bool) {
	if d.stopped {
		return
	}
	for _, partition := range partitions {
		if source := sourceOf(0, partition); lost {
			d.scheduler.Lose(source)
		} else {
			d.scheduler.Revoke(source)
		}
	}
	for d.serve(); !d.stopped && d.scheduler.Revoking(); d.serve() {
		d.sleep()
	}
	d.serve()
	home := d.readers[0]
	for _, partition := range partitions {
		source := sourceOf(0, partition)
		home.commits.withdraw(source) // It might land on top of the next owner's.
		if err := home.setPaused(source, false); err != nil {
			d.fail(err)
		}
		if owner, owned := d.owned[source]; owned {
			owner.end()
			delete(d.owned, source)
		}
	}
}

func (d *driver) readStartsPatiently(partitions []kafka.TopicPartition) ([]kafka.TopicPartition, map[order.Source]int64, error) {
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(startRetry) {
		starts, logEnds, err := d.readStarts(partitions)
		if err == nil {
			return starts, logEnds, nil
		}
		forbidden := hasCode(err, kafka.ErrGroupAuthorizationFailed) || hasCode(err, kafka.ErrTopicAuthorizationFailed)
		if forbidden || d.stopping.Err() != nil || time.Now().After(deadline) {
			return nil, nil, fmt.Errorf("kpart: cannot read where the group left off: %w", err)
		}
		d.notify(clientNotice(0, "cannot read where the group left off, and will try again", err))
		d.serve()
	}
}

// readStarts gives the home cluster's commits, and the log ends against which their metadata is checked.
func (d *driver) readStarts(partitions []kafka.TopicPartition) ([]kafka.TopicPartition, map[order.Source]int64, error) {
	home := d.readers[0]
	starts, err := home.Committed(partitions, milliseconds(queryTimeout))
	if err := firstError(starts, err); err != nil {
		return nil, nil, err
	}
	logEnds, err := readLogEnds(home, starts)
	if len(d.configs.clusters) == 1 {
		err = nil // The metadata only spares repeats here. With several clusters it is the checkpoint.
	}
	return starts, logEnds, err
}

// readLogEnds asks about the partitions that have metadata, and lists them under their home source.
func readLogEnds(r *reader, starts []kafka.TopicPartition) (map[order.Source]int64, error) {
	var wanted []kafka.TopicPartition
	for _, start := range starts {
		if len(metadataOf(start)) > 0 {
			wanted = append(wanted, kafka.TopicPartition{Topic: start.Topic, Partition: start.Partition, Offset: kafka.OffsetEnd})
		}
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	found, err := r.OffsetsForTimes(wanted, milliseconds(queryTimeout))
	ends := map[order.Source]int64{}
	for _, end := range found {
		if end.Error == nil && end.Offset >= 0 {
			ends[sourceOf(0, end)] = int64(end.Offset)
		}
	}
	return ends, firstError(found, err)
}

func metadataOf(commit kafka.TopicPartition) []byte {
	if commit.Metadata == nil {
		return nil
	}
	return []byte(*commit.Metadata)
}

// compareCounts refuses clusters whose partition counts differ, and says which clusters gave no answer.
func (d *driver) compareCounts(partitions []kafka.TopicPartition) (down []bool, err error) {
	down = make([]bool, len(d.configs.clusters))
	compared := map[string]bool{}
	for _, partition := range partitions {
		topic := *partition.Topic
		if len(down) == 1 || compared[topic] {
			continue
		}
		compared[topic] = true
		counts := slices.Repeat([]int32{order.Unknown}, len(down))
		for cluster, r := range d.readers[:len(down)] {
			if !down[cluster] {
				counts[cluster] = r.partitionCount(topic)
			}
			if down[cluster] = counts[cluster] == order.Unknown; down[cluster] && cluster > 0 {
				r.uncounted.Store(topic, counts[0])
			}
		}
		if err := order.CheckPartitionCounts(topic, counts); err != nil {
			return nil, err
		}
	}
	return down, nil
}

// compareCountLate makes up for a comparison that a cluster missed by being down, and is false until
// that has passed.
func (d *driver) compareCountLate(r *reader, topic string) bool {
	homeCount, missed := r.uncounted.Load(topic)
	if !missed {
		return true
	}
	counts := slices.Repeat([]int32{order.Unknown}, len(d.configs.clusters))
	counts[0], counts[r.cluster] = homeCount.(int32), r.partitionCount(topic)
	if counts[r.cluster] == order.Unknown {
		return false
	}
	if err := order.CheckPartitionCounts(topic, counts); err != nil {
		d.fail(err)
		return false
	}
	r.uncounted.Delete(topic)
	return true
}

// partitionCount is 0 if the cluster lacks the topic, and unknown if it does not answer.
func (r *reader) partitionCount(topic string) int32 {
	count, err := lookUpCount(r, topic, queryTimeout)
	if err != nil && !hasCode(err, kafka.ErrUnknownTopicOrPart) {
		return order.Unknown
	}
	return count
}
