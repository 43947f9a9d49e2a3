package kpartconfluent

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const (
	// A topic that is being created is unknown for a moment, so the first look asks again at this pace.
	creationPoll = 100 * time.Millisecond
	// A failed first look answers for this long, so that a run of messages does not wait once each.
	failureMemory = time.Second
)

var errProducerClosed = kafka.NewError(kafka.ErrState, "kpart: the producer is closed", false)

// A countCache keeps partition counts fresh, with one goroutine for each topic in use.
type countCache struct {
	lookUp  func(topic string, timeout time.Duration) (int32, error)
	options ProducerOptions
	topics  sync.Map // Topic name to *topicCount

	starting  sync.Mutex // Keeps a watcher from starting once close has begun
	watchers  sync.WaitGroup
	closed    chan struct{}
	closeOnce sync.Once
}

type topicCount struct {
	count  atomic.Int32 // 0 unless the first look succeeded
	looked chan struct{}
	err    error // Set before looked is closed
}

func newCountCache(lookUp func(string, time.Duration) (int32, error), options ProducerOptions) *countCache {
	cache := &countCache{lookUp: lookUp, options: options, closed: make(chan struct{})}
	for topic, count := range options.PinnedCounts {
		pinned := &topicCount{}
		pinned.count.Store(count)
		cache.topics.Store(topic, pinned)
	}
	return cache
}

func (c *countCache) get(topic string) (int32, error) {
	found, ok := c.topics.Load(topic)
	if !ok {
		if found, ok = c.start(topic); !ok {
			return 0, errProducerClosed
		}
	}
	entry := found.(*topicCount)
	if count := entry.count.Load(); count > 0 {
		return count, nil
	}
	<-entry.looked
	return entry.count.Load(), entry.err
}

func (c *countCache) start(topic string) (entry any, ok bool) {
	c.starting.Lock()
	defer c.starting.Unlock()
	select {
	case <-c.closed:
		return nil, false
	default:
	}
	fresh := &topicCount{looked: make(chan struct{})}
	entry, watched := c.topics.LoadOrStore(topic, fresh)
	if !watched {
		c.watchers.Add(1)
		go c.watch(topic, fresh)
	}
	return entry, true
}

func (c *countCache) watch(topic string, entry *topicCount) {
	defer c.watchers.Done()
	defer c.topics.Delete(topic)

	count, err := c.firstLook(topic)
	if err != nil {
		entry.err = fmt.Errorf("kpart: no partition count for topic %q: %w", topic, err)
		close(entry.looked)
		c.sleep(failureMemory)
		return
	}
	entry.count.Store(count)
	close(entry.looked)

	for c.sleep(c.options.RefreshInterval) {
		// Whatever fails, the last count stands. The client itself fails messages to a deleted topic.
		latest, err := c.lookUp(topic, c.options.MetadataTimeout)
		if err != nil {
			continue
		}
		if before := entry.count.Swap(latest); before != latest && c.options.OnCountChange != nil {
			c.options.OnCountChange(topic, before, latest)
		}
	}
}

func (c *countCache) firstLook(topic string) (int32, error) {
	deadline := time.Now().Add(c.options.MetadataTimeout)
	count, err := c.lookUp(topic, c.options.MetadataTimeout)
	for mayBeCreating(err) && time.Until(deadline) > creationPoll && c.sleep(creationPoll) {
		// Running out of time says less than the broker's last answer.
		if again, againErr := c.lookUp(topic, time.Until(deadline)); !hasCode(againErr, kafka.ErrTimedOut) {
			count, err = again, againErr
		}
	}
	return count, err
}

// sleep is false if the cache was closed first.
func (c *countCache) sleep(duration time.Duration) bool {
	select {
	case <-c.closed:
		return false
	case <-time.After(duration):
		return true
	}
}

// close returns once nothing uses the client, which crashes if it is destroyed during a request.
func (c *countCache) close() {
	c.starting.Lock()
	c.closeOnce.Do(func() { close(c.closed) })
	c.starting.Unlock()
	c.watchers.Wait()
}

type metadataSource interface {
	GetMetadata(topic *string, allTopics bool, timeoutMs int) (*kafka.Metadata, error)
}

// lookUpCount counts leaderless partitions too, so that no outage moves a key.
func lookUpCount(client metadataSource, topic string, timeout time.Duration) (int32, error) {
	metadata, err := client.GetMetadata(&topic, false, milliseconds(timeout))
	if err != nil {
		return 0, err
	}
	found := metadata.Topics[topic]
	if found.Error.Code() != kafka.ErrNoError {
		return 0, found.Error
	}
	if len(found.Partitions) == 0 {
		return 0, kafka.NewError(kafka.ErrUnknownTopicOrPart, "the broker lists no partitions", false)
	}
	return int32(len(found.Partitions)), nil
}

func mayBeCreating(err error) bool {
	return hasCode(err, kafka.ErrUnknownTopicOrPart) || hasCode(err, kafka.ErrLeaderNotAvailable)
}

func hasCode(err error, code kafka.ErrorCode) bool {
	var cause kafka.Error
	return errors.As(err, &cause) && cause.Code() == code
}

// milliseconds makes a timeout for the client, to which a negative one means for ever.
func milliseconds(timeout time.Duration) int {
	return int(min(max(timeout.Milliseconds(), 1), math.MaxInt32))
}
