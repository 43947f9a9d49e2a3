// kpart::OrderedConsumer, over librdkafka: it handles records in parallel, and each key's one at a time and
// in order. Delivery is at least once. docs/c.md shows its use, and docs/ordering.md has its guarantees.
#ifndef KPART_CONSUMER_HPP
#define KPART_CONSUMER_HPP

#include <iostream>

#include "kpart_consumer_client.hpp"

namespace kpart {

class OrderedConsumer {
public:
    // `config` is librdkafka's own. A setting that would break the guarantee is refused with an Error.
    OrderedConsumer(Settings config, const std::vector<std::string> &topics, Handler handler,
                    ConsumerOptions options = {})
        : core_(std::make_shared<detail::Core>(std::move(config), topics, std::move(handler),
                                               std::move(options))) {}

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
            start([core = core_] { core->work(); });
        }
        for (const kpart_client id : core_->clients()) {
            start([core = core_, id] { detail::Client(core, id).run(); });
        }
        const kpart_request stopped = serve();
        core_->dismiss_workers();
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

    // The statistics of docs/ordering.md, as JSON.
    std::string stats() const { return core_->stats(); }

private:
    kpart_request serve() {
        for (kpart_request request{};;) {
            if (!core_->next_request(detail::APP, request)) {
                std::this_thread::sleep_for(std::chrono::milliseconds(core_->next_poll(detail::APP).wait_ms));
            } else if (request.kind == KPART_REQUEST_STOPPED) {
                return request;
            } else {
                notify(request.notice);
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
    std::atomic<bool> ran_{false};
};

}  // namespace kpart

#endif
