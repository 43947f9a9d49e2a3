// The example driver's threads, and the payloads that wait for them.
#ifndef ORDERED_CONSUMER_WORKERS_HPP
#define ORDERED_CONSUMER_WORKERS_HPP

#include <condition_variable>
#include <iostream>
#include <thread>
#include <unordered_map>

#include "ordered_consumer.hpp"
#include "support.hpp"

namespace example {

class Workers {
public:
    Workers(kpart_scheduler *scheduler, const Handlers &handlers)
        : scheduler_(scheduler), handlers_(handlers) {}

    // Waits for handlers that outlasted "drain_timeout_ms", since they still read their messages.
    ~Workers() {
        {
            const std::lock_guard lock(mutex_);
            closing_ = true;
        }
        work_.notify_all();
        for (std::thread &thread : threads_) {
            thread.join();
        }
    }

    void start(int count, FirstFailure &failure) {
        while (count-- > 0) {
            threads_.emplace_back([this, &failure] { failure.attempt([this] { work(); }); });
        }
    }

    // `report` is kpart_scheduler_push or kpart_scheduler_refill.
    void offer(decltype(&kpart_scheduler_push) report, const kpart_record &record, Message message) {
        uint64_t id = 0;
        // Under one lock, so that no worker takes the job before its payload is there.
        const std::lock_guard lock(mutex_);
        check(report(scheduler_, &record, 1, message->key, message->key_len, now(), &id));
        if (id != 0) {
            payloads_.emplace(id, std::move(message));
        }
    }

    void release(uint64_t id) {
        const std::lock_guard lock(mutex_);
        payloads_.erase(id);
    }

    // Each worker that takes a job wakes the next.
    void wake_one() {
        const std::lock_guard lock(mutex_);
        if (check(kpart_scheduler_ready(scheduler_)) > 0) {
            work_.notify_one();
        }
    }

    void wait_for_a_completion(int longest_ms) {
        std::unique_lock lock(mutex_);
        completion_.wait_for(lock, std::chrono::milliseconds(longest_ms), [this] { return completed_; });
        completed_ = false;
    }

private:
    void work() {
        std::unique_lock lock(mutex_);
        while (!closing_) {
            kpart_job job;
            if (check(kpart_scheduler_take(scheduler_, now(), &job, 1)) == 0) {
                work_.wait(lock);
                continue;
            }
            const rd_kafka_message_t &message = *payloads_.at(job.id);
            lock.unlock();
            wake_one();
            const int32_t outcome = call_handler(job, message);
            lock.lock();
            if (check(kpart_scheduler_complete(scheduler_, job.id, outcome, 0, now()))) {
                payloads_.erase(job.id);
            }
            completed_ = true;
            completion_.notify_one();
        }
    }

    int32_t call_handler(const kpart_job &job, const rd_kafka_message_t &message) {
        try {
            if (job.kind == KPART_JOB_HANDLE) {
                handlers_.handle(message, job.late);
            } else {
                (job.kind == KPART_JOB_DIVERT ? handlers_.divert : handlers_.dead_letter)(message);
            }
            return KPART_OUTCOME_DONE;
        } catch (const std::exception &error) {
            std::cerr << "handler: " + std::string(error.what()) + '\n';
        } catch (...) {
            std::cerr << "handler: an unknown exception\n";
        }
        return KPART_OUTCOME_FAILED;
    }

    kpart_scheduler *const scheduler_;
    const Handlers &handlers_;
    std::vector<std::thread> threads_;
    std::mutex mutex_;
    std::condition_variable work_, completion_;
    std::unordered_map<uint64_t, Message> payloads_;
    bool completed_ = false;
    bool closing_ = false;
};

}  // namespace example

#endif
