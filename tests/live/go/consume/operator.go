package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"kpart/kpartconfluent"
	"kpart/kpartprometheus"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
)

func (j *journal) assigned(_ context.Context, partitions []kafka.TopicPartition) error {
	j.write("assigned", []byte("-"), int64(len(partitions)))
	return nil
}

func (j *journal) revoked(_ context.Context, partitions []kafka.TopicPartition, lost bool) error {
	j.write(map[bool]string{false: "revoked", true: "lost"}[lost], []byte("-"), int64(len(partitions)))
	return nil
}

func operate(consumer *kpartconfluent.OrderedConsumer, folder string) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(kpartprometheus.NewCollector(consumer))
	for range time.Tick(milliseconds(100)) {
		if awaited(folder + "/pause") {
			consumer.Resume()
		} else {
			consumer.Pause()
		}
		health := consumer.Health()
		var report bytes.Buffer
		fmt.Fprintln(&report, "#", health.State, map[bool]string{true: "healthy", false: "unhealthy"}[health.Healthy])
		families, err := registry.Gather()
		must(err)
		for _, family := range families {
			_, err := expfmt.MetricFamilyToText(&report, family)
			must(err)
		}
		must(os.WriteFile(folder+"/report.new", report.Bytes(), 0o600))
		must(os.Rename(folder+"/report.new", folder+"/report"))
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
