package kpartconfluent

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"kpart/internal/order"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const (
	// The client refuses a seek until it has begun to fetch, a moment after an assignment.
	seekRetry   = 10 * time.Millisecond
	seekTimeout = time.Minute
)

// A reader is one client: the group's member, another cluster's follower, or the re-reader.
type reader struct {
	*kafka.Consumer
	role    order.Role
	cluster int

	// The loop's own
	epoch    uint64
	assigned map[order.Source]bool // By hand, so none in the home cluster
	paused   map[order.Source]bool

	commits, queries *errands
	commitError      atomic.Pointer[error]
	uncounted        sync.Map // Topics whose partition count is yet to be compared, to the home cluster's
}

func (d *driver) addReader(role order.Role, cluster int, config kafka.ConfigMap) error {
	client, err := kafka.NewConsumer(&config)
	if err != nil {
		return fmt.Errorf("kpart: no client for cluster %d: %w", cluster, err)
	}
	r := &reader{Consumer: client, role: role, cluster: cluster, assigned: map[order.Source]bool{}, paused: map[order.Source]bool{}}
	r.commits = newErrands(func(commits []order.Action) { d.commit(r, commits) })
	r.queries = newErrands(func(queries []order.Action) { d.queryBounds(r, queries) })
	d.readers = append(d.readers, r)
	return nil
}

// assign reads a source from the action's offset on, in place of any earlier position.
func (r *reader) assign(action order.Action) error {
	if r.role != order.Home {
		if err := r.unassign(action.Source); err != nil {
			return err
		}
		if err := r.IncrementalAssign(at(action.Source, action.Offset)); err != nil {
			return failedTo("assign", action.Source, err)
		}
		r.assigned[action.Source] = true
	}
	r.epoch = action.ID
	return nil
}

func (r *reader) unassign(source order.Source) error {
	// The client would remember the pause when the partition came back.
	if err := r.setPaused(source, false); err != nil || !r.assigned[source] {
		return err
	}
	delete(r.assigned, source)
	return failedTo("unassign", source, r.IncrementalUnassign(at(source, order.Unknown)))
}

func (r *reader) seek(action order.Action) error {
	if r.role != order.Home {
		// Unlike a seek, an assignment works while the cluster is down.
		paused := r.paused[action.Source]
		return errors.Join(r.assign(action), r.setPaused(action.Source, paused))
	}
	for deadline := time.Now().Add(seekTimeout); ; time.Sleep(seekRetry) {
		err := firstError(r.SeekPartitions(at(action.Source, action.Offset)))
		if err == nil {
			r.epoch = action.ID
		}
		if !hasCode(err, kafka.ErrState) || time.Now().After(deadline) {
			return failedTo("seek", action.Source, err)
		}
	}
}

func (r *reader) setPaused(source order.Source, paused bool) error {
	switch {
	case paused == r.paused[source]:
		return nil
	case paused:
		r.paused[source] = true
		return failedTo("pause", source, r.Pause(at(source, order.Unknown)))
	default:
		delete(r.paused, source)
		return failedTo("resume", source, r.Resume(at(source, order.Unknown)))
	}
}

// close waits for requests under way, because the client crashes if it is destroyed during one.
func (r *reader) close() {
	r.commits.close()
	r.queries.close()
	r.Close()
}

func sourceOf(cluster int, partition kafka.TopicPartition) order.Source {
	return order.Source{Cluster: cluster, Topic: *partition.Topic, Partition: partition.Partition}
}

func homeOf(source order.Source) order.Source {
	source.Cluster = 0
	return source
}

// at is a list of one partition. An unknown offset stands for the group's stored one.
func at(source order.Source, offset int64) []kafka.TopicPartition {
	partition := kafka.TopicPartition{Topic: &source.Topic, Partition: source.Partition, Offset: kafka.Offset(offset)}
	if offset < 0 {
		partition.Offset = kafka.OffsetStored
	}
	return []kafka.TopicPartition{partition}
}

// firstError looks at each partition too, since a request can succeed as a whole and fail for one.
func firstError(partitions []kafka.TopicPartition, err error) error {
	for _, partition := range partitions {
		if err == nil {
			err = partition.Error
		}
	}
	return err
}

func failedTo(verb string, source order.Source, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("kpart: cannot %s %s [%d] in cluster %d: %w", verb, source.Topic, source.Partition, source.Cluster, err)
}
