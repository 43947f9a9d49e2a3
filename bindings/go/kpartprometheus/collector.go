// Package kpartprometheus hands an ordered consumer's metrics to Prometheus's client:
//
//	prometheus.MustRegister(kpartprometheus.NewCollector(consumer))
package kpartprometheus

import (
	"kpart/internal/metrics"
	"kpart/kpartconfluent"

	"github.com/prometheus/client_golang/prometheus"
)

type collector struct {
	consumer *kpartconfluent.OrderedConsumer
}

// NewCollector reads the consumer at each scrape. Consumers in one registry must be in different groups, since
// that is their label.
func NewCollector(consumer *kpartconfluent.OrderedConsumer) prometheus.Collector {
	return collector{consumer}
}

// Describe names nothing, so that several consumers can share a registry.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	families, err := metrics.Of(c.consumer)
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
	for _, metric := range families {
		desc := prometheus.NewDesc(metric.Name, metric.Help, metric.Labels, nil)
		for _, sample := range metric.Samples {
			switch metric.Kind {
			case "histogram":
				buckets := map[float64]uint64{}
				for _, bucket := range sample.Buckets {
					buckets[bucket[0]] = uint64(bucket[1])
				}
				out <- prometheus.MustNewConstHistogram(desc, sample.Count, sample.Value, buckets, sample.Labels...)
			case "counter":
				out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, sample.Value, sample.Labels...)
			default:
				out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, sample.Value, sample.Labels...)
			}
		}
	}
}
