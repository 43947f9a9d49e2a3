// kpart::OrderedConsumer, speaking the consumer protocol of ../README.md.
#include <fcntl.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

#include "kpart_prometheus.hpp"

namespace {

using nlohmann::json;

std::atomic<kpart::OrderedConsumer *> running{nullptr};

class Journal {
public:
    explicit Journal(const std::string &path) : path_(path), file_(open(path.c_str(), O_WRONLY | O_APPEND)) {}

    void write(const std::string &event, const kpart::Record &record) const {
        write(event, key_of(record) + ' ' + value_of(record)["n"].dump());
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

    static std::string key_of(const kpart::Record &record) {
        return value_of(record).value("as", std::string(record.key()));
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
    if (record.attempt < value.value("ask_until", 0U)) {
        throw kpart::RetryAfter{std::chrono::milliseconds(10)};
    }
    if (value.contains("refuse")) {
        throw kpart::DeadLetter("told to");
    }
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

void handle_batch(const Journal &journal, const std::vector<kpart::Record> &records) {
    journal.write("batch", "- " + std::to_string(records.size()));
    for (const kpart::Record &record : records) {
        const json value = Journal::value_of(record);
        if (records.size() > 1 && (is_missing(value, "fail_until") || value.contains("refuse"))) {
            throw std::runtime_error("the batch is refused whole");
        }
    }
    for (const kpart::Record &record : records) {
        handle(journal, record);
    }
}

void operate(kpart::OrderedConsumer &consumer, const std::string &folder) {
    access((folder + "/pause").c_str(), F_OK) == 0 ? consumer.pause() : consumer.resume();
    const kpart::Health health = consumer.health();
    std::ofstream(folder + "/report.new")
        << "# " + health.state + (health.healthy ? " healthy\n" : " unhealthy\n")
        << prometheus::TextSerializer().Serialize(kpart::Collector(consumer).Collect());
    std::rename((folder + "/report.new").c_str(), (folder + "/report").c_str());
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
    if (settings.contains("key_name")) {
        options.key_function = Journal::key_of;
    }
    if (settings.contains("move")) {
        options.move = kpart::Move{settings["move"][0], settings["move"][1]};
    }
    if (settings.contains("operator")) {
        options.on_assign = [&](const kpart::Partitions &partitions) {
            journal.write("assigned", "- " + std::to_string(partitions.size()));
        };
        options.on_revoke = [&](const kpart::Partitions &partitions, bool lost) {
            journal.write(lost ? "lost" : "revoked", "- " + std::to_string(partitions.size()));
        };
    }
    for (const char *not_an_option : {"clusters", "topic", "journal", "by", "field", "lookup", "future",
                                      "operator", "other_topics", "move"}) {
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
    auto topics = settings.value("other_topics", std::vector<std::string>());
    topics.push_back(settings.at("topic"));
    const kpart::Settings config = settings.at("clusters").at(0);
    const kpart::Batch batch{
        settings.value("batch", size_t{0}),
        [](const std::vector<kpart::Record> &records) { handle_batch(journal, records); }};
    kpart::OrderedConsumer consumer =
        batch.size > 0 ? kpart::OrderedConsumer(config, topics, batch, options_in(settings, journal))
                       : kpart::OrderedConsumer(config, topics, handler, options_in(settings, journal));
    running = &consumer;
    std::signal(SIGTERM, [](int) { running.load()->stop(); });
    auto run = std::async(std::launch::async, [&] { consumer.run(); });
    while (settings.contains("operator") &&
           run.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout) {
        operate(consumer, settings["operator"]);
    }
    run.get();
} catch (const kpart::ConsumerError &error) {
    std::cerr << "error " + error.code() + ' ' + error.what() + '\n';
    return 1;
} catch (const std::exception &error) {
    std::cerr << "consume: " << error.what() << '\n';
    return 1;
}
