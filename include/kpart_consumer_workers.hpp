// The threads of a kpart::OrderedConsumer that call the user's functions. Include kpart_consumer.hpp.
#ifndef KPART_CONSUMER_WORKERS_HPP
#define KPART_CONSUMER_WORKERS_HPP

#include <list>
#include <utility>

#include "kpart_consumer_core.hpp"

namespace kpart::detail {

class Workers {
public:
    // One of `handler` and `batch` is given.
    Workers(std::shared_ptr<Core> core, Handler handler, Batch batch)
        : core_(std::move(core)), handler_(std::move(handler)), batch_(std::move(batch)) {
        if (!handler_ && !batch_.handler) {
            throw Error(KPART_ERROR_OPTION, "a consumer needs a handler");
        }
        if (handler_ && core_->options.values.count("batch") > 0) {
            throw Error(KPART_ERROR_OPTION, "for batches, give the consumer a kpart::Batch as its handler");
        }
    }

    void work() {
        auto job = std::make_unique<Job>();
        for (std::optional<Outcome> outcome; core_->next_job(*job, outcome);) {
            outcome = attempt(*job, [&] { return begin(*job); });
            if (!outcome) {
                core_->detach(*job);
                const std::lock_guard lock(mutex_);
                arrived_.push_back(std::exchange(job, std::make_unique<Job>()));
                has_futures_.notify_one();
            }
        }
    }

    // A std::future calls nobody back, so one thread asks them all each millisecond.
    void await_futures() {
        for (std::list<std::unique_ptr<Job>> jobs; collect(jobs);) {
            jobs.remove_if([&](const std::unique_ptr<Job> &job) {
                const auto outcome = attempt(*job, [&] { return done_if(job->pending()); });
                if (outcome) {
                    core_->end_detached(*job, *outcome);
                }
                return outcome.has_value();
            });
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
    }

    void dismiss() {
        core_->dismiss_workers();
        const std::lock_guard lock(mutex_);
        dismissed_ = true;
        has_futures_.notify_one();
    }

private:
    static std::optional<Outcome> done_if(bool done) {
        return done ? std::optional(Outcome{KPART_OUTCOME_DONE}) : std::nullopt;
    }

    // Gives no outcome while a future is pending.
    std::optional<Outcome> begin(Job &job) const {
        const ConsumerOptions &options = core_->options;
        const Record &record = job.records.front();
        if (job.raw.kind == KPART_JOB_LOOKUP) {
            const std::string key =
                core_->has_ordering_key ? job.own->ordering_key.value_or("") : std::string(record.key());
            return Outcome{KPART_OUTCOME_NEXT, options.lookup(record.topic(), key)};
        } else if (job.raw.kind == KPART_JOB_DEAD_LETTER) {
            job.pending = options.dead_letter(record, job.own->handler_error);
        } else if (job.raw.kind == KPART_JOB_DIVERT) {
            job.pending = options.divert_late(record);
        } else {
            job.pending = handler_ ? handler_(record) : batch_.handler(job.records);
        }
        return done_if(!job.pending);
    }

    template <typename Step>
    static std::optional<Outcome> attempt(Job &job, Step step) try {
        return step();
    } catch (const RetryAfter &retry) {
        return Outcome{KPART_OUTCOME_RETRY_AFTER, retry.delay.count()};
    } catch (const DeadLetter &) {
        return failure(job, KPART_OUTCOME_DEAD_LETTER);
    } catch (...) {
        return failure(job, KPART_OUTCOME_FAILED);
    }

    static Outcome failure(Job &job, int32_t kind) {
        if (job.raw.kind != KPART_JOB_DEAD_LETTER) {
            job.own->handler_error = std::current_exception();
        }
        return {kind, 0, current_cause()};
    }

    // Adds the jobs that have arrived, waiting for one if there are none. Gives false if none will come.
    bool collect(std::list<std::unique_ptr<Job>> &jobs) {
        std::unique_lock lock(mutex_);
        has_futures_.wait(lock, [&] { return dismissed_ || !jobs.empty() || !arrived_.empty(); });
        jobs.splice(jobs.end(), arrived_);
        return !jobs.empty();
    }

    const std::shared_ptr<Core> core_;
    const Handler handler_;
    const Batch batch_;

    std::mutex mutex_;
    std::condition_variable has_futures_;
    std::list<std::unique_ptr<Job>> arrived_;
    bool dismissed_ = false;
};

}  // namespace kpart::detail

#endif
