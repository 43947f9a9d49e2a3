// What the vectors cannot say about kpart.h: bad arguments, messages, lists, batches and the partitioner.
#include <kpart.h>
#include <pthread.h>
#include <string.h>

#include "check.h"

static void bad_arguments_are_errors_that_name_the_cause(void) {
    uint8_t out[8];
    REFUSED(kpart_murmur2_partition("k", 1, -7), KPART_ERROR_PARTITION_COUNT, "not -7");
    REFUSED(kpart_murmur2_partition(NULL, 3, 12), KPART_ERROR_ARGUMENT, "`key` is NULL");
    REFUSED(kpart_crc32_partition("k", SIZE_MAX, 12), KPART_ERROR_ARGUMENT, "length");
    REFUSED(kpart_fnv1a(NULL, 1), KPART_ERROR_ARGUMENT, "`bytes` is NULL");
    REFUSED(kpart_scheme_from_name(NULL), KPART_ERROR_ARGUMENT, "`name` is NULL");
    REFUSED(kpart_scheme_from_name("mumur2"), KPART_ERROR_UNKNOWN_SCHEME, "did you mean \"murmur2\"");
    REFUSED(kpart_scheme_from_name("\xff\xfe"), KPART_ERROR_UNKNOWN_SCHEME, "unknown scheme");
    REFUSED(kpart_scheme_from_client("xxh32"), KPART_ERROR_UNKNOWN_CLIENT, "xxh32");
    REFUSED(kpart_partition(kpart_scheme_from_name("?"), "k", 1, 12), KPART_ERROR_UNKNOWN_SCHEME,
            "-3 is not");
    REFUSED(kpart_partition(9999, "k", 1, 12), KPART_ERROR_UNKNOWN_SCHEME, "9999");
    REFUSED(kpart_key_int64(1, out, 7), KPART_ERROR_ARGUMENT, "takes 8 bytes");
    REFUSED(kpart_key_int64(1, NULL, 8), KPART_ERROR_ARGUMENT, "`out` is NULL");
    REFUSED(kpart_key_schema_registry(-1, "", 0, out, 8), KPART_ERROR_KEY, "schema id");
    REFUSED(kpart_partitioner_partition(NULL, "k", 1, 12, NULL, 0), KPART_ERROR_ARGUMENT, "`partitioner`");
    REFUSED(kpart_partitioner_new(0, NULL), KPART_ERROR_ARGUMENT, "`out` is NULL");
    kpart_partitioner_free(NULL);
}

static void every_error_has_a_message(void) {
    for (int32_t code = KPART_ERROR_OPTION; code <= KPART_OK; code++) {
        CHECK(strcmp(kpart_error_message(code), "unknown error") != 0);
    }
    CHECK(strcmp(kpart_error_message(INT32_MIN), "unknown error") == 0);
}

static void *fail_on_another_thread(void *unused) {
    CHECK(*kpart_last_error() == '\0');
    REFUSED(kpart_scheme_from_name("theirs"), KPART_ERROR_UNKNOWN_SCHEME, "theirs");
    return unused;
}

static void each_thread_has_its_own_last_error(void) {
    pthread_t thread;
    kpart_scheme_from_name("ours");
    CHECK(pthread_create(&thread, NULL, fail_on_another_thread, NULL) == 0 &&
          pthread_join(thread, NULL) == 0);
    CHECK(strstr(kpart_last_error(), "ours"));
}

static void names_lead_back_to_themselves(void) {
    size_t schemes = 0, clients = 0;
    for (const char *name; (name = kpart_list_schemes(schemes)); schemes++) {
        CHECK_AT(name, strcmp(kpart_scheme_name(kpart_scheme_from_name(name)), name) == 0);
    }
    for (const char *name; (name = kpart_list_clients(clients)); clients++) {
        CHECK_AT(name, kpart_scheme_from_client(name) >= 0 && kpart_client_fix(name));
    }
    CHECK(schemes >= 18 && clients > schemes && !kpart_list_schemes(SIZE_MAX));
    CHECK(strcmp(kpart_scheme_name(kpart_scheme_from_name("librdkafka")), "crc32") == 0);
    CHECK(!kpart_scheme_name(kpart_scheme_from_name("kafka-go")) && !kpart_scheme_name(-1));
    CHECK(strstr(kpart_client_fix("librdkafka"), "murmur2_random") && *kpart_client_fix("java") == '\0');
    CHECK(!kpart_client_fix("nobody") && !kpart_client_fix(NULL));
    CHECK(strchr(kpart_version(), '.'));
}

static void bad_batches_are_refused(void) {
    const uint8_t bytes[] = {'a', 'b', 'c'};
    const int32_t fine[] = {0, 1, 3}, backwards[] = {0, 2, 1}, negative[] = {-1, 1, 3}, past[] = {0, 1, 4};
    const int64_t wraps_in_32_bits[] = {0, 1, (1LL << 32) + 3};
    int32_t out[2];
    REFUSED(kpart_partition_many(0, bytes, 3, backwards, 2, 12, out), KPART_ERROR_OFFSETS, "offset 2");
    REFUSED(kpart_partition_many(0, bytes, 3, negative, 2, 12, out), KPART_ERROR_OFFSETS, "-1");
    REFUSED(kpart_partition_many(0, bytes, 3, past, 2, 12, out), KPART_ERROR_OFFSETS, "past 3 bytes");
    REFUSED(kpart_partition_many_large(0, bytes, 3, wraps_in_32_bits, NULL, 2, 12, out), KPART_ERROR_OFFSETS,
            "past 3 bytes");
    REFUSED(kpart_partition_many(0, NULL, 3, fine, 2, 12, out), KPART_ERROR_ARGUMENT, "`bytes`");
    REFUSED(kpart_partition_many(0, bytes, 3, NULL, 2, 12, out), KPART_ERROR_ARGUMENT, "`offsets`");
    REFUSED(kpart_partition_many(0, bytes, 3, fine, 2, 12, NULL), KPART_ERROR_ARGUMENT, "`out`");
    REFUSED(kpart_partition_many(0, bytes, 3, fine, SIZE_MAX, 12, out), KPART_ERROR_ARGUMENT, "length");
    REFUSED(kpart_partition_many(0, NULL, 0, NULL, 0, 0, NULL), KPART_ERROR_PARTITION_COUNT, "not 0");
    CHECK(kpart_partition_many(0, NULL, 0, NULL, 0, 12, NULL) == KPART_OK);
}

// Ragged batches on the heap, where valgrind sees any read past the last key.
static void a_batch_equals_single_calls(int32_t scheme, size_t count) {
    int32_t offsets[101] = {0}, out[100];
    uint8_t validity[13];
    for (size_t i = 0; i < count; i++) {
        offsets[i + 1] = offsets[i] + rand() % 70;
        validity[i / 8] = (uint8_t)(rand() | rand());
    }
    size_t len = (size_t)offsets[count];
    uint8_t *bytes = malloc(len ? len : 1);
    CHECK(bytes);
    for (size_t i = 0; i < len; i++) {
        bytes[i] = (uint8_t)rand();
    }
    CHECK(kpart_partition_many_nullable(scheme, bytes, len, offsets, validity, count, 1000, out) == KPART_OK);
    for (size_t i = 0; i < count; i++) {
        const uint8_t *key = (validity[i / 8] >> (i % 8)) & 1 ? bytes + offsets[i] : NULL;
        size_t key_len = key ? (size_t)(offsets[i + 1] - offsets[i]) : 0;
        CHECK(out[i] == kpart_partition(scheme, key, key_len, 1000));
    }
    free(bytes);
}

static void a_partitioner_deals_only_unkeyed_records(void) {
    const int32_t available[] = {7, 9};
    kpart_partitioner *partitioner = NULL;
    CHECK(kpart_partitioner_new(kpart_scheme_from_name("murmur2"), &partitioner) == KPART_OK);
    for (int32_t turn = 0; turn < 6; turn++) {
        CHECK(kpart_partitioner_partition(partitioner, NULL, 0, 3, NULL, 0) == turn % 3);
        CHECK(kpart_partitioner_partition(partitioner, "42", 2, 12, available, 2) == 4);
    }
    CHECK(kpart_partitioner_partition(partitioner, NULL, 0, 12, available, 2) == 7);
    REFUSED(kpart_partitioner_partition(partitioner, NULL, 0, 8, available, 2), KPART_ERROR_ARGUMENT, "9");
    kpart_partitioner_free(partitioner);
    CHECK(kpart_partitioner_new(-3, &partitioner) == KPART_ERROR_UNKNOWN_SCHEME && !partitioner);
}

int main(void) {
    bad_arguments_are_errors_that_name_the_cause();
    every_error_has_a_message();
    each_thread_has_its_own_last_error();
    names_lead_back_to_themselves();
    bad_batches_are_refused();
    srand(1);
    for (size_t count = 1; count <= 100; count += 3) {
        for (size_t index = 0; kpart_list_schemes(index); index++) {
            a_batch_equals_single_calls(kpart_scheme_from_name(kpart_list_schemes(index)), count);
        }
    }
    a_partitioner_deals_only_unkeyed_records();
    return 0;
}
