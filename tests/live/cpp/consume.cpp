// kpart::OrderedConsumer, speaking the consumer protocol of ../README.md.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

#include "kpart_consumer.hpp"

namespace {

using nlohmann::json;

std::atomic<kpart::OrderedConsumer *> running{nullptr};

class Journal {
public:
    explicit Journal(const std::string &path) : path_(path), file_(open(path.c_str(), O_WRONLY | O_APPEND)) {}

    void write(const std::string &event, const kpart::Record &record) const {
        write(event, std::string(record.key()) + ' ' + value_of(record)["n"].dump());
    }

    void write(const std::string &event, const std::string &key_and_number) const {
        const std::string line = event + ' ' + std::to_string(getpid()) + ' ' + key_and_number + '\n';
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

    static json value_of(const kpart::Record &record) {
        const void *value = record.message.payload;
        size_t size = record.message.len;
        rd_kafka_headers_t *headers = nullptr;
        if (!value && !rd_kafka_message_headers(&record.message, &headers)) {
            rd_kafka_header_get_last(headers, "value", &value, &size);
        }
        return json::parse(std::string_view(static_cast<const char *>(value), size));
    }

private:
    std::string path_;
    int file_;
};

bool is_missing(const json &value, const char *field) {
    return value.contains(field) && access(value[field].get<std::string>().c_str(), F_OK) != 0;
}

void handle(const Journal &journal, const kpart::Record &record) {
    const json value = Journal::value_of(record);
    if (record.late) {
        journal.write("late", record);
    }
    journal.write("start", record);
    std::this_thread::sleep_for(std::chrono::milliseconds(value.value("sleep_ms", 0)));
    while (is_missing(value, "wait_for")) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    if (is_missing(value, "fail_until")) {
        journal.write("fail", record);
        throw std::runtime_error("told to fail");
    }
    journal.write("done", record);
}

kpart::ConsumerOptions options_in(json settings, const Journal &journal) {
    kpart::ConsumerOptions options;
    options.values = {{"commit_interval_ms", "200"}, {"retry_backoff_max_ms", "200"}};
    options.other_clusters.assign(settings["clusters"].begin() + 1, settings["clusters"].end());
    options.on_notice = [&](const kpart::Notice &notice) {
        std::cerr << "notice " + notice.code + ' ' + notice.text + '\n';
        if (notice.code == "cluster_down") {
            journal.write("down", "- 0");
        }
    };
    if (settings.contains("order")) {
        const json order = settings["order"];
        settings.update(order);
        settings["order"] = order["by"];
    }
    if (settings.value("order", "") == "sequence" && settings.value("lookup", true)) {
        options.lookup = [&](std::string_view, std::string_view key) { return journal.next_sequence(key); };
    }
    if (settings.contains("field")) {
        options.order_of = [field = settings["field"].get<std::string>()](const kpart::Record &record) {
            return json::parse(record.value()).at(field).get<int64_t>();
        };
    }
    if (settings.contains("dead_letter_after")) {
        options.dead_letter = [&](const kpart::Record &record, std::exception_ptr) {
            journal.write("dead", record);
        };
    }
    for (const char *not_an_option : {"clusters", "topic", "journal", "by", "field", "lookup", "future"}) {
        settings.erase(not_an_option);
    }
    for (const auto &[name, value] : settings.items()) {
        options.values[name] = value.is_string() ? value.get<std::string>() : value.dump();
    }
    return options;
}

}  // namespace

int main(int argc, char **argv) try {
    const json settings = json::parse(argc == 2 ? argv[1] : "");
    static const Journal journal(settings.at("journal"));
    kpart::Handler handler = [](const kpart::Record &record) { handle(journal, record); };
    if (settings.value("future", false)) {
        handler = [](const kpart::Record &record) { return std::async([&] { handle(journal, record); }); };
    }
    kpart::OrderedConsumer consumer(settings.at("clusters").at(0), {settings.at("topic").get<std::string>()},
                                    handler, options_in(settings, journal));
    running = &consumer;
    std::signal(SIGTERM, [](int) { running.load()->stop(); });
    consumer.run();
} catch (const kpart::ConsumerError &error) {
    std::cerr << "error " + error.code() + ' ' + error.what() + '\n';
    return 1;
} catch (const std::exception &error) {
    std::cerr << "consume: " << error.what() << '\n';
    return 1;
}
