// The librdkafka adapters, against librdkafka's mock cluster. tests/live runs them on a real broker.
#include <kpart_rdkafka.hpp>
#include <set>

#include "check.h"

namespace {

// What the mock gives a new topic.
constexpr int32_t PARTITIONS = 4;
constexpr int32_t ANY = RD_KAFKA_PARTITION_UA;

using Conf = std::unique_ptr<RdKafka::Conf>;
using Partitions = std::set<int32_t>;

template <typename Value>
void set(RdKafka::Conf &conf, const std::string &name, Value value) {
    std::string reason;
    CHECK_AT(reason.c_str(), conf.set(name, value, reason) == RdKafka::Conf::CONF_OK);
}

class MockProducer : RdKafka::DeliveryReportCb {
public:
    explicit MockProducer(RdKafka::Conf &conf) {
        set(conf, "test.mock.num.brokers", "1");
        set(conf, "log_level", "3");
        set(conf, "dr_cb", static_cast<DeliveryReportCb *>(this));
        std::string reason;
        producer_.reset(RdKafka::Producer::create(&conf, reason));
        CHECK_AT(reason.c_str(), producer_);
    }

    void create_topic(const RdKafka::Conf &conf) {
        std::string reason;
        topic_.reset(RdKafka::Topic::create(producer_.get(), "topic", &conf, reason));
        CHECK_AT(reason.c_str(), topic_);
    }

    // The partitions that 100 records with this key reach.
    Partitions send(kpart::Key key, int32_t partition = ANY) {
        reached_.clear();
        for (int record = 0; record < 100; record++) {
            CHECK(!producer_->produce("topic", partition, 0, nullptr, 0, key.data(), key.size(), 0, nullptr));
        }
        CHECK(!producer_->flush(120'000));
        return reached_;
    }

private:
    void dr_cb(RdKafka::Message &message) override {
        CHECK_AT(message.errstr().c_str(), !message.err());
        reached_.insert(message.partition());
    }

    Partitions reached_;
    std::unique_ptr<RdKafka::Producer> producer_;
    std::unique_ptr<RdKafka::Topic> topic_;
};

Conf conf_with(const std::string &scheme) {
    Conf conf(RdKafka::Conf::create(RdKafka::Conf::CONF_GLOBAL));
    kpart::set_partitioner(*conf, scheme);
    return conf;
}

Partitions only(const std::string &scheme, kpart::Key key) {
    return {kpart::Scheme(scheme).partition(key, PARTITIONS).value()};
}

void every_scheme_and_client_has_its_callback() {
    std::vector<std::string_view> names = kpart::schemes();
    for (const std::string_view client : kpart::clients()) {
        names.push_back(client);
    }
    for (const std::string_view name : names) {
        const kpart::Scheme scheme{std::string(name)};
        const kpart_rdkafka_callback callback = kpart_rdkafka_partitioner(scheme.id());
        CHECK_AT(name.data(), callback);
        for (const kpart::Key key : {kpart::Key("café"), kpart::Key(""), kpart::Key(nullptr)}) {
            if (const auto expected = scheme.partition(key, INT32_MAX)) {
                CHECK_AT(name.data(),
                         callback(nullptr, key.data(), key.size(), INT32_MAX, nullptr, nullptr) == expected);
            }
        }
    }
    CHECK(!kpart_rdkafka_partitioner(KPART_ERROR_UNKNOWN_SCHEME));
}

void bad_calls_are_refused() {
    const Conf conf(RdKafka::Conf::create(RdKafka::Conf::CONF_GLOBAL));
    CHECK(kpart_rdkafka_set_partitioner(conf->c_ptr_global(), "murmur4") == KPART_ERROR_UNKNOWN_SCHEME);
    CHECK(kpart_rdkafka_set_partitioner(nullptr, "murmur2") == KPART_ERROR_ARGUMENT);
}

void topic_properties_that_were_set_before_are_kept() {
    const Conf conf(RdKafka::Conf::create(RdKafka::Conf::CONF_GLOBAL));
    set(*conf, "message.timeout.ms", "12345");
    kpart::set_partitioner(*conf, "murmur2");
    std::string value;
    CHECK(conf->get("message.timeout.ms", value) == RdKafka::Conf::CONF_OK && value == "12345");
}

void a_later_default_topic_conf_keeps_the_partitioner() {
    const Conf conf = conf_with("murmur2");
    const Conf later(RdKafka::Conf::create(RdKafka::Conf::CONF_TOPIC));
    set(*conf, "default_topic_conf", later.get());
    // Java puts this key in partition 3 of 4, and librdkafka's default in 2.
    CHECK(MockProducer(*conf).send("abc") == Partitions{3});
}

void a_setting_that_conflicts_is_refused_before_or_after() {
    const Conf before(RdKafka::Conf::create(RdKafka::Conf::CONF_GLOBAL));
    set(*before, "partitioner", "fnv1a");
    CHECK(kpart_rdkafka_set_partitioner(before->c_ptr_global(), "murmur2") == KPART_ERROR_OPTION);

    const Conf after = conf_with("murmur2");
    std::string reason;
    CHECK(after->set("partitioner", "consistent_random", reason) == RdKafka::Conf::CONF_INVALID);
    CHECK_AT(reason.c_str(), reason.find("conflicts with the scheme murmur2") != std::string::npos);
    set(*after, "partitioner", "murmur2_random");
    CHECK(kpart_rdkafka_set_partitioner(after->c_ptr_global(), "murmur2") == KPART_OK);
    CHECK(kpart_rdkafka_set_partitioner(conf_with("murmur2")->c_ptr_global(), "sha1") == KPART_ERROR_OPTION);
}

void unkeyed_records_are_spread_and_a_chosen_partition_stands() {
    const Conf conf = conf_with("librdkafka");
    set(*conf, "sticky.partitioning.linger.ms", "0");
    MockProducer producer(*conf);
    CHECK(producer.send("42") == only("crc32", "42"));
    CHECK(producer.send("").size() > 1 && producer.send(nullptr).size() > 1);
    CHECK(producer.send("42", 1) == Partitions{1} && producer.send("42", 2) == Partitions{2});
}

void a_client_that_hashes_null_keys_gets_to_see_them() {
    const Conf conf = conf_with("quixstreams");
    std::string linger;
    CHECK(conf->get("sticky.partitioning.linger.ms", linger) == RdKafka::Conf::CONF_OK && linger == "0");
    CHECK(MockProducer(*conf).send(nullptr) == only("murmur2", ""));
}

void partitioner_cb_places_keys_and_spreads_the_rest() {
    kpart::RdKafkaPartitioner partitioner(kpart::Scheme("kafka-rust"));
    const Conf conf(RdKafka::Conf::create(RdKafka::Conf::CONF_GLOBAL));
    const Conf topic_conf(RdKafka::Conf::create(RdKafka::Conf::CONF_TOPIC));
    set(*topic_conf, "partitioner_cb", &partitioner);
    MockProducer producer(*conf);
    producer.create_topic(*topic_conf);
    for (const char *key : {"a", "b", "c", "d", "e", "f"}) {
        CHECK(producer.send(key) == only("xxh32", key));
    }
    CHECK(producer.send("").size() > 1);
}

}  // namespace

int main() {
    every_scheme_and_client_has_its_callback();
    bad_calls_are_refused();
    topic_properties_that_were_set_before_are_kept();
    a_later_default_topic_conf_keeps_the_partitioner();
    a_setting_that_conflicts_is_refused_before_or_after();
    unkeyed_records_are_spread_and_a_chosen_partition_stands();
    a_client_that_hashes_null_keys_gets_to_see_them();
    partitioner_cb_places_keys_and_spreads_the_rest();
}
