// Runs every file of tests/vectors through kpart.hpp, and checks its conversions.
#include <kpart.hpp>

#include "vector_file.h"

namespace {

using MaybeKey = std::optional<std::string>;

// The rows of refused.tsv that are fractions, booleans or a number as a key do not compile.
static_assert(!std::is_convertible_v<double, kpart::PartitionCount>);
static_assert(!std::is_convertible_v<bool, kpart::PartitionCount>);
static_assert(!std::is_convertible_v<int, kpart::Key>);
static_assert(!std::is_invocable_v<decltype(kpart::key::int64), double>);

MaybeKey read_key(const char *text) {
    const Bytes bytes = parse_bytes(text);
    MaybeKey key = bytes.data ? MaybeKey(std::in_place, bytes.data, bytes.data + bytes.len) : std::nullopt;
    free(bytes.data);
    return key;
}

template <typename Call>
int32_t error_of(const Call &call) {
    try {
        call();
    } catch (const kpart::Error &error) {
        return error.code();
    }
    return KPART_OK;
}

void check_placements(kpart::Scheme scheme, const Row *header, const Row *row) {
    const std::vector<MaybeKey> keys{read_key(row->cells[1])};
    for (int column = FIRST_COUNT_COLUMN; column < row->columns; column++) {
        if (cell_is(row, column, "?")) {
            continue;
        }
        const int count = std::stoi(header->cells[column]);
        const auto expected =
            cell_is(row, column, "-") ? std::nullopt : std::optional(std::stoi(row->cells[column]));
        CHECK_AT(row->place, scheme.partition(keys[0], count) == expected);
        CHECK_AT(row->place, scheme.partition_many(keys, count).at(0) == expected.value_or(KPART_UNKEYED));
        if (scheme.id() == kpart::Scheme().id()) {
            CHECK_AT(row->place, kpart::murmur2_partition(keys[0], count) == expected);
        } else if (scheme.id() == kpart::Scheme("crc32").id()) {
            CHECK_AT(row->place, kpart::crc32_partition(keys[0], count) == expected);
        } else if (scheme.id() == kpart::Scheme("fnv1a").id()) {
            CHECK_AT(row->place, kpart::fnv1a_partition(keys[0], count) == expected);
        }
    }
}

void check_scheme(const Row *header, const Row *row) {
    check_placements(kpart::Scheme(row->cells[0]), header, row);
}

void check_client(const Row *header, const Row *row) {
    check_placements(kpart::Scheme::from_client(row->cells[0]), header, row);
}

void check_hash(const Row *, const Row *row) {
    const auto hash = cell_is(row, 0, "murmur2") ? kpart::hash::murmur2
                      : cell_is(row, 0, "crc32") ? kpart::hash::crc32
                                                 : kpart::hash::fnv1a;
    CHECK_AT(row->place, hash(read_key(row->cells[1]).value()) == std::stoul(row->cells[2], nullptr, 16));
}

// Calls `use` with the row's value, as an integer of a type that holds it.
template <typename Use>
auto with_integer(const Row *row, const Use &use) {
    return row->cells[1][0] == '-' ? use(std::stoll(row->cells[1])) : use(std::stoull(row->cells[1]));
}

std::string encode(const Row *row) {
    const std::string input = row->cells[1];
    if (cell_is(row, 0, "text")) {
        const kpart::Key key(input);
        return {static_cast<const char *>(key.data()), key.size()};
    }
    if (cell_is(row, 0, "uuid")) {
        return kpart::key::uuid(input);
    }
    if (cell_is(row, 0, "schema-registry")) {
        return kpart::key::schema_registry(std::stoll(input), *read_key(&input[input.find(':') + 1]));
    }
    const auto encoder = cell_is(row, 0, "short") ? kpart::key::int16
                         : cell_is(row, 0, "int") ? kpart::key::int32
                                                  : kpart::key::int64;
    return with_integer(row, encoder);
}

void check_encoder(const Row *, const Row *row) {
    CHECK_AT(row->place, encode(row) == read_key(row->cells[2]));
}

void check_refused(const Row *, const Row *row) {
    if (cell_is(row, 0, "key") || cell_is(row, 1, "1.9") || cell_is(row, 1, "true")) {
        return;
    }
    if (cell_is(row, 0, "scheme")) {
        CHECK_AT(row->place,
                 error_of([&] { return kpart::Scheme(row->cells[1]); }) == KPART_ERROR_UNKNOWN_SCHEME);
    } else if (cell_is(row, 0, "partitions")) {
        const auto place = [](auto count) { return kpart::murmur2_partition("k", count); };
        CHECK_AT(row->place, error_of([&] { with_integer(row, place); }) == KPART_ERROR_PARTITION_COUNT);
    } else {
        CHECK_AT(row->place, error_of([&] { encode(row); }) == KPART_ERROR_KEY);
    }
}

void null_and_empty_keys_stay_apart() {
    const char *no_text = nullptr;
    CHECK(kpart::murmur2_partition(std::string_view(), 12) == 9);
    CHECK(kpart::murmur2_partition("", 12) == 9);
    CHECK(!kpart::murmur2_partition(no_text, 12) && !kpart::murmur2_partition(nullptr, 12));

    std::vector<std::optional<std::string_view>> keys;
    std::vector<int32_t> expected;
    for (int repeat = 0; repeat < 7; repeat++) {
        keys.insert(keys.end(), {"42", std::nullopt, std::string_view()});
        expected.insert(expected.end(), {4, KPART_UNKEYED, 9});
    }
    CHECK(kpart::Scheme().partition_many(keys, 12) == expected);
    CHECK(kpart::Scheme().partition_many(std::vector<std::string>(), 12).empty());
}

void names_and_the_partitioner() {
    CHECK(kpart::schemes().front() == "murmur2" && kpart::clients().front() == "java");
    CHECK(kpart::Scheme("sarama").name() == "fnv1a" && !kpart::Scheme("kafka-go").name());
    CHECK(error_of([] { return kpart::Scheme(std::string("crc32\0x", 7)); }) == KPART_ERROR_ARGUMENT);
    const kpart::Partitioner partitioner;
    CHECK(partitioner.partition("42", 12, {7}) == 4 && partitioner.partition(std::nullopt, 12, {7}) == 7);
}

void key_formats_give_javas_partitions() {
    const kpart::KeyFormat as_int{"int32"}, framed{"hex", 1};
    CHECK(kpart::murmur2_partition(as_int.encode("42"), 12) == 0);
    CHECK(kpart::murmur2_partition(framed.encode("54"), 12) == 6);
    CHECK(kpart::Scheme().partition_many({42}, 12, {"int16"}).at(0) == 6);
    CHECK(error_of([] { kpart::Scheme().partition_many({1 << 20}, 12, {"int16"}); }) == KPART_ERROR_KEY);
    CHECK(error_of([] { kpart::KeyFormat{"int15"}.encode("42"); }) == KPART_ERROR_OPTION);
}

}  // namespace

int main() {
    for_each_row("schemes.tsv", check_scheme);
    for_each_row("clients.tsv", check_client);
    for_each_row("hashes.tsv", check_hash);
    for_each_row("encoders.tsv", check_encoder);
    for_each_row("refused.tsv", check_refused);
    null_and_empty_keys_stay_apart();
    names_and_the_partitioner();
    key_formats_give_javas_partitions();
}
