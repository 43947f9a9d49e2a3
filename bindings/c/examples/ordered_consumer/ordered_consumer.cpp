// The driver only does I/O. Every decision is the scheduler's.
#include "ordered_consumer.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include "workers.hpp"

namespace example {
namespace {

constexpr int REQUEST_TIMEOUT_MS = 5000;
// How long one client's poll may keep the other client, or the answer to a commit, waiting.
constexpr int SHORT_WAIT_MS = 5;
constexpr int64_t RECORDS_PER_TURN = 500;

struct Reader {
    Client client;
    uint64_t epoch = 0;
};

class Driver {
public:
    Driver(const Settings &config, const Settings &options, const Handlers &handlers,
           const std::atomic<bool> &stop)
        : config_(config), handlers_(handlers), stop_(stop) {
        kpart_options *new_options = nullptr;
        check(kpart_options_new(&new_options));
        options_.reset(new_options);
        for (const auto &[name, value] : options) {
            check(kpart_options_set(options_.get(), name.c_str(), value.c_str()));
        }
        if (option("clusters") != "1") {
            throw std::runtime_error("this example reads one cluster");
        }
        check(kpart_options_set(options_.get(), "identity", handlers.order_header.c_str()));
        kpart_scheduler *new_scheduler = nullptr;
        check(kpart_scheduler_new(options_.get(), &new_scheduler));
        scheduler_.reset(new_scheduler);
        home_.client = connect(KPART_ROLE_HOME);
        commits_.reset(rd_kafka_queue_new(home_.client.get()));
    }

    // Messages and queues must go before their client.
    ~Driver() {
        stopped_ = true;
        workers_.reset();
        commits_.reset();
        rd_kafka_consumer_close(home_.client.get());
    }

    void run(const std::vector<std::string> &topics) {
        workers_.emplace(scheduler_.get(), handlers_).start(std::stoi(option("workers")), failure_);
        const Partitions subscription(rd_kafka_topic_partition_list_new(0));
        for (const std::string &topic : topics) {
            rd_kafka_topic_partition_list_add(subscription.get(), topic.c_str(), RD_KAFKA_PARTITION_UA);
        }
        check_kafka(rd_kafka_subscribe(home_.client.get(), subscription.get()));
        while (!stopped_) {
            if (stop_ || failure_.get()) {
                check(kpart_scheduler_shutdown(scheduler_.get(), now()));
            }
            poll();
            serve();
        }
        if (failure_.get()) {
            std::rethrow_exception(failure_.get());
        }
    }

private:
    std::string option(const char *name) { return kpart_options_get(options_.get(), name); }

    Client connect(int32_t role) {
        std::vector<kpart_setting> settings;
        for (const auto &[name, value] : config_) {
            settings.push_back({name.c_str(), value.c_str()});
        }
        const kpart_setting *needed = nullptr;
        const int32_t count = check(kpart_options_librdkafka_settings(options_.get(), role, settings.data(),
                                                                      settings.size(), &needed));
        settings.insert(settings.end(), needed, needed + count);

        char reason[512];
        Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf(rd_kafka_conf_new());
        for (const auto &[name, value] : settings) {
            const rd_kafka_conf_res_t result =
                rd_kafka_conf_set(conf.get(), name, value, reason, sizeof reason);
            // kpart also tunes "fetch.queue.backoff.ms", which librdkafka has only since 2.2.
            if (result != RD_KAFKA_CONF_OK && (result != RD_KAFKA_CONF_UNKNOWN || config_.count(name))) {
                throw std::runtime_error(reason);
            }
        }
        rd_kafka_conf_set_opaque(conf.get(), this);
        if (role == KPART_ROLE_HOME) {
            rd_kafka_conf_set_rebalance_cb(conf.get(), on_rebalance);
            rd_kafka_conf_set_error_cb(conf.get(), on_error);
        }
        Client client(rd_kafka_new(RD_KAFKA_CONSUMER, conf.get(), reason, sizeof reason));
        if (!client) {
            throw std::runtime_error(reason);
        }
        (void)conf.release();
        check_kafka(rd_kafka_poll_set_consumer(client.get()));
        return client;
    }

    // Polling

    kpart_source source_of(const char *topic, int32_t partition) {
        return {0, static_cast<uint32_t>(check(kpart_scheduler_topic(scheduler_.get(), topic))), partition};
    }

    int timeout() {
        const int64_t left = check(kpart_scheduler_deadline(scheduler_.get())) - now();
        const bool busy = commits_in_flight_ > 0 || check(kpart_scheduler_reread_room(scheduler_.get())) > 0;
        return static_cast<int>(std::clamp<int64_t>(left, 0, busy ? SHORT_WAIT_MS : REQUEST_TIMEOUT_MS));
    }

    void poll() {
        const int64_t began = now();
        const int64_t room = check(kpart_scheduler_room(scheduler_.get(), 0));
        if (room == 0) {
            workers_->wait_for_a_completion(timeout());
        } else if (!read(home_, room, timeout())) {
            check(kpart_scheduler_drained(scheduler_.get(), 0, began));
        }
        if (rereader_.client) {
            read(rereader_, check(kpart_scheduler_reread_room(scheduler_.get())), 0);
        }
    }

    // False once the client has nothing more. Polling record by record means that no rebalance or seek comes
    // between a record's delivery and its report, so the reader's current epoch is the record's.
    bool read(Reader &reader, int64_t room, int wait_ms) {
        for (int64_t left = std::min(room, RECORDS_PER_TURN); left > 0; left--, wait_ms = 0) {
            Message message(rd_kafka_consumer_poll(reader.client.get(), wait_ms));
            if (!message) {
                return false;
            }
            if (message->err) {
                report_event(reader, *message);
            } else {
                report_record(reader, std::move(message));
            }
        }
        return true;
    }

    void report_record(const Reader &reader, Message message) {
        kpart_record record{};
        record.source = source_of(rd_kafka_topic_name(message->rkt), message->partition);
        record.key_len = message->key ? static_cast<int32_t>(message->key_len) : -1;
        record.size = message->key_len + message->len;
        record.offset = message->offset;
        record.timestamp = rd_kafka_message_timestamp(message.get(), nullptr);
        record.order = handlers_.order_header.empty() ? record.timestamp : order_in_header(*message);
        record.epoch = reader.epoch;
        workers_->offer(&reader == &home_ ? kpart_scheduler_push : kpart_scheduler_refill, record,
                        std::move(message));
    }

    int64_t order_in_header(const rd_kafka_message_t &message) {
        rd_kafka_headers_t *headers = nullptr;
        const void *value = nullptr;
        size_t size = 0;
        if (rd_kafka_message_headers(&message, &headers) ||
            rd_kafka_header_get_last(headers, handlers_.order_header.c_str(), &value, &size)) {
            return -1;
        }
        return check(kpart_options_parse_header(options_.get(), value, size));
    }

    void report_event(const Reader &reader, const rd_kafka_message_t &event) {
        const auto source = [&] { return source_of(rd_kafka_topic_name(event.rkt), event.partition); };
        if (event.err == RD_KAFKA_RESP_ERR__PARTITION_EOF && &reader == &home_) {
            check(kpart_scheduler_position(scheduler_.get(), source(), event.offset, 1, reader.epoch, now()));
        } else if (event.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
            check(kpart_scheduler_refill_position(scheduler_.get(), source(), event.offset, reader.epoch));
        } else if (event.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET && &reader == &rereader_) {
            query_bounds(source());
        } else if (event.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET ||
                   event.err == RD_KAFKA_RESP_ERR__FATAL) {
            failure_.report(rd_kafka_message_errstr(&event));
        } else {
            std::cerr << "kafka: " << rd_kafka_message_errstr(&event) << '\n';
        }
    }

    static void on_error(rd_kafka_t *, int error, const char *reason, void *opaque) {
        Driver &driver = *static_cast<Driver *>(opaque);
        std::cerr << "kafka: " << reason << '\n';
        if (error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
            driver.failure_.attempt(
                [&] { check(kpart_scheduler_cluster_down(driver.scheduler_.get(), 0, now())); });
        }
    }

    // Rebalancing

    static void on_rebalance(rd_kafka_t *client, rd_kafka_resp_err_t event,
                             rd_kafka_topic_partition_list_t *partitions, void *opaque) {
        Driver &driver = *static_cast<Driver *>(opaque);
        const bool assigned = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        if (!driver.stopped_) {
            driver.failure_.attempt(
                [&] { assigned ? driver.assign(*partitions) : driver.revoke(*partitions); });
        }
        // librdkafka waits for this answer, whatever happened above.
        driver.failure_.attempt([&] {
            if (std::strcmp(rd_kafka_rebalance_protocol(client), "COOPERATIVE") == 0) {
                check_kafka((assigned ? rd_kafka_incremental_assign : rd_kafka_incremental_unassign)(
                    client, partitions));
            } else {
                check_kafka(rd_kafka_assign(client, assigned ? partitions : nullptr));
            }
            if (!driver.stopped_) {
                driver.serve();
            }
        });
    }

    // Fills in `partitions`, so that the client starts from the very offsets that the scheduler is told.
    bool read_commits(rd_kafka_topic_partition_list_t &partitions) {
        return partitions.cnt == 0 ||
               (!rd_kafka_committed(home_.client.get(), &partitions, REQUEST_TIMEOUT_MS) &&
                std::none_of(partitions.elems, partitions.elems + partitions.cnt,
                             [](const rd_kafka_topic_partition_t &partition) { return partition.err; }));
    }

    void assign(rd_kafka_topic_partition_list_t &partitions) {
        while (!read_commits(partitions)) {
            if (stop_) {
                return;
            }
            std::cerr << "kafka: cannot read the committed offsets yet\n";
            std::this_thread::sleep_for(std::chrono::seconds(1));
        }
        std::for_each(partitions.elems, partitions.elems + partitions.cnt, [this](const auto &partition) {
            int64_t log_start = -1, log_end = -1;
            if (partition.metadata_size > 0 &&
                rd_kafka_query_watermark_offsets(home_.client.get(), partition.topic, partition.partition,
                                                 &log_start, &log_end, REQUEST_TIMEOUT_MS)) {
                log_end = -1;
            }
            const kpart_source source = source_of(partition.topic, partition.partition);
            check(kpart_scheduler_assign(scheduler_.get(), source.topic, source.partition, partition.offset,
                                         partition.metadata, partition.metadata_size, &log_end, 1, now()));
        });
    }

    void revoke(const rd_kafka_topic_partition_list_t &partitions) {
        const bool lost = rd_kafka_assignment_lost(home_.client.get());
        std::for_each(partitions.elems, partitions.elems + partitions.cnt, [&](const auto &partition) {
            const kpart_source source = source_of(partition.topic, partition.partition);
            check(lost ? kpart_scheduler_lose(scheduler_.get(), source.topic, source.partition)
                       : kpart_scheduler_revoke(scheduler_.get(), source.topic, source.partition, now()));
        });
        for (serve(); check(kpart_scheduler_revoking(scheduler_.get())) > 0; serve()) {
            workers_->wait_for_a_completion(timeout());
        }
    }

    // Actions

    void serve() {
        report_commits();
        kpart_action action;
        while (check(kpart_scheduler_actions(scheduler_.get(), now(), &action, 1)) > 0) {
            perform(action);
        }
        workers_->wake_one();
    }

    const char *topic_of(kpart_source source) {
        return kpart_scheduler_topic_name(scheduler_.get(), source.topic);
    }

    Partitions list_of(const kpart_action &action) {
        Partitions list(rd_kafka_topic_partition_list_new(1));
        rd_kafka_topic_partition_list_add(list.get(), topic_of(action.source), action.source.partition)
            ->offset = action.offset;
        return list;
    }

    void perform(const kpart_action &action) {
        rd_kafka_t *const home = home_.client.get();
        switch (action.kind) {
            case KPART_ACTION_ASSIGN:
                home_.epoch = action.id;
                break;
            case KPART_ACTION_SEEK: {
                const Partitions target = list_of(action);
                check_kafka(rd_kafka_seek_partitions(home, target.get(), REQUEST_TIMEOUT_MS));
                check_kafka(target->elems[0].err);
                home_.epoch = action.id;
                break;
            }
            case KPART_ACTION_PAUSE:
                check_kafka(rd_kafka_pause_partitions(home, list_of(action).get()));
                break;
            case KPART_ACTION_RESUME:
                check_kafka(rd_kafka_resume_partitions(home, list_of(action).get()));
                break;
            case KPART_ACTION_COMMIT:
                commit(action);
                break;
            case KPART_ACTION_RELEASE:
                workers_->release(action.id);
                break;
            case KPART_ACTION_REREAD:
                stop_rereading(action);
                check_kafka(rd_kafka_incremental_assign(rereader_.client.get(), list_of(action).get()));
                rereader_.epoch = action.id;
                break;
            case KPART_ACTION_STOP_REREAD:
                stop_rereading(action);
                break;
            case KPART_ACTION_QUERY_BOUNDS:
                query_bounds(action.source);
                break;
            case KPART_ACTION_LOOKUP:
                failure_.attempt([&] {
                    const int64_t next =
                        handlers_.next_sequence({reinterpret_cast<const char *>(action.key), action.key_len});
                    check(kpart_scheduler_expect(scheduler_.get(), action.id, next, now()));
                });
                break;
            case KPART_ACTION_NOTICE:
                std::cerr << "kpart: " << action.text << '\n';
                break;
            case KPART_ACTION_FATAL:
                failure_.report(action.text);
                break;
            case KPART_ACTION_STOPPED:
                stopped_ = true;
                break;
        }
    }

    // It does not wait for the broker, so that an outage cannot hold up a revoke past its deadline.
    void commit(const kpart_action &action) {
        const Partitions offsets = list_of(action);
        offsets->elems[0].metadata = rd_kafka_mem_malloc(nullptr, std::strlen(action.text) + 1);
        offsets->elems[0].metadata_size = std::strlen(action.text);
        std::strcpy(static_cast<char *>(offsets->elems[0].metadata), action.text);
        check_kafka(rd_kafka_commit_queue(home_.client.get(), offsets.get(), commits_.get(), nullptr,
                                          reinterpret_cast<void *>(action.id)));
        commits_in_flight_++;
    }

    void report_commits() {
        using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
        while (const Event answer{rd_kafka_queue_poll(commits_.get(), 0)}) {
            const rd_kafka_topic_partition_list_t *offsets =
                rd_kafka_event_topic_partition_list(answer.get());
            const rd_kafka_resp_err_t error =
                offsets && offsets->elems[0].err ? offsets->elems[0].err : rd_kafka_event_error(answer.get());
            const int32_t result = !error ? KPART_COMMIT_STORED
                                   : error == RD_KAFKA_RESP_ERR_OFFSET_METADATA_TOO_LARGE
                                       ? KPART_COMMIT_METADATA_TOO_LARGE
                                       : KPART_COMMIT_FAILED;
            const auto id = reinterpret_cast<uintptr_t>(rd_kafka_event_opaque(answer.get()));
            check(kpart_scheduler_committed(scheduler_.get(), id, result, now()));
            commits_in_flight_--;
        }
    }

    void stop_rereading(const kpart_action &action) {
        if (!rereader_.client) {
            rereader_.client = connect(KPART_ROLE_REREADER);
        }
        rd_kafka_topic_partition_list_t *current = nullptr;
        check_kafka(rd_kafka_assignment(rereader_.client.get(), &current));
        const Partitions assigned(current);
        if (rd_kafka_topic_partition_list_find(current, topic_of(action.source), action.source.partition)) {
            check_kafka(rd_kafka_incremental_unassign(rereader_.client.get(), list_of(action).get()));
        }
    }

    // It blocks the loop, though not the workers. A driver for several clusters needs a thread for this.
    void query_bounds(kpart_source source) {
        int64_t log_start = -1, log_end = -1;
        const bool failed = rd_kafka_query_watermark_offsets(
            home_.client.get(), topic_of(source), source.partition, &log_start, &log_end, REQUEST_TIMEOUT_MS);
        check(failed ? kpart_scheduler_cluster_down(scheduler_.get(), source.cluster, now())
                     : kpart_scheduler_bounds(scheduler_.get(), source, log_start, log_end, now()));
    }

    const Settings &config_;
    const Handlers &handlers_;
    const std::atomic<bool> &stop_;
    Owned<kpart_options, kpart_options_free> options_;
    Owned<kpart_scheduler, kpart_scheduler_free> scheduler_;
    FirstFailure failure_;
    Reader home_, rereader_;
    Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> commits_;
    std::optional<Workers> workers_;
    int commits_in_flight_ = 0;
    bool stopped_ = false;
};

}  // namespace

void consume_in_order(const Settings &config, const Settings &options, const std::vector<std::string> &topics,
                      const Handlers &handlers, const std::atomic<bool> &stop) {
    Driver(config, options, handlers, stop).run(topics);
}

}  // namespace example
