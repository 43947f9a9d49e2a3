// What kpart::OrderedConsumer refuses, and how its run ends. tests/live has it on a real broker.
#include <kpart_consumer.hpp>

#include "check.h"

namespace {

const kpart::Settings CONFIG{{"bootstrap.servers", "127.0.0.1:1"}, {"group.id", "g"}};

void ignore(const kpart::Record &) {}

std::string refusal(const kpart::Settings &values, const kpart::Settings &config = CONFIG) try {
    kpart::ConsumerOptions options;
    options.values = values;
    const kpart::OrderedConsumer consumer(config, {"orders"}, ignore, options);
    return "";
} catch (const kpart::Error &error) {
    return error.what();
}

void options_that_would_lose_records_are_refused() {
    CHECK(refusal({{"workers", "2"}}).empty());
    CHECK(refusal({{"workers", "0"}}).find("workers must be") == 0);
    CHECK(refusal({{"dead_letter_after", "3"}}).find("needs a dead-letter function") != std::string::npos);
    CHECK(refusal({{"handler_timeout_ms", "3"}}).find("cannot be") != std::string::npos);
    CHECK(refusal({{"batch", "3"}}).find("kpart::Batch") != std::string::npos);
    CHECK(refusal({{"order", "sequence"}}).find("either header or order_of") != std::string::npos);
    CHECK(refusal({{"late", "divert"}}).find("divert_late") != std::string::npos);
    CHECK(refusal({}, {{"bootstrap.servers", "b"}}).find("group.id is missing") == 0);
}

void a_stop_before_the_run_connects_to_nothing() {
    kpart::OrderedConsumer consumer(CONFIG, {"orders"}, ignore);
    consumer.stop();
    consumer.run();
    CHECK(!consumer.health().healthy && consumer.health().state == "stopped");
    CHECK(consumer.stats().find("\"received\":0") != std::string::npos);
}

void a_setting_that_librdkafka_refuses_ends_the_run() {
    kpart::Settings config = CONFIG;
    config["no.such.setting"] = "1";
    std::string code;
    try {
        kpart::OrderedConsumer(config, {"orders"}, ignore).run();
    } catch (const kpart::ConsumerError &error) {
        code = error.code();
    }
    CHECK(code == "client_failed");
}

}  // namespace

int main() {
    options_that_would_lose_records_are_refused();
    a_stop_before_the_run_connects_to_nothing();
    a_setting_that_librdkafka_refuses_ends_the_run();
}
