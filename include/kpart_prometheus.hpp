// A kpart::OrderedConsumer's metrics for prometheus-cpp. It needs that library and nlohmann/json.
#ifndef KPART_PROMETHEUS_HPP
#define KPART_PROMETHEUS_HPP

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "kpart_consumer.hpp"

namespace kpart {

// The consumers must outlive it, and be in different groups.
class Collector : public prometheus::Collectable {
public:
    template <typename... Consumers>
    explicit Collector(const OrderedConsumer &first, const Consumers &...more)
        : consumers_{&first, &more...} {}

    std::vector<prometheus::MetricFamily> Collect() const override {
        std::vector<prometheus::MetricFamily> families;
        for (const OrderedConsumer *consumer : consumers_) {
            const auto metrics = nlohmann::json::parse(consumer->metrics());
            families.resize(metrics.size());
            for (size_t index = 0; index < metrics.size(); index++) {
                add(metrics[index], families[index]);
            }
        }
        return families;
    }

private:
    static void add(const nlohmann::json &metric, prometheus::MetricFamily &family) {
        using Type = prometheus::MetricType;
        const std::map<std::string, Type> types{
            {"gauge", Type::Gauge}, {"counter", Type::Counter}, {"histogram", Type::Histogram}};
        family.name = metric["name"];
        family.help = metric["help"];
        family.type = types.at(metric["kind"]);
        for (const nlohmann::json &sample : metric["samples"]) {
            prometheus::ClientMetric &out = family.metric.emplace_back();
            for (size_t index = 0; index < sample["labels"].size(); index++) {
                out.label.push_back({metric["labels"][index], sample["labels"][index]});
            }
            // The family's type says which of these is read.
            out.gauge.value = out.counter.value = out.histogram.sample_sum = sample["value"];
            out.histogram.sample_count = sample["count"];
            for (const nlohmann::json &bucket : sample["buckets"]) {
                out.histogram.bucket.push_back({bucket[1], bucket[0]});
            }
            out.histogram.bucket.push_back({sample["count"], std::numeric_limits<double>::infinity()});
        }
    }

    const std::vector<const OrderedConsumer *> consumers_;
};

}  // namespace kpart

#endif
