// Ownership, errors and time for the example driver.
#ifndef ORDERED_CONSUMER_SUPPORT_HPP
#define ORDERED_CONSUMER_SUPPORT_HPP

#include <librdkafka/rdkafka.h>

#include <chrono>
#include <exception>
#include <functional>
#include <kpart.hpp>
#include <memory>
#include <mutex>

namespace example {

using kpart::check;

template <auto destroy>
struct Destroy {
    template <typename Object>
    void operator()(Object *object) const {
        destroy(object);
    }
};

template <typename Object, auto destroy>
using Owned = std::unique_ptr<Object, Destroy<destroy>>;
using Client = Owned<rd_kafka_t, rd_kafka_destroy>;
using Message = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;
using Partitions = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

inline void check_kafka(rd_kafka_resp_err_t error) {
    if (error) {
        throw std::runtime_error(rd_kafka_err2str(error));
    }
}

inline void check_kafka(rd_kafka_error_t *error) {
    if (const Owned<rd_kafka_error_t, rd_kafka_error_destroy> owned{error}) {
        throw std::runtime_error(rd_kafka_error_string(error));
    }
}

// Unix time that does not jump when the wall clock is set.
inline int64_t now() {
    using namespace std::chrono;
    static const auto lead = system_clock::now().time_since_epoch() - steady_clock::now().time_since_epoch();
    return duration_cast<milliseconds>(steady_clock::now().time_since_epoch() + lead).count();
}

// Keeps exceptions out of librdkafka's stack and off a thread's end. The loop shuts down and throws the
// first.
class FirstFailure {
public:
    void attempt(const std::function<void()> &step) noexcept {
        try {
            step();
        } catch (...) {
            keep(std::current_exception());
        }
    }

    void report(const char *reason) { keep(std::make_exception_ptr(std::runtime_error(reason))); }

    std::exception_ptr get() {
        const std::lock_guard lock(mutex_);
        return first_;
    }

private:
    void keep(const std::exception_ptr &failure) {
        const std::lock_guard lock(mutex_);
        first_ = first_ ? first_ : failure;
    }

    std::mutex mutex_;
    std::exception_ptr first_;
};

}  // namespace example

#endif
