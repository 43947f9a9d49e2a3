// kpart for C++17: kpart.h with value types, std::optional for "unkeyed" and exceptions for errors.
#ifndef KPART_HPP
#define KPART_HPP

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "kpart.h"

namespace kpart {

class Error : public std::runtime_error {
public:
    Error(int32_t code, const std::string &message) : std::runtime_error(message), code_(code) {}

    // One of the KPART_ERROR_ constants.
    int32_t code() const noexcept { return code_; }

private:
    int32_t code_;
};

// Throws if a result of the C API is an error, and returns it otherwise.
template <typename Result>
Result check(Result result) {
    if (result < KPART_UNKEYED) {
        throw Error(static_cast<int32_t>(result), kpart_last_error());
    }
    return result;
}

// A view of a key's bytes. std::nullopt, nullptr and a null char pointer are the null key.
class Key {
public:
    Key(std::nullopt_t) noexcept {}
    Key(const void *bytes, size_t size) noexcept : data_(bytes), size_(size) {}
    // An empty view may hold a null pointer, yet it is the empty key.
    Key(std::string_view bytes) noexcept : Key(bytes.empty() ? "" : bytes.data(), bytes.size()) {}
    Key(const std::string &bytes) noexcept : Key(bytes.data(), bytes.size()) {}
    Key(const char *text) noexcept : Key(text, text ? std::char_traits<char>::length(text) : 0) {}
    Key(std::nullptr_t) noexcept {}
    template <typename Bytes>
    Key(const std::optional<Bytes> &bytes) noexcept : Key(bytes ? Key(*bytes) : Key(std::nullopt)) {}
    // A number has many encodings: choose one from kpart::key.
    template <typename Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
    Key(Number use_an_encoder_from_kpart_key) = delete;

    const void *data() const noexcept { return data_; }
    size_t size() const noexcept { return size_; }

private:
    const void *data_ = nullptr;
    size_t size_ = 0;
};

namespace detail {

template <typename Number>
using IfInteger = std::enable_if_t<std::is_integral_v<Number> && !std::is_same_v<Number, bool>, int>;

// An encoder's argument: any integer that fits, and nothing that C++ would wrap or cut on the way.
struct Int64 {
    template <typename Integer, IfInteger<Integer> = 0>
    Int64(Integer number) : value(static_cast<int64_t>(number)) {
        if (number > 0 && static_cast<uintmax_t>(number) > INT64_MAX) {
            throw Error(KPART_ERROR_KEY, std::to_string(number) + " does not fit a 64-bit long");
        }
    }

    int64_t value;
};

inline std::optional<int32_t> placed(int32_t result) {
    return check(result) == KPART_UNKEYED ? std::nullopt : std::optional(result);
}

// C would read "murmur2\0..." as "murmur2".
inline const char *c_name(const std::string &name) {
    if (name.find('\0') != std::string::npos) {
        throw Error(KPART_ERROR_ARGUMENT, "a name cannot contain NUL");
    }
    return name.c_str();
}

inline std::vector<std::string_view> list(const char *(*name_at)(size_t)) {
    std::vector<std::string_view> names;
    while (const char *name = name_at(names.size())) {
        names.emplace_back(name);
    }
    return names;
}

template <typename Encoder, typename... Arguments>
std::string encode(size_t size, Encoder encoder, Arguments... arguments) {
    std::string key(size, '\0');
    check(encoder(arguments..., reinterpret_cast<uint8_t *>(key.data()), size));
    return key;
}

}  // namespace detail

// Any integer from 1 to 2^31-1. Others throw rather than wrap, and a bool or a float does not compile.
class PartitionCount {
public:
    template <typename Integer, detail::IfInteger<Integer> = 0>
    PartitionCount(Integer count) : count_(static_cast<int32_t>(count)) {
        if (count < 1 || static_cast<uintmax_t>(count) > INT32_MAX) {
            const std::string rule = kpart_error_message(KPART_ERROR_PARTITION_COUNT);
            throw Error(KPART_ERROR_PARTITION_COUNT, rule + ", not " + std::to_string(count));
        }
    }

    int32_t get() const noexcept { return count_; }

private:
    int32_t count_;
};

// How a producer turns a value into a key, as `kpart partition --key-type --schema-id` says it.
struct KeyFormat {
    std::string type = "text";
    int64_t schema_id = KPART_NO_SCHEMA_ID;

    std::string encode(std::string_view value) const {
        std::string key(value.size() + 13, '\0');
        auto *out = reinterpret_cast<uint8_t *>(key.data());
        key.resize(static_cast<size_t>(check(
            kpart_key_encode(detail::c_name(type), schema_id, value.data(), value.size(), out, key.size()))));
        return key;
    }
};

// A scheme, or a client's scheme together with what that client does with null and empty keys.
class Scheme {
public:
    // Java's: "murmur2".
    Scheme() : Scheme("murmur2") {}
    // A scheme's name or, failing that, a client's or a librdkafka mode's.
    explicit Scheme(const std::string &name) : id_(check(kpart_scheme_from_name(detail::c_name(name)))) {}

    static Scheme from_client(const std::string &name) {
        Scheme scheme;
        scheme.id_ = check(kpart_scheme_from_client(detail::c_name(name)));
        return scheme;
    }

    // Its number in the C API.
    int32_t id() const noexcept { return id_; }

    // Nothing for a client that ignores the key.
    std::optional<std::string_view> name() const {
        const char *found = kpart_scheme_name(id_);
        return found ? std::optional<std::string_view>(found) : std::nullopt;
    }

    // Nothing where the key does not decide the partition.
    std::optional<int32_t> partition(Key key, PartitionCount partitions) const {
        return detail::placed(kpart_partition(id_, key.data(), key.size(), partitions.get()));
    }

    // The partition, or KPART_UNKEYED, of each element of a range of anything that converts to a Key.
    template <typename Keys>
    std::vector<int32_t> partition_many(const Keys &keys, PartitionCount partitions) const {
        std::vector<uint8_t> bytes, validity;
        std::vector<int64_t> offsets{0};
        for (const auto &element : keys) {
            const Key key(element);
            const size_t index = offsets.size() - 1;
            validity.resize(index / 8 + 1);
            if (const auto *first = static_cast<const uint8_t *>(key.data())) {
                bytes.insert(bytes.end(), first, first + key.size());
                validity.back() = static_cast<uint8_t>(validity.back() | 1 << index % 8);
            } else if (key.size() != 0) {
                throw Error(KPART_ERROR_ARGUMENT, "a key with a length is NULL");
            }
            offsets.push_back(static_cast<int64_t>(bytes.size()));
        }
        std::vector<int32_t> placed(offsets.size() - 1);
        check(kpart_partition_many_large(id_, bytes.data(), bytes.size(), offsets.data(), validity.data(),
                                         placed.size(), partitions.get(), placed.data()));
        return placed;
    }

    // The same for numbers, which `format` encodes.
    std::vector<int32_t> partition_many(const std::vector<int64_t> &ids, PartitionCount partitions,
                                        const KeyFormat &format) const {
        std::vector<int32_t> placed(ids.size());
        check(kpart_partition_many_int64(id_, detail::c_name(format.type), format.schema_id, ids.data(),
                                         nullptr, ids.size(), partitions.get(), placed.data()));
        return placed;
    }

private:
    int32_t id_;
};

inline std::optional<int32_t> murmur2_partition(Key key, PartitionCount partitions) {
    return detail::placed(kpart_murmur2_partition(key.data(), key.size(), partitions.get()));
}

inline std::optional<int32_t> crc32_partition(Key key, PartitionCount partitions) {
    return detail::placed(kpart_crc32_partition(key.data(), key.size(), partitions.get()));
}

inline std::optional<int32_t> fnv1a_partition(Key key, PartitionCount partitions) {
    return detail::placed(kpart_fnv1a_partition(key.data(), key.size(), partitions.get()));
}

inline std::vector<std::string_view> schemes() {
    return detail::list(kpart_list_schemes);
}

inline std::vector<std::string_view> clients() {
    return detail::list(kpart_list_clients);
}

// Places keyed records by a scheme, and deals unkeyed ones round-robin. Threads may share one.
class Partitioner {
public:
    explicit Partitioner(Scheme scheme = Scheme()) {
        kpart_partitioner *made = nullptr;
        check(kpart_partitioner_new(scheme.id(), &made));
        handle_.reset(made);
    }

    // Unkeyed records go to the `available` partitions, or to all if it is empty.
    int32_t partition(Key key, PartitionCount partitions, const std::vector<int32_t> &available = {}) const {
        return check(kpart_partitioner_partition(handle_.get(), key.data(), key.size(), partitions.get(),
                                                 available.data(), available.size()));
    }

private:
    std::unique_ptr<kpart_partitioner, void (*)(kpart_partitioner *)> handle_{nullptr,
                                                                              kpart_partitioner_free};
};

// The raw hashes, before any reduction to a partition.
namespace hash {

inline uint32_t murmur2(std::string_view bytes) {
    return static_cast<uint32_t>(check(kpart_murmur2(bytes.data(), bytes.size())));
}

inline uint32_t crc32(std::string_view bytes) {
    return static_cast<uint32_t>(check(kpart_crc32(bytes.data(), bytes.size())));
}

inline uint32_t fnv1a(std::string_view bytes) {
    return static_cast<uint32_t>(check(kpart_fnv1a(bytes.data(), bytes.size())));
}

}  // namespace hash

// A value's bytes as Java's serializers write them. A value that does not fit throws.
namespace key {

inline std::string int16(detail::Int64 number) {
    return detail::encode(2, kpart_key_int16, number.value);
}

inline std::string int32(detail::Int64 number) {
    return detail::encode(4, kpart_key_int32, number.value);
}

inline std::string int64(detail::Int64 number) {
    return detail::encode(8, kpart_key_int64, number.value);
}

inline std::string uuid(std::string_view text) {
    return detail::encode(36, kpart_key_uuid, text.data(), text.size());
}

inline std::string schema_registry(detail::Int64 schema_id, std::string_view payload) {
    return detail::encode(5 + payload.size(), kpart_key_schema_registry, schema_id.value, payload.data(),
                          payload.size());
}

}  // namespace key

}  // namespace kpart

#endif  // KPART_HPP
