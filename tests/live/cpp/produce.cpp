// librdkafka's C++ producer, speaking the producer protocol of ../README.md through either adapter.
#include <iostream>
#include <kpart_rdkafka.hpp>
#include <memory>
#include <optional>
#include <string>

namespace {

void check(RdKafka::ErrorCode error) {
    if (error != RdKafka::ERR_NO_ERROR) {
        throw std::runtime_error(RdKafka::err2str(error));
    }
}

template <typename Value>
void set(RdKafka::Conf &conf, const std::string &name, Value value) {
    std::string reason;
    if (conf.set(name, value, reason) != RdKafka::Conf::CONF_OK) {
        throw std::runtime_error(reason);
    }
}

struct Deliveries : RdKafka::DeliveryReportCb {
    RdKafka::ErrorCode failure = RdKafka::ERR_NO_ERROR;

    void dr_cb(RdKafka::Message &message) override {
        if (message.err() != RdKafka::ERR_NO_ERROR) {
            failure = message.err();
        }
    }
};

std::string decode(const std::string &hex) {
    std::string bytes;
    for (size_t at = 0; hex != "null" && hex != "empty" && at < hex.size(); at += 2) {
        bytes.push_back(static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16)));
    }
    return bytes;
}

void run(const std::string &adapter, const std::string &brokers, const std::string &topic_name,
         const std::string &scheme) {
    Deliveries deliveries;
    std::optional<kpart::RdKafkaPartitioner> partitioner;
    std::unique_ptr<RdKafka::Conf> conf(RdKafka::Conf::create(RdKafka::Conf::CONF_GLOBAL));
    std::unique_ptr<RdKafka::Conf> topic_conf;
    set(*conf, "bootstrap.servers", brokers);
    set(*conf, "topic.metadata.refresh.interval.ms", "500");
    set(*conf, "metadata.max.age.ms", "600000");
    set(*conf, "enable.idempotence", "true");
    set(*conf, "dr_cb", &deliveries);
    if (scheme != "default" && adapter == "partitioner-cb") {
        topic_conf.reset(RdKafka::Conf::create(RdKafka::Conf::CONF_TOPIC));
        set(*topic_conf, "partitioner_cb", &partitioner.emplace(kpart::Scheme(scheme)));
    } else if (scheme != "default") {
        kpart::set_partitioner(*conf, scheme);
        // This replaces the topic configuration that held the partitioner.
        const std::unique_ptr<RdKafka::Conf> later(RdKafka::Conf::create(RdKafka::Conf::CONF_TOPIC));
        set(*conf, "default_topic_conf", later.get());
    }

    std::string reason;
    std::unique_ptr<RdKafka::Producer> producer(RdKafka::Producer::create(conf.get(), reason));
    if (!producer) {
        throw std::runtime_error(reason);
    }
    std::unique_ptr<RdKafka::Topic> topic(
        RdKafka::Topic::create(producer.get(), topic_name, topic_conf.get(), reason));
    if (!topic) {
        throw std::runtime_error(reason);
    }

    for (std::string word, value; std::cin >> word;) {
        if (word == "flush") {
            check(producer->flush(-1));
            check(deliveries.failure);
            std::cout << "ok" << std::endl;
            continue;
        }
        std::cin >> value;
        const std::string key = decode(word);
        check(producer->produce(topic.get(), RdKafka::Topic::PARTITION_UA, RdKafka::Producer::RK_MSG_COPY,
                                value.data(), value.size(), word == "null" ? nullptr : &key, nullptr));
    }
}

}  // namespace

int main(int argc, char **argv) try {
    if (argc != 5) {
        throw std::runtime_error("usage: produce partitioner-cb|set-partitioner BROKERS TOPIC SCHEME");
    }
    run(argv[1], argv[2], argv[3], argv[4]);
} catch (const std::exception &error) {
    std::cerr << "produce: " << error.what() << '\n';
    return 1;
}
