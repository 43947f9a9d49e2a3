// kpart::OrderedConsumer, over librdkafka: it handles records in parallel, and each key's one at a time and
// in order. Delivery is at least once. docs/cpp-consumer.md shows its use, and docs/ordering.md has
// its guarantees.
#ifndef KPART_CONSUMER_HPP
#define KPART_CONSUMER_HPP

#include <iostream>
#include <sstream>

#include "kpart_consumer_client.hpp"
#include "kpart_consumer_workers.hpp"

namespace kpart {

class OrderedConsumer {
public:
    // `config` is librdkafka's own. A setting that would break the guarantee is refused with an Error.
    OrderedConsumer(Settings config, const std::vector<std::string> &topics, Handler handler,
                    ConsumerOptions options = {})
        : core_(std::make_shared<detail::Core>(std::move(config), topics, std::move(options))),
          workers_(std::make_shared<detail::Workers>(core_, std::move(handler), Batch{})) {}

    OrderedConsumer(Settings config, const std::vector<std::string> &topics, Batch batch,
                    ConsumerOptions options = {})
        : core_(std::make_shared<detail::Core>(std::move(config), topics,
                                               with_batches(std::move(options), batch.size))),
          workers_(std::make_shared<detail::Workers>(core_, Handler(), std::move(batch))) {}

    // Consumes until stop(), or throws the ConsumerError that ended it. A consumer runs once.
    void run() {
        if (ran_.exchange(true)) {
            throw Error(KPART_ERROR_ARGUMENT, "an OrderedConsumer runs once: make another");
        }
        std::vector<std::pair<std::future<void>, std::thread>> threads;
        const auto start = [&](auto work) {
            std::packaged_task<void()> task(work);
            std::future<void> ended = task.get_future();
            threads.emplace_back(std::move(ended), std::move(task));
        };
        // A thread that is stuck in a handler or a request may outlast this call, so each shares the core.
        for (size_t worker = 0; worker < core_->workers; worker++) {
            start([workers = workers_] { workers->work(); });
        }
        start([workers = workers_] { workers->await_futures(); });
        for (const kpart_client id : core_->clients()) {
            start([core = core_, id] { detail::Client(core, id).run(); });
        }
        const kpart_request stopped = serve();
        workers_->dismiss();
        const auto deadline =
            std::chrono::steady_clock::now() + std::chrono::milliseconds(stopped.timeout_ms);
        for (auto &[ended, thread] : threads) {
            ended.wait_until(deadline) == std::future_status::ready ? thread.join() : thread.detach();
        }
        if (stopped.error_code) {
            throw ConsumerError(stopped.error_code, stopped.error_text);
        }
    }

    // Starts no more handlers, and does not wait. Any thread, handler or signal handler may call it.
    void stop() noexcept { core_->stop_asked = true; }

    // Starts no more handlers until resume(), of any partition or of these. The consumer stays in its group.
    void pause(const std::optional<Partitions> &partitions = {}) { control(KPART_EVENT_PAUSE, partitions); }
    void resume(const std::optional<Partitions> &partitions = {}) { control(KPART_EVENT_RESUME, partitions); }

    // The statistics of docs/operating.md, as JSON.
    std::string stats() const { return core_->ask(kpart_scheduler_stats); }

    // JSON, which kpart_prometheus.hpp turns into metrics.
    std::string metrics() const { return core_->ask(kpart_scheduler_metrics); }

    Health health() const {
        std::istringstream lines(core_->ask(kpart_scheduler_health));
        std::string line;
        Health health{std::getline(lines, line) && line == "healthy", {}, {}};
        for (std::getline(lines, health.state); std::getline(lines, line);) {
            health.problems.push_back(line);
        }
        return health;
    }

private:
    static ConsumerOptions with_batches(ConsumerOptions options, size_t size) {
        options.values["batch"] = std::to_string(size);
        return options;
    }

    void control(int32_t kind, const std::optional<Partitions> &partitions) {
        std::vector<kpart_partition_offset> named;
        for (size_t index = 0; partitions && index < partitions->size(); index++) {
            const TopicPartition &each = (*partitions)[index];
            named.push_back({each.topic.c_str(), each.partition, -1, -1, nullptr, {}});
        }
        kpart_event event{};
        event.kind = kind;
        event.partitions = partitions ? named.data() : nullptr;
        event.partition_count = named.size();
        if (!partitions || !named.empty()) {
            core_->report(detail::APP, event);
        }
    }

    void call_hook(const kpart_request &request) {
        Partitions partitions;
        for (size_t index = 0; index < request.partition_count; index++) {
            partitions.push_back({request.partitions[index].topic, request.partitions[index].partition});
        }
        const ConsumerOptions &options = core_->options;
        try {
            if (request.kind == KPART_REQUEST_HOOK_ASSIGNED && options.on_assign) {
                options.on_assign(partitions);
            } else if (request.kind != KPART_REQUEST_HOOK_ASSIGNED && options.on_revoke) {
                options.on_revoke(partitions, request.kind == KPART_REQUEST_HOOK_LOST);
            }
        } catch (...) {
            core_->fail(detail::APP, KPART_EVENT_CALLBACK_FAILED);
        }
        kpart_event answer{};
        answer.kind = KPART_EVENT_ANSWERED;
        answer.id = request.id;
        core_->report(detail::APP, answer);
    }

    kpart_request serve() {
        for (kpart_request request{};;) {
            if (!core_->next_request(detail::APP, request)) {
                std::this_thread::sleep_for(std::chrono::milliseconds(core_->next_poll(detail::APP).wait_ms));
            } else if (request.kind == KPART_REQUEST_STOPPED) {
                return request;
            } else if (request.kind == KPART_REQUEST_NOTIFY) {
                notify(request.notice);
            } else {
                call_hook(request);
            }
        }
    }

    void notify(const kpart_notice &told) try {
        Notice notice{told.code,   told.text, told.cluster, told.topic ? told.topic : "", told.partition,
                      told.offset, {}};
        if (told.key) {
            notice.key.emplace(told.key, told.key + told.key_len);
        }
        if (core_->options.on_notice) {
            core_->options.on_notice(notice);
        } else if (!told.routine) {
            std::cerr << "kpart: " + notice.text + '\n';
        }
    } catch (...) {
        core_->fail(detail::APP, KPART_EVENT_CALLBACK_FAILED);
    }

    const std::shared_ptr<detail::Core> core_;
    const std::shared_ptr<detail::Workers> workers_;
    std::atomic<bool> ran_{false};
};

}  // namespace kpart

#endif
