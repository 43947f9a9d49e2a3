// Makes a librdkafka producer place keys by any kpart scheme.
// Names that end in an underscore are private.
#ifndef KPART_RDKAFKA_H
#define KPART_RDKAFKA_H

#include <librdkafka/rdkafka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kpart.h"

#if RD_KAFKA_VERSION < 0x02000000
#error "kpart's adapter needs librdkafka 2.0 or later"
#endif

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
    X(15, blanks) X(16, blanks) X(17, blanks) X(18, blanks) X(19, blanks) X(20, blanks) X(21, blanks)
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

// A `partitioner` setting is refused if it conflicts. librdkafka cannot tell its default from one that was
// set.
static inline int32_t kpart_rdkafka_check_(const rd_kafka_conf_t *conf, int32_t scheme) {
    char mode[32];
    size_t size = sizeof mode;
    int is_set = rd_kafka_conf_get(conf, "partitioner", mode, &size) == RD_KAFKA_CONF_OK &&
                 strcmp(mode, "consistent_random") != 0;
    return is_set ? kpart_check_partitioner(scheme, mode) : KPART_OK;
}

static inline void kpart_rdkafka_install_(rd_kafka_conf_t *conf, int32_t scheme) {
    // librdkafka shows null keys to a callback only when its sticky spreading is off.
    if (kpart_partition(scheme, NULL, 0, 1) != KPART_UNKEYED) {
        rd_kafka_conf_set(conf, "sticky.partitioning.linger.ms", "0", NULL, 0);
    }
    if (!rd_kafka_conf_get_default_topic_conf(conf)) {
        rd_kafka_conf_set_default_topic_conf(conf, rd_kafka_topic_conf_new());
    }
    rd_kafka_topic_conf_set_partitioner_cb(rd_kafka_conf_get_default_topic_conf(conf),
                                           kpart_rdkafka_partitioner(scheme));
}

// Interceptors follow a configuration into its copies and its producer. Their opaque pointer is the scheme.

static inline rd_kafka_conf_res_t kpart_rdkafka_on_set_(rd_kafka_conf_t *conf, const char *name,
                                                        const char *value, char *reason, size_t size,
                                                        void *scheme) {
    (void)conf;
    const int is_mode = strcmp(name, "partitioner") == 0 || strcmp(name, "topic.partitioner") == 0;
    if (value && strcmp(name, "kpart.scheme") == 0 && atoi(value) != (int)(intptr_t)scheme) {
        value = "another scheme of kpart's";
    } else if (!value || !is_mode) {
        return RD_KAFKA_CONF_UNKNOWN;  // librdkafka goes on to set it.
    }
    if (kpart_check_partitioner((int32_t)(intptr_t)scheme, value) == KPART_OK) {
        return RD_KAFKA_CONF_UNKNOWN;
    }
    snprintf(reason, size, "%s", kpart_last_error());
    return RD_KAFKA_CONF_INVALID;
}

// A later `default_topic_conf` has replaced the one with the callback, so the new producer gets it again.
static inline rd_kafka_resp_err_t kpart_rdkafka_on_new_(rd_kafka_t *producer, const rd_kafka_conf_t *conf,
                                                        void *scheme, char *reason, size_t size) {
    (void)producer;
    kpart_rdkafka_install_((rd_kafka_conf_t *)conf, (int32_t)(intptr_t)scheme);
    if (kpart_rdkafka_check_(conf, (int32_t)(intptr_t)scheme) == KPART_OK) {
        return RD_KAFKA_RESP_ERR_NO_ERROR;
    }
    // Nothing can stop the producer now, but librdkafka logs this.
    snprintf(reason, size, "%s", kpart_last_error());
    return RD_KAFKA_RESP_ERR__CONFLICT;
}

static inline rd_kafka_resp_err_t kpart_rdkafka_intercept_(rd_kafka_conf_t *conf,
                                                           const rd_kafka_conf_t *original, size_t filters,
                                                           const char **filter, void *scheme) {
    (void)original;
    (void)filters;
    (void)filter;
    rd_kafka_conf_interceptor_add_on_conf_dup(conf, "kpart", kpart_rdkafka_intercept_, scheme);
    rd_kafka_conf_interceptor_add_on_conf_set(conf, "kpart", kpart_rdkafka_on_set_, scheme);
    return rd_kafka_conf_interceptor_add_on_new(conf, "kpart", kpart_rdkafka_on_new_, scheme);
}

// Makes the producer of this configuration place keys by the scheme or client of this name, whatever is set
// afterwards. Returns KPART_OK or an error, which is KPART_ERROR_OPTION if `partitioner` is set and
// conflicts. A topic that is created with a configuration of its own does not inherit it.
static inline int32_t kpart_rdkafka_set_partitioner(rd_kafka_conf_t *conf, const char *scheme_name) {
    int32_t scheme = kpart_scheme_from_name(scheme_name);
    if (scheme < 0 || !kpart_rdkafka_partitioner(scheme)) {
        return scheme < 0 ? scheme : KPART_ERROR_UNKNOWN_SCHEME;
    }
    int32_t result = conf ? kpart_rdkafka_check_(conf, scheme) : KPART_ERROR_ARGUMENT;
    // Only the interceptor of an earlier call knows this property, and it refuses another scheme.
    char number[16], reason[256];
    snprintf(number, sizeof number, "%d", (int)scheme);
    if (result == KPART_OK &&
        rd_kafka_conf_set(conf, "kpart.scheme", number, reason, sizeof reason) == RD_KAFKA_CONF_INVALID) {
        result = KPART_ERROR_OPTION;
    }
    if (result == KPART_OK) {
        kpart_rdkafka_install_(conf, scheme);
        kpart_rdkafka_intercept_(conf, NULL, 0, NULL, (void *)(intptr_t)scheme);
    }
    return result;
}

#endif  // KPART_RDKAFKA_H
