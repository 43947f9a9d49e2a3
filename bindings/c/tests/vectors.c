// Runs every file of tests/vectors through kpart.h.
#include <errno.h>
#include <kpart.h>

#include "vector_file.h"

static int32_t place_in_a_batch(int32_t scheme, Bytes key, int32_t partitions) {
    const int32_t offsets[] = {0, (int32_t)key.len};
    const uint8_t no_valid_keys = 0;
    int32_t out = -100;
    int32_t result = key.data ? kpart_partition_many(scheme, key.data, key.len, offsets, 1, partitions, &out)
                              : kpart_partition_many_nullable(scheme, NULL, 0, offsets, &no_valid_keys, 1,
                                                              partitions, &out);
    CHECK(result == KPART_OK);
    return out;
}

static void check_placements(int32_t scheme, const Row *header, const Row *row) {
    Bytes key = parse_bytes(row->cells[1]);
    for (int column = FIRST_COUNT_COLUMN; column < row->columns; column++) {
        if (cell_is(row, column, "?")) {
            continue;
        }
        int32_t count = atoi(header->cells[column]);
        int32_t expected = cell_is(row, column, "-") ? KPART_UNKEYED : atoi(row->cells[column]);
        CHECK_AT(row->place, kpart_partition(scheme, key.data, key.len, count) == expected);
        CHECK_AT(row->place, place_in_a_batch(scheme, key, count) == expected);
        if (scheme == kpart_scheme_from_name("murmur2")) {
            CHECK_AT(row->place, kpart_murmur2_partition(key.data, key.len, count) == expected);
        } else if (scheme == kpart_scheme_from_name("crc32")) {
            CHECK_AT(row->place, kpart_crc32_partition(key.data, key.len, count) == expected);
        } else if (scheme == kpart_scheme_from_name("fnv1a")) {
            CHECK_AT(row->place, kpart_fnv1a_partition(key.data, key.len, count) == expected);
        }
    }
    free(key.data);
}

static void check_scheme(const Row *header, const Row *row) {
    check_placements(kpart_scheme_from_name(row->cells[0]), header, row);
}

static void check_client(const Row *header, const Row *row) {
    check_placements(kpart_scheme_from_client(row->cells[0]), header, row);
}

static void check_hash(const Row *header, const Row *row) {
    (void)header;
    Bytes key = parse_bytes(row->cells[1]);
    int64_t value = cell_is(row, 0, "murmur2") ? kpart_murmur2(key.data, key.len)
                    : cell_is(row, 0, "crc32") ? kpart_crc32(key.data, key.len)
                    : cell_is(row, 0, "fnv1a") ? kpart_fnv1a(key.data, key.len)
                                               : -1;
    CHECK_AT(row->place, value == strtoll(row->cells[2], NULL, 16));
    free(key.data);
}

static int32_t encode(const Row *row, uint8_t *out, size_t capacity) {
    const char *input = row->cells[1];
    char *rest = NULL;
    int64_t number = strtoll(input, &rest, 10);
    if (cell_is(row, 0, "schema-registry")) {
        Bytes payload = parse_bytes(rest + 1);
        int32_t len = kpart_key_schema_registry(number, payload.data, payload.len, out, capacity);
        free(payload.data);
        return len;
    }
    if (cell_is(row, 0, "text")) {
        // Text needs no encoder in C: the key is its UTF-8.
        return snprintf((char *)out, capacity, "%s", input);
    }
    return cell_is(row, 0, "short")  ? kpart_key_int16(number, out, capacity)
           : cell_is(row, 0, "int")  ? kpart_key_int32(number, out, capacity)
           : cell_is(row, 0, "long") ? kpart_key_int64(number, out, capacity)
           : cell_is(row, 0, "uuid") ? kpart_key_uuid(input, strlen(input), out, capacity)
                                     : -1;
}

static void check_encoder(const Row *header, const Row *row) {
    (void)header;
    uint8_t out[256];
    Bytes expected = parse_bytes(row->cells[2]);
    CHECK_AT(row->place, encode(row, out, sizeof out) == (int32_t)expected.len);
    CHECK_AT(row->place, expected.data && memcmp(out, expected.data, expected.len) == 0);
    free(expected.data);
}

// A value that the parameter's type cannot hold never reaches the library.
static void check_refused(const Row *header, const Row *row) {
    (void)header;
    uint8_t out[64];
    char *rest = NULL;
    errno = 0;
    long long number = strtoll(row->cells[1], &rest, 10);
    int is_int64 = errno == 0 && *rest == '\0';
    if (cell_is(row, 0, "scheme")) {
        CHECK_AT(row->place, kpart_scheme_from_name(row->cells[1]) == KPART_ERROR_UNKNOWN_SCHEME);
    } else if (cell_is(row, 0, "partitions")) {
        if (is_int64 && number >= INT32_MIN && number <= INT32_MAX) {
            CHECK_AT(row->place,
                     kpart_murmur2_partition("k", 1, (int32_t)number) == KPART_ERROR_PARTITION_COUNT);
            CHECK_AT(row->place, kpart_partition(0, NULL, 0, (int32_t)number) == KPART_ERROR_PARTITION_COUNT);
        }
    } else if (!cell_is(row, 0, "key") && (is_int64 || cell_is(row, 0, "uuid"))) {
        CHECK_AT(row->place, encode(row, out, sizeof out) == KPART_ERROR_KEY);
    }
}

int main(void) {
    for_each_row("schemes.tsv", check_scheme);
    for_each_row("clients.tsv", check_client);
    for_each_row("hashes.tsv", check_hash);
    for_each_row("encoders.tsv", check_encoder);
    for_each_row("refused.tsv", check_refused);
    return 0;
}
