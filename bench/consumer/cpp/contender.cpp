// The C++ driver as ../contender.py describes: contender NAME BROKERS TOPIC GROUP HANDLER_MS ROOM
//
// With BASELINE, it is built against the earlier commit, which had an example in place of the class.
#include <chrono>
#include <iostream>
#include <mutex>
#include <thread>
#include <utility>

#ifdef BASELINE
#include "ordered_consumer.hpp"
#else
#include <kpart_consumer.hpp>
#endif

namespace {

using namespace std::chrono;

std::mutex mutex;
std::string unreported;

void handle(const rd_kafka_message_t &message, milliseconds duration) {
    std::this_thread::sleep_for(duration);
    const auto now = duration_cast<microseconds>(system_clock::now().time_since_epoch());
    const std::string line = std::string(static_cast<const char *>(message.key), message.key_len) + ' ' +
                             std::string(static_cast<const char *>(message.payload), message.len) + ' ' +
                             std::to_string(now.count()) + '\n';
    const std::lock_guard lock(mutex);
    unreported += line;
}

void report() {
    for (;;) {
        std::this_thread::sleep_for(milliseconds(100));
        std::unique_lock lock(mutex);
        const std::string lines = std::exchange(unreported, {});
        lock.unlock();
        std::cout << lines << std::flush;
    }
}

}  // namespace

int main(int, char **argv) {
    std::thread(report).detach();
    const milliseconds duration(std::stoi(argv[5]));
    const std::map<std::string, std::string> options{{"max_buffered", argv[6]}},
        config{{"bootstrap.servers", argv[2]}, {"group.id", argv[4]}, {"auto.offset.reset", "earliest"}};
#ifdef BASELINE
    example::Handlers handlers;
    handlers.handle = [&](const rd_kafka_message_t &message, bool) { handle(message, duration); };
    example::consume_in_order(config, options, {argv[3]}, handlers, std::atomic<bool>(false));
#else
    kpart::ConsumerOptions given;
    given.values = options;
    const auto handler = [&](const kpart::Record &record) { handle(record.message, duration); };
    kpart::OrderedConsumer(config, {argv[3]}, handler, given).run();
#endif
}
