// Makes a producer of librdkafka's C++ API place keys by any kpart scheme. Link rdkafka++ and rdkafka.
#ifndef KPART_RDKAFKA_HPP
#define KPART_RDKAFKA_HPP

#include <librdkafka/rdkafkacpp.h>

#include "kpart.hpp"
#include "kpart_rdkafka.h"

namespace kpart {

// Sets the partitioner in a producer's global configuration, given the name of a scheme or client. It covers
// produce() by topic name, and every Topic that is created without a configuration of its own, whatever is
// set afterwards. It throws if `partitioner` is set and conflicts.
inline void set_partitioner(RdKafka::Conf &conf, const std::string &scheme) {
    const Scheme checked(scheme);
    if (!conf.c_ptr_global()) {
        throw Error(KPART_ERROR_ARGUMENT, "set_partitioner needs a CONF_GLOBAL configuration");
    }
    if (const int32_t result = kpart_rdkafka_set_partitioner(conf.c_ptr_global(), scheme.c_str());
        result < 0) {
        throw Error(result, result == KPART_ERROR_OPTION ? kpart_last_error() : kpart_error_message(result));
    }
}

// The "partitioner_cb" of a topic configuration. librdkafka calls it only for a Topic that was created with
// that very configuration, and it must outlive the producer.
class RdKafkaPartitioner : public RdKafka::PartitionerCb {
public:
    explicit RdKafkaPartitioner(Scheme scheme = Scheme()) : scheme_(scheme) {}

    int32_t partitioner_cb(const RdKafka::Topic *topic, const std::string *key, int32_t partitions,
                           void * /*message_opaque*/) override {
        // c_ptr() changes nothing, but is not declared const.
        const rd_kafka_topic_t *handle = const_cast<RdKafka::Topic *>(topic)->c_ptr();
        const Key bytes = key ? Key(*key) : Key(std::nullopt);
        return kpart_rdkafka_place_(scheme_.id(), handle, bytes.data(), bytes.size(), partitions);
    }

private:
    Scheme scheme_;
};

}  // namespace kpart

#endif  // KPART_RDKAFKA_HPP
