package kpartconfluent

/*
#cgo !kpart_dynamic pkg-config: kpart-static
#cgo kpart_dynamic pkg-config: kpart
#include <kpart.h>

// These come from the librdkafka that the client links, whose header it keeps to itself.
void *rd_kafka_conf(void *client);
void *rd_kafka_conf_get_default_topic_conf(void *conf);
void rd_kafka_topic_conf_set_opaque(void *conf, uintptr_t opaque);
void rd_kafka_topic_conf_set_partitioner_cb(void *conf, void *callback);
int32_t rd_kafka_msg_partitioner_random(void *topic, void *key, size_t len, int32_t count, void *, void *);
const char *rd_kafka_topic_name(void *topic);

int32_t kpartconfluentPlace(void *topic, void *key, size_t len, int32_t count, uintptr_t handle, uintptr_t);

// A scheme needs no call back into Go, which would cost more than its hash.
static inline int32_t by_scheme(void *topic, void *key, size_t len, int32_t count, uintptr_t scheme, uintptr_t unused) {
	int32_t partition = kpart_partition((int32_t)scheme, key, len, count);
	if (partition == KPART_UNKEYED) {
		return rd_kafka_msg_partitioner_random(topic, key, len, count, NULL, NULL);
	}
	return partition < 0 ? count : partition;
}

static inline void *by_scheme_address(void) { return by_scheme; }
*/
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"runtime/cgo"
	"sync/atomic"
	"unsafe"

	"kpart"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A callback is a Partitioner inside librdkafka. There it places whatever reaches the client, by any
// route, and the client itself holds a message until its topic's count is known.
type callback struct {
	partitioner Partitioner
	pinned      map[string]int32
	handle      cgo.Handle
	refusal     atomic.Pointer[error] // Why the last message that it refused was refused
}

// install must come before the client's first topic, which copies the configuration that it changes.
func (c *callback) install(client *kafka.Producer) error {
	// The client has no accessor for librdkafka's handle.
	handle := reflect.ValueOf(client).Elem().FieldByName("handle")
	if handle.Kind() == reflect.Struct {
		handle = handle.FieldByName("rk")
	}
	var conf unsafe.Pointer
	if handle.Kind() == reflect.Pointer && handle.Type().Elem().Name() == "_Ctype_struct_rd_kafka_s" {
		conf = C.rd_kafka_conf_get_default_topic_conf(C.rd_kafka_conf(handle.UnsafePointer()))
	}
	if conf == nil {
		return errors.New("kpart: this release of confluent-kafka-go cannot take a partitioner: use 2.14")
	}
	c.handle = cgo.NewHandle(c)
	if scheme, isScheme := c.partitioner.(kpart.Scheme); isScheme && len(c.pinned) == 0 {
		C.rd_kafka_topic_conf_set_opaque(conf, C.uintptr_t(scheme.ID()))
		C.rd_kafka_topic_conf_set_partitioner_cb(conf, C.by_scheme_address())
		return nil
	}
	C.rd_kafka_topic_conf_set_opaque(conf, C.uintptr_t(c.handle))
	C.rd_kafka_topic_conf_set_partitioner_cb(conf, C.kpartconfluentPlace)
	return nil
}

//export kpartconfluentPlace
func kpartconfluentPlace(topic, key unsafe.Pointer, size C.size_t, count C.int32_t, opaque, _ C.uintptr_t) C.int32_t {
	c := cgo.Handle(opaque).Value().(*callback)
	name := func() string { return C.GoString(C.rd_kafka_topic_name(topic)) }
	partitions := int32(count)
	if len(c.pinned) > 0 {
		partitions = cmp.Or(c.pinned[name()], partitions)
	}
	var bytes []byte
	if key != nil {
		bytes = C.GoBytes(key, C.int(size))
	}
	partition, err := c.place(bytes, partitions)
	if err != nil {
		err = fmt.Errorf("kpart: a message for topic %q has no partition: %w", name(), err)
		c.refusal.Store(&err)
		slog.Error(err.Error())
		return count // One past the last partition, so that the client fails the message.
	}
	if partition == kpart.Unkeyed {
		return C.rd_kafka_msg_partitioner_random(topic, key, size, count, nil, nil)
	}
	return C.int32_t(partition)
}

func (c *callback) place(key []byte, count int32) (partition int32, err error) {
	// A panic must not unwind through librdkafka, which holds locks.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the partitioner panicked: %v", cause)
		}
	}()
	partition, err = c.partitioner.Partition(key, count)
	if err == nil && (partition < kpart.Unkeyed || partition >= count) {
		err = fmt.Errorf("the partitioner chose %d, but there are partitions 0 to %d", partition, count-1)
	}
	return partition, err
}
