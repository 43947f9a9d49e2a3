// librdkafka's C producer, speaking the producer protocol of ../README.md.
#define _POSIX_C_SOURCE 200809L
#include <kpart_rdkafka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void fail(const char *reason) {
    fprintf(stderr, "produce: %s\n", reason);
    exit(1);
}

static void set(rd_kafka_conf_t *conf, const char *name, const char *value) {
    char reason[512];
    if (rd_kafka_conf_set(conf, name, value, reason, sizeof reason) != RD_KAFKA_CONF_OK) {
        fail(reason);
    }
}

static void on_delivery(rd_kafka_t *producer, const rd_kafka_message_t *message, void *opaque) {
    (void)producer;
    (void)opaque;
    if (message->err) {
        fail(rd_kafka_err2str(message->err));
    }
}

// Decodes in place, and returns the length.
static size_t decode_hex(char *text) {
    size_t len = strlen(text) / 2;
    for (size_t i = 0; i < len; i++) {
        char digits[] = {text[2 * i], text[2 * i + 1], '\0'};
        text[i] = (char)strtol(digits, NULL, 16);
    }
    return len;
}

static void send_record(rd_kafka_t *producer, const char *topic, char *key, char *value) {
    size_t key_len = 0;
    if (strcmp(key, "null") == 0) {
        key = NULL;
    } else if (strcmp(key, "empty") != 0) {
        key_len = decode_hex(key);
    }
    rd_kafka_resp_err_t error = rd_kafka_producev(
        producer, RD_KAFKA_V_TOPIC(topic), RD_KAFKA_V_KEY(key, key_len),
        RD_KAFKA_V_VALUE(value, strlen(value)), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY), RD_KAFKA_V_END);
    if (error) {
        fail(rd_kafka_err2str(error));
    }
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fail("usage: produce BROKERS TOPIC SCHEME");
    }
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    set(conf, "bootstrap.servers", argv[1]);
    set(conf, "topic.metadata.refresh.interval.ms", "500");
    set(conf, "metadata.max.age.ms", "600000");
    set(conf, "enable.idempotence", "true");
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    if (strcmp(argv[3], "default") != 0 && kpart_rdkafka_set_partitioner(conf, argv[3]) < 0) {
        fail(kpart_last_error());
    }
    char reason[512];
    rd_kafka_t *producer = rd_kafka_new(RD_KAFKA_PRODUCER, conf, reason, sizeof reason);
    if (!producer) {
        fail(reason);
    }

    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        char *rest = NULL;
        char *key = strtok_r(line, " \n", &rest);
        char *value = strtok_r(NULL, " \n", &rest);
        if (value) {
            send_record(producer, argv[2], key, value);
        } else {
            rd_kafka_flush(producer, -1);
            puts("ok");
            fflush(stdout);
        }
    }
    free(line);
    rd_kafka_destroy(producer);
    return 0;
}
