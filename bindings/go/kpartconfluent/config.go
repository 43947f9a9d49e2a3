package kpartconfluent

import (
	"fmt"
	"maps"

	"kpart/internal/order"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

type clientConfigs struct {
	clusters []kafka.ConfigMap
	rereader kafka.ConfigMap // nil without parking
}

func configure(options *order.Options, clusters []*kafka.ConfigMap, parks bool) (configs clientConfigs, err error) {
	for cluster, given := range clusters {
		config, err := configFor(options, roleIn(cluster), *given)
		if err != nil {
			return configs, err
		}
		configs.clusters = append(configs.clusters, config)
	}
	if parks {
		configs.rereader, err = configFor(options, order.Rereader, *clusters[0])
	}
	return configs, err
}

func roleIn(cluster int) order.Role {
	if cluster == 0 {
		return order.Home
	}
	return order.Follower
}

func configFor(options *order.Options, role order.Role, given kafka.ConfigMap) (kafka.ConfigMap, error) {
	// The client applies its map in random order, and default.topic.config undoes every topic setting
	// that came before it. Flat, they all hold.
	config := kafka.ConfigMap{}
	if nested, ok := given["default.topic.config"].(kafka.ConfigMap); ok {
		maps.Copy(config, nested)
	}
	maps.Copy(config, given)
	delete(config, "default.topic.config")

	texts := map[string]string{}
	for name, value := range config {
		texts[name] = fmt.Sprint(value)
	}
	required, err := options.LibrdkafkaSettings(role, texts)
	for name, value := range required {
		config[name] = value
	}
	return config, err
}
