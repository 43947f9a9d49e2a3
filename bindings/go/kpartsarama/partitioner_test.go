package kpartsarama_test

import (
	"errors"
	"testing"

	"kpart"
	"kpart/internal/vectors"
	"kpart/kpartsarama"

	"github.com/IBM/sarama"
)

func TestVectors(t *testing.T) {
	for _, v := range vectors.Placements(t) {
		partitioner := kpartsarama.Partitioner(v.Scheme)("topic").(sarama.DynamicConsistencyPartitioner)
		message := &sarama.ProducerMessage{Key: sarama.ByteEncoder(v.Key)}
		keyed := v.Want != kpart.Unkeyed
		if partitioner.MessageRequiresConsistency(message) != keyed {
			t.Errorf("%v: must count leaderless partitions if keyed, and only then", v)
		}
		got, err := partitioner.Partition(message, v.Partitions)
		if err != nil || got < 0 || got >= v.Partitions || keyed && got != v.Want {
			t.Errorf("%v: got %d, %v; want %d", v, got, err, v.Want)
		}
	}
}

func TestNullKeysSpread(t *testing.T) {
	partitioner := kpartsarama.Partitioner(kpart.Murmur2)("topic")
	used := map[int32]bool{}
	for range 1000 {
		partition, _ := partitioner.Partition(&sarama.ProducerMessage{}, 4)
		used[partition] = true
	}
	if len(used) != 4 {
		t.Errorf("used %v", used)
	}
}

type brokenKey struct{ error }

func (k brokenKey) Encode() ([]byte, error) { return nil, k.error }
func (brokenKey) Length() int               { return 0 }

func TestKeyThatCannotBeEncoded(t *testing.T) {
	cause := errors.New("no bytes")
	_, err := kpartsarama.Partitioner(kpart.Murmur2)("topic").Partition(&sarama.ProducerMessage{Key: brokenKey{cause}}, 4)
	if err != cause {
		t.Errorf("got %v", err)
	}
}
