// The scheduler of a kpart::OrderedConsumer, with a clock and the messages. Include kpart_consumer.hpp.
#ifndef KPART_CONSUMER_CORE_HPP
#define KPART_CONSUMER_CORE_HPP

#include <atomic>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "kpart_consumer_types.hpp"

namespace kpart::detail {

inline constexpr kpart_client APP{KPART_ROLE_APP, 0};

template <auto destroy>
struct Destroy {
    template <typename Object>
    void operator()(Object *object) const {
        destroy(object);
    }
};
template <typename Object, auto destroy>
using Owned = std::unique_ptr<Object, Destroy<destroy>>;

struct Payload {
    // A client must outlive its messages.
    std::shared_ptr<rd_kafka_t> client;
    Owned<rd_kafka_message_t, rd_kafka_message_destroy> message;
    uint32_t cluster;
    std::exception_ptr handler_error;
    std::optional<std::string> ordering_key{};
};
using Payloads = std::vector<std::shared_ptr<Payload>>;

// A job that runs. A future may refer to its records until it ends.
struct Job {
    kpart_job raw{};
    std::vector<kpart_job_record> listed;
    Payloads payloads;
    std::vector<Record> records;
    // The payload of the record whose id is the job's id.
    Payload *own = nullptr;
    Pending pending;
};

struct Outcome {
    int32_t kind;
    int64_t number = 0;
    std::string cause{};
};

// The text of the exception that is being handled.
inline std::string current_cause() try { throw; } catch (const std::exception &error) {
    return error.what();
} catch (...) {
    return "an exception that is no std::exception";
}

class Core {
public:
    struct Poll {
        int32_t room, wait_ms;
    };

    Core(Settings config, const std::vector<std::string> &topics, ConsumerOptions given)
        : options(std::move(given)), configs(options.other_clusters) {
        configs.insert(configs.begin(), std::move(config));
        read_options();
        std::vector<const char *> names;
        for (const std::string &topic : topics) {
            names.push_back(topic.c_str());
        }
        std::vector<kpart_setting> settings;
        for (uint32_t cluster = 0; cluster < configs.size(); cluster++) {
            for (const auto &[name, value] : configs[cluster]) {
                settings.push_back({cluster, name.c_str(), value.c_str()});
            }
        }
        kpart_scheduler *made = nullptr;
        check(kpart_scheduler_new(parsed_.get(), names.data(), names.size(), settings.data(), settings.size(),
                                  &made));
        scheduler_.reset(made);
    }

    std::vector<kpart_client> clients() const {
        std::vector<kpart_client> all(3 * configs.size() + 1);
        all.resize(
            static_cast<size_t>(check(kpart_scheduler_clients(scheduler_.get(), all.data(), all.size()))));
        return all;
    }

    // The client's next request. Those that any client may be given are performed here.
    bool next_request(kpart_client id, kpart_request &request) {
        Payloads released;
        const std::lock_guard lock(mutex_);
        pass_on_stop();
        while (check(kpart_scheduler_next_request(scheduler_.get(), id, now(), &request)) == 1) {
            for (size_t index = 0; index < request.record_count; index++) {
                released.push_back(std::move(payloads_.extract(request.records[index]).mapped()));
            }
            if (request.kind != KPART_REQUEST_RELEASE && request.kind != KPART_REQUEST_CANCEL) {
                return true;
            }
        }
        wake_a_worker();
        return false;
    }

    Poll next_poll(kpart_client id) {
        Poll poll{};
        poll.room = check(kpart_scheduler_next_poll(scheduler_.get(), id, now(), &poll.wait_ms));
        return poll;
    }

    void report(kpart_client id, const kpart_event &event) {
        check(kpart_scheduler_handle(scheduler_.get(), id, &event, now()));
    }

    // Reports the exception that is being handled.
    void fail(kpart_client id, int32_t kind, const kpart_partition_offset *about = nullptr) {
        const std::string cause = current_cause();
        kpart_event event{};
        event.kind = kind;
        event.cause = cause.c_str();
        event.partitions = about;
        event.partition_count = about ? 1 : 0;
        report(id, event);
    }

    // Hands over records of one partition.
    void push(kpart_client id, const Payloads &batch) {
        std::vector<kpart_record> records;
        std::string keys;
        for (const std::shared_ptr<Payload> &payload : batch) {
            records.push_back(describe(id, *payload, keys));
        }
        const rd_kafka_message_t &first = *batch.front()->message;
        std::vector<uint64_t> ids(batch.size());
        const std::lock_guard lock(mutex_);
        check(kpart_scheduler_push(scheduler_.get(), id, rd_kafka_topic_name(first.rkt), first.partition,
                                   records.data(), records.size(), keys.data(), keys.size(), now(),
                                   ids.data()));
        for (size_t index = 0; index < ids.size(); index++) {
            if (ids[index] != 0) {
                payloads_.emplace(ids[index], batch[index]);
            }
        }
    }

    // Ends a worker's job, if it has one, and waits for its next. Gives false once the workers are dismissed.
    bool next_job(Job &job, const std::optional<Outcome> &last) {
        job.pending = nullptr;
        job.records.clear();
        job.payloads.clear();
        std::unique_lock lock(mutex_);
        if (last) {
            end(job, *last);
        }
        for (; !dismissed_; is_waking_ = false) {
            pass_on_stop();
            if (kpart_scheduler_take(scheduler_.get(), now(), &job.raw, 1) == 1) {
                wake_a_worker();
                gather(job);
                return true;
            }
            idle_++;
            has_work_.wait(lock);
            idle_--;
        }
        return false;
    }

    void detach(const Job &job) { check(kpart_scheduler_detach(scheduler_.get(), job.raw.id)); }

    void end_detached(const Job &job, const Outcome &outcome) {
        const std::lock_guard lock(mutex_);
        end(job, outcome);
        wake_a_worker();
    }

    void dismiss_workers() {
        const std::lock_guard lock(mutex_);
        dismissed_ = true;
        has_work_.notify_all();
    }

    // Statistics, health or metrics.
    std::string ask(const char *(*question)(kpart_scheduler *, int64_t)) {
        const std::lock_guard lock(mutex_);
        const char *text = question(scheduler_.get(), now());
        return text ? text : throw Error(KPART_ERROR_PANIC, kpart_last_error());
    }

    const ConsumerOptions options;
    std::vector<Settings> configs;
    size_t workers = 0;
    bool has_ordering_key = false;
    // For each cluster, whether one of its clients has been made again.
    std::vector<std::atomic<bool>> was_remade =
        std::vector<std::atomic<bool>>(options.other_clusters.size() + 1);
    // A signal handler can do no more than set this.
    std::atomic<bool> stop_asked{false};

private:
    void gather(Job &job) {
        const kpart_job &raw = job.raw;
        job.listed.assign(std::max(raw.batch_count, 1U), {raw.id, raw.attempt, raw.late});
        if (raw.batch_count > 0) {
            check(kpart_scheduler_batch(scheduler_.get(), raw.id, job.listed.data(), job.listed.size()));
        }
        for (const kpart_job_record &each : job.listed) {
            Payload &payload = *job.payloads.emplace_back(payloads_.at(each.id));
            job.records.push_back({*payload.message, payload.cluster, each.attempt, each.late != 0});
            job.own = each.id == raw.id ? &payload : job.own;
        }
    }

    void end(const Job &job, const Outcome &outcome) {
        const int32_t completed = kpart_scheduler_complete(scheduler_.get(), job.raw.id, outcome.kind,
                                                           outcome.number, outcome.cause.c_str(), now());
        if (completed > 0 && (completed & KPART_COMPLETED_RELEASE)) {
            for (const kpart_job_record &each : job.listed) {
                payloads_.erase(each.id);
            }
        }
    }

    void read_options() {
        Settings values = options.values;
        values["clusters"] = std::to_string(configs.size());
        const auto flag = [](bool value) { return value ? "true" : "false"; };
        values["has_dead_letter"] = flag(bool(options.dead_letter));
        values["has_key_function"] = flag(bool(options.key_function));
        values["has_hooks"] = flag(options.on_assign || options.on_revoke);
        values["can_cancel"] = "false";
        if (options.divert_late) {
            values["late"] = "divert";
        }
        if (options.lookup) {
            values["unknown_keys"] = "lookup";
        }
        if (options.move) {
            values["move_from"] = options.move->from;
            values["move_to"] = options.move->to;
            for (const std::string &topic : options.move->topics) {
                values["move_topics"] += topic + ',';
            }
        }
        kpart_options *made = nullptr;
        check(kpart_options_new(&made));
        parsed_.reset(made);
        for (const auto &[name, value] : values) {
            check(kpart_options_set(made, name.c_str(), value.c_str()));
        }
        const auto get = [&](const char *name) -> std::string { return kpart_options_get(made, name); };
        const auto require = [](bool condition, const char *text) {
            return condition || (throw Error(KPART_ERROR_OPTION, text), false);
        };
        workers = std::stoul(get("workers"));
        header_ = get("header");
        key_header_ = get("key_header");
        has_ordering_key = options.key_function || !key_header_.empty();
        by_sequence_ = get("order") == "sequence";
        require(get("late") != "divert" || options.divert_late, "late=divert needs divert_late");
        require(get("unknown_keys") != "lookup" || options.lookup, "unknown_keys=lookup needs lookup");
        require(!by_sequence_ || header_.empty() == bool(options.order_of),
                "order=sequence needs either header or order_of");
    }

    kpart_record describe(kpart_client id, Payload &payload, std::string &keys) {
        const rd_kafka_message_t &message = *payload.message;
        const Record view{message, id.cluster, 0, false};
        kpart_record record{};
        record.key_len = message.key ? static_cast<int32_t>(message.key_len) : -1;
        record.key_start = keys.size();
        keys += view.key();
        record.size = message.key_len + message.len;
        record.offset = message.offset;
        record.timestamp = rd_kafka_message_timestamp(&message, nullptr);
        record.order = header_.empty() ? record.timestamp : -1;
        record.digest = by_sequence_ ? std::hash<std::string_view>()(view.value()) : 0;
        record.is_tombstone = message.payload == nullptr;
#if RD_KAFKA_VERSION >= 0x020100ff
        record.leader_epoch = rd_kafka_message_leader_epoch(&message);
#else
        record.leader_epoch = -1;
#endif
        read_headers(payload, record);
        try {
            if (options.key_function) {
                payload.ordering_key = options.key_function(view);
            }
        } catch (...) {
            fail(id, KPART_EVENT_CALLBACK_FAILED);
        }
        record.ordering_key_len =
            payload.ordering_key ? static_cast<int32_t>(payload.ordering_key->size()) : -1;
        record.ordering_key_start = keys.size();
        keys += payload.ordering_key.value_or("");
        try {
            record.order = options.order_of ? options.order_of(view) : record.order;
        } catch (...) {
            record.order = -1;
            const kpart_partition_offset place{
                rd_kafka_topic_name(message.rkt), message.partition, -1, message.offset, nullptr, {}};
            fail(id, KPART_EVENT_ORDER_UNREADABLE, &place);
        }
        return record;
    }

    // Of several headers with one name the last counts, as in Java.
    void read_headers(Payload &payload, kpart_record &record) const {
        rd_kafka_headers_t *headers = nullptr;
        if (rd_kafka_message_headers(payload.message.get(), &headers)) {
            return;
        }
        const char *name = nullptr;
        const void *value = nullptr;
        for (size_t index = 0, size = 0; !rd_kafka_header_get_all(headers, index, &name, &value, &size);
             index++) {
            record.size += std::strlen(name) + size;
            if (!header_.empty() && header_ == name) {
                record.order = kpart_options_parse_header(parsed_.get(), value, size);
            }
            if (!key_header_.empty() && key_header_ == name) {
                payload.ordering_key = std::string_view(static_cast<const char *>(value), size);
            }
        }
    }

    void pass_on_stop() {
        if (stop_asked.load() && stop_asked.exchange(false)) {
            kpart_event event{};
            event.kind = KPART_EVENT_STOP;
            report(APP, event);
        }
    }

    // Wakes one worker. Each worker that finds a job wakes the next.
    void wake_a_worker() {
        if (!is_waking_ && kpart_scheduler_has_job(scheduler_.get()) > 0) {
            is_waking_ = idle_ > 0;
            has_work_.notify_one();
        }
    }

    int64_t now() const {
        const auto since_epoch =
            started_at_.time_since_epoch() + (std::chrono::steady_clock::now() - started_);
        return std::chrono::duration_cast<std::chrono::milliseconds>(since_epoch).count();
    }

    const std::chrono::system_clock::time_point started_at_ = std::chrono::system_clock::now();
    const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
    Owned<kpart_options, kpart_options_free> parsed_;
    Owned<kpart_scheduler, kpart_scheduler_free> scheduler_;
    std::string header_, key_header_;
    bool by_sequence_ = false;

    std::mutex mutex_;
    std::condition_variable has_work_;
    std::unordered_map<uint64_t, std::shared_ptr<Payload>> payloads_;
    size_t idle_ = 0;
    bool is_waking_ = false;
    bool dismissed_ = false;
};

}  // namespace kpart::detail

#endif
