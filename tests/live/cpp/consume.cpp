// The example driver in bindings/c/examples, speaking the consumer protocol of ../README.md.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

#include "ordered_consumer.hpp"

namespace {

using nlohmann::json;

std::atomic<bool> stop{false};

class Journal {
public:
    explicit Journal(const std::string &path) : path_(path), file_(open(path.c_str(), O_WRONLY | O_APPEND)) {}

    void write(const std::string &event, const rd_kafka_message_t &message) const {
        const std::string key(static_cast<const char *>(message.key), message.key_len);
        const std::string line =
            event + ' ' + std::to_string(getpid()) + ' ' + key + ' ' + value_of(message)["n"].dump() + '\n';
        if (::write(file_, line.data(), line.size()) != static_cast<ssize_t>(line.size())) {
            std::abort();
        }
    }

    int64_t next_sequence(std::string_view wanted) const {
        std::ifstream lines(path_);
        std::string event, process, key;
        int64_t highest = 0;
        for (int64_t number = 0; lines >> event >> process >> key >> number;) {
            highest = event == "done" && key == wanted ? std::max(highest, number) : highest;
        }
        return highest + 1;
    }

    static json value_of(const rd_kafka_message_t &message) {
        return json::parse(std::string_view(static_cast<const char *>(message.payload), message.len));
    }

private:
    std::string path_;
    int file_;
};

bool is_missing(const json &value, const char *field) {
    return value.contains(field) && access(value[field].get<std::string>().c_str(), F_OK) != 0;
}

void handle(const Journal &journal, const rd_kafka_message_t &message, bool late) {
    const json value = Journal::value_of(message);
    if (late) {
        journal.write("late", message);
    }
    journal.write("start", message);
    std::this_thread::sleep_for(std::chrono::milliseconds(value.value("sleep_ms", 0)));
    while (is_missing(value, "wait_for")) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    if (is_missing(value, "fail_until")) {
        journal.write("fail", message);
        throw std::runtime_error("told to fail");
    }
    journal.write("done", message);
}

example::Settings options_in(json settings) {
    example::Settings options{{"commit_interval_ms", "200"}, {"retry_backoff_max_ms", "200"}};
    if (settings.contains("order")) {
        const json order = settings["order"];
        settings.update(order);
        settings["order"] = order["by"];
    }
    if (settings.value("order", "") == "sequence") {
        options["unknown_keys"] = "lookup";
    }
    for (const char *not_an_option : {"clusters", "topic", "journal", "by", "header"}) {
        settings.erase(not_an_option);
    }
    for (const auto &[name, value] : settings.items()) {
        options[name] = value.is_string() ? value.get<std::string>() : value.dump();
    }
    return options;
}

}  // namespace

int main(int argc, char **argv) try {
    std::signal(SIGTERM, [](int) { stop = true; });
    const json settings = json::parse(argc == 2 ? argv[1] : "");
    const Journal journal(settings.at("journal"));
    example::Handlers handlers;
    handlers.handle = [&](const rd_kafka_message_t &message, bool late) { handle(journal, message, late); };
    handlers.dead_letter = [&](const rd_kafka_message_t &message) { journal.write("dead", message); };
    handlers.next_sequence = [&](std::string_view key) { return journal.next_sequence(key); };
    handlers.order_header = settings.value("order", json::object()).value("header", "");
    example::consume_in_order(settings.at("clusters").at(0), options_in(settings),
                              {settings.at("topic").get<std::string>()}, handlers, stop);
} catch (const std::exception &error) {
    std::cerr << "consume: " << error.what() << '\n';
    return 1;
}
