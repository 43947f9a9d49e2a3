// What a kpart::OrderedConsumer takes and gives. Include kpart_consumer.hpp.
#ifndef KPART_CONSUMER_TYPES_HPP
#define KPART_CONSUMER_TYPES_HPP

#include <librdkafka/rdkafka.h>

#include <chrono>
#include <exception>
#include <functional>
#include <future>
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

// Says whether a future has ended, and throws if it has failed. It is empty where there is no future.
using Pending = std::function<bool()>;

// A function of the user's. If it returns a future, the call has succeeded only when the future has.
template <typename... Arguments>
class Call : public std::function<Pending(Arguments...)> {
public:
    Call() = default;

    template <typename Function, typename Result = std::invoke_result_t<Function &, Arguments...>,
              std::enable_if_t<!std::is_same_v<Function, Call>, int> = 0>
    Call(Function given)
        : std::function<Pending(Arguments...)>([call = std::move(given)](Arguments... arguments) mutable {
              if constexpr (std::is_void_v<Result>) {
                  call(arguments...);
                  return Pending();
              } else {
                  // A result of any other type, such as an error code, would be ignored. Throw instead.
                  return pending(std::make_shared<Result>(call(arguments...)));
              }
          }) {}

private:
    template <typename Future>
    static Pending pending(std::shared_ptr<Future> future) {
        const Pending has_ended = [future] {
            const bool ended = future->wait_for(std::chrono::seconds(0)) != std::future_status::timeout;
            if (ended) {
                future->get();
            }
            return ended;
        };
        // A deferred future does its work here, on the worker.
        return has_ended() ? Pending() : has_ended;
    }
};

// It runs on several threads. If it throws, the record is tried again, and only its key waits.
using Handler = Call<const Record &>;

// A handler that gets up to `size` records at once, each key's in order. If it throws, they are split.
struct Batch {
    size_t size;
    Call<const std::vector<Record> &> handler;
};

// A handler throws this to choose the wait before the next attempt. That does not count as a failure.
struct RetryAfter {
    std::chrono::milliseconds delay;
};

// A handler throws this to have its record dead-lettered at once.
class DeadLetter : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

struct TopicPartition {
    std::string topic;
    int32_t partition;
};
using Partitions = std::vector<TopicPartition>;

// docs/operating.md has the states.
struct Health {
    // False if the consumer has ended or hangs.
    bool healthy;
    std::string state;
    std::vector<std::string> problems;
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

    // It is stable, and the same in every language. docs/operating.md lists the codes.
    const std::string &code() const noexcept { return code_; }

private:
    std::string code_;
};

// Makes a key's records in its new partition wait for those in its old one. See docs/moves.md.
struct Move {
    // The old scheme or client, and the old partition count, such as "crc32:6".
    std::string from;
    // The new scheme or client, such as "murmur2". The new count is the topic's own.
    std::string to;
    // The topics that move, unless all of the consumer's do.
    std::vector<std::string> topics{};
};

struct ConsumerOptions {
    // The options of docs/ordering.md, such as {{"workers", "32"}, {"order", "sequence"}, {"header", "seq"}}.
    Settings values;
    // More clusters to read. The group in the home cluster decides which partitions this consumer gets.
    std::vector<Settings> other_clusters;
    // Takes over a record, with the handler's last exception, after "dead_letter_after" failures or a
    // DeadLetter.
    Call<const Record &, std::exception_ptr> dead_letter;
    // Gets late records in place of the handler.
    Handler divert_late;
    // In place of "header", gives a record's sequence number or timestamp. If it throws, the record is late.
    std::function<int64_t(const Record &)> order_of;
    // Gives the sequence number that the sink needs next for a key, or -1. If it throws, the consumer stops.
    std::function<int64_t(std::string_view topic, std::string_view key)> lookup;
    // Gives the key to order a record by, or none for no order. It needs "key_name". If it throws, the
    // consumer stops.
    std::function<std::optional<std::string>(const Record &)> key_function;
    // They run before the partitions' first handler, and after their last. If one throws, the consumer stops.
    std::function<void(const Partitions &)> on_assign;
    std::function<void(const Partitions &, bool lost)> on_revoke;
    // By default, warnings go to standard error. If it throws, the consumer stops.
    std::function<void(const Notice &)> on_notice;
    // Sets callbacks on each client's configuration. The error and rebalance callbacks, and the opaque, are
    // kpart's.
    std::function<void(rd_kafka_conf_t *)> configure;
    // Keeps each key's order while the producers change their scheme.
    std::optional<Move> move{};
};

}  // namespace kpart

#endif
