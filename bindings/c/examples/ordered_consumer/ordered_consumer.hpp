// An example driver: kpart's scheduler over librdkafka, for one cluster. It follows the loop in
// docs/scheduler.md. It is not installed: copy this folder into your program.
#ifndef ORDERED_CONSUMER_HPP
#define ORDERED_CONSUMER_HPP

#include <librdkafka/rdkafka.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace example {

using Settings = std::map<std::string, std::string>;

struct Handlers {
    // Runs on a worker thread. If it throws, the record is tried again and its key waits.
    std::function<void(const rd_kafka_message_t &message, bool late)> handle;

    // The rest are optional. This one is for the option "dead_letter_after".
    std::function<void(const rd_kafka_message_t &message)> dead_letter;
    // For "late" = "divert".
    std::function<void(const rd_kafka_message_t &message)> divert;
    // For "unknown_keys" = "lookup": the key's next sequence number in the sink, or -1.
    std::function<int64_t(std::string_view key)> next_sequence;
    // The header that holds the number to order by. Without one, it is the record's own timestamp.
    std::string order_header;
};

// Consumes until `stop` is set, then lets running handlers finish and commits. `config` is librdkafka's and
// `options` are kpart's. Throws if either is refused, or if the consumer cannot go on.
void consume_in_order(const Settings &config, const Settings &options, const std::vector<std::string> &topics,
                      const Handlers &handlers, const std::atomic<bool> &stop);

}  // namespace example

#endif
