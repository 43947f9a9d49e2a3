// What a kpart::OrderedConsumer takes and gives. Include kpart_consumer.hpp.
#ifndef KPART_CONSUMER_TYPES_HPP
#define KPART_CONSUMER_TYPES_HPP

#include <librdkafka/rdkafka.h>

#include <chrono>
#include <exception>
#include <functional>
#include <map>

#include "kpart.hpp"

namespace kpart {

using Settings = std::map<std::string, std::string>;

// librdkafka's message, on one attempt at handling it. It lasts until the record is finished.
struct Record {
    const rd_kafka_message_t &message;
    // The home cluster is 0.
    uint32_t cluster;
    // Counts from 1.
    uint32_t attempt;
    // Resequencing could not put the record in its place.
    bool late;

    std::string_view topic() const { return rd_kafka_topic_name(message.rkt); }
    // These are empty for a null key and a tombstone too. `message` tells them apart.
    std::string_view key() const { return {static_cast<const char *>(message.key), message.key_len}; }
    std::string_view value() const { return {static_cast<const char *>(message.payload), message.len}; }
};

// A function of the user's. If it returns a future, the call has succeeded only when the future has.
template <typename... Arguments>
class Call : public std::function<void(Arguments...)> {
public:
    Call() = default;

    template <typename Function, typename Result = std::invoke_result_t<Function &, Arguments...>,
              std::enable_if_t<!std::is_same_v<Function, Call>, int> = 0>
    Call(Function given)
        : std::function<void(Arguments...)>([call = std::move(given)](Arguments... arguments) mutable {
              if constexpr (std::is_void_v<Result>) {
                  call(arguments...);
              } else {
                  // A result of any other type, such as an error code, would be ignored. Throw instead.
                  auto future = call(arguments...);
                  future.wait();
                  future.get();
              }
          }) {}
};

// It runs on several threads. If it throws, the record is tried again, and only its key waits.
using Handler = Call<const Record &>;

// A handler throws this to choose the wait before the next attempt.
struct RetryAfter {
    std::chrono::milliseconds delay;
};

// Something that the operator should know. What does not apply is empty or -1.
struct Notice {
    std::string code;
    std::string text;
    uint32_t cluster;
    std::string topic;
    int32_t partition;
    int64_t offset;
    std::optional<std::string> key;
};

// What ended a consumer.
class ConsumerError : public std::runtime_error {
public:
    ConsumerError(std::string code, const std::string &text)
        : std::runtime_error(text), code_(std::move(code)) {}

    // It is stable, and the same in every language. docs/ordering.md lists the codes.
    const std::string &code() const noexcept { return code_; }

private:
    std::string code_;
};

struct ConsumerOptions {
    // The options of docs/ordering.md, such as {{"workers", "32"}, {"order", "sequence"}, {"header", "seq"}}.
    Settings values;
    // These are read too. The group in the home cluster decides which partitions.
    std::vector<Settings> other_clusters;
    // Takes over a record, with the handler's last exception, after "dead_letter_after" attempts.
    Call<const Record &, std::exception_ptr> dead_letter;
    // Gets late records in place of the handler.
    Handler divert_late;
    // In place of "header", gives a record's sequence number or timestamp. If it throws, the record is late.
    std::function<int64_t(const Record &)> order_of;
    // Gives the sequence number that the sink needs next for a key, or -1. If it throws, the consumer stops.
    std::function<int64_t(std::string_view topic, std::string_view key)> lookup;
    // By default, warnings go to standard error. If it throws, the consumer stops.
    std::function<void(const Notice &)> on_notice;
    // Sets callbacks on each client's configuration. The error and rebalance callbacks, and the opaque, are
    // kpart's.
    std::function<void(rd_kafka_conf_t *)> configure;
};

}  // namespace kpart

#endif
