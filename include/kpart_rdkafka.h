// Makes a librdkafka producer place keys by any kpart scheme.
// Names that end in an underscore are private.
#ifndef KPART_RDKAFKA_H
#define KPART_RDKAFKA_H

#include <librdkafka/rdkafka.h>

#include "kpart.h"

// The type of librdkafka's `partitioner_cb`.
typedef int32_t (*kpart_rdkafka_callback)(const rd_kafka_topic_t *topic, const void *key, size_t len,
                                          int32_t partitions, void *topic_opaque, void *message_opaque);

static inline int32_t kpart_rdkafka_place_(int32_t scheme, const rd_kafka_topic_t *topic, const void *key,
                                           size_t len, int32_t partitions) {
    int32_t partition = kpart_partition(scheme, key, len, partitions);
    if (partition == KPART_UNKEYED) {
        return rd_kafka_msg_partitioner_random(topic, key, len, partitions, NULL, NULL);
    }
    return partition < 0 ? RD_KAFKA_PARTITION_UA : partition;
}

// Each scheme number gets a callback of its own. The topic's opaque pointer cannot carry the number: it is
// the application's, and RdKafka::Topic::create overwrites it. A number is a scheme in its low 16 bits and
// one of three treatments of null and empty keys above them.
// clang-format off
#define KPART_RDKAFKA_SCHEMES_(X, blanks)                                                                    \
    X(0, blanks) X(1, blanks) X(2, blanks) X(3, blanks) X(4, blanks) X(5, blanks) X(6, blanks) X(7, blanks)  \
    X(8, blanks) X(9, blanks) X(10, blanks) X(11, blanks) X(12, blanks) X(13, blanks) X(14, blanks)          \
    X(15, blanks) X(16, blanks) X(17, blanks)
#define KPART_RDKAFKA_NUMBERS_(X)                                                                            \
    KPART_RDKAFKA_SCHEMES_(X, 0) KPART_RDKAFKA_SCHEMES_(X, 1) KPART_RDKAFKA_SCHEMES_(X, 2)
#define KPART_RDKAFKA_DEFINE_(scheme, blanks)                                                                \
    static inline int32_t kpart_rdkafka_##scheme##_##blanks##_(                                              \
            const rd_kafka_topic_t *topic, const void *key, size_t len, int32_t partitions,                  \
            void *topic_opaque, void *message_opaque) {                                                      \
        (void)topic_opaque;                                                                                  \
        (void)message_opaque;                                                                                \
        return kpart_rdkafka_place_((blanks) << 16 | (scheme), topic, key, len, partitions);                 \
    }
#define KPART_RDKAFKA_CASE_(scheme, blanks)                                                                  \
    case (blanks) << 16 | (scheme): return kpart_rdkafka_##scheme##_##blanks##_;
KPART_RDKAFKA_NUMBERS_(KPART_RDKAFKA_DEFINE_)
// clang-format on

// The callback for a scheme number, to give to rd_kafka_topic_conf_set_partitioner_cb. NULL if it is unknown.
static inline kpart_rdkafka_callback kpart_rdkafka_partitioner(int32_t scheme) {
    switch (scheme) {
        KPART_RDKAFKA_NUMBERS_(KPART_RDKAFKA_CASE_)
        default:
            // What is left is a client that ignores the key, or no scheme at all.
            return kpart_partition(scheme, "k", 1, 1) == KPART_UNKEYED ? rd_kafka_msg_partitioner_random
                                                                       : NULL;
    }
}

#undef KPART_RDKAFKA_SCHEMES_
#undef KPART_RDKAFKA_NUMBERS_
#undef KPART_RDKAFKA_DEFINE_
#undef KPART_RDKAFKA_CASE_

// Sets the partitioner in a producer's default topic configuration, given the name of a scheme or client.
// Returns KPART_OK or an error. A topic that is created with a configuration of its own does not inherit it.
static inline int32_t kpart_rdkafka_set_partitioner(rd_kafka_conf_t *conf, const char *scheme_name) {
    int32_t scheme = kpart_scheme_from_name(scheme_name);
    kpart_rdkafka_callback callback = scheme < 0 ? NULL : kpart_rdkafka_partitioner(scheme);
    if (!callback) {
        return scheme < 0 ? scheme : KPART_ERROR_UNKNOWN_SCHEME;
    }
    if (!conf) {
        return KPART_ERROR_ARGUMENT;
    }
    // librdkafka shows null keys to a callback only when its sticky spreading is off.
    if (kpart_partition(scheme, NULL, 0, 1) != KPART_UNKEYED &&
        rd_kafka_conf_set(conf, "sticky.partitioning.linger.ms", "0", NULL, 0) != RD_KAFKA_CONF_OK) {
        return KPART_ERROR_ARGUMENT;
    }
    if (!rd_kafka_conf_get_default_topic_conf(conf)) {
        rd_kafka_conf_set_default_topic_conf(conf, rd_kafka_topic_conf_new());
    }
    rd_kafka_topic_conf_set_partitioner_cb(rd_kafka_conf_get_default_topic_conf(conf), callback);
    return KPART_OK;
}

#endif  // KPART_RDKAFKA_H
