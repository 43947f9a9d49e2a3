package kpartconfluent

import (
	"fmt"
	"maps"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// flatten gives a copy of a config, and its values as text. The client applies its map in random order, and
// default.topic.config undoes every topic setting that came before it. In a flat map, every setting takes effect.
func flatten(given kafka.ConfigMap) (config kafka.ConfigMap, texts map[string]string) {
	config, texts = kafka.ConfigMap{}, map[string]string{}
	if nested, ok := given["default.topic.config"].(kafka.ConfigMap); ok {
		maps.Copy(config, nested)
	}
	maps.Copy(config, given)
	delete(config, "default.topic.config")
	for name, value := range config {
		texts[name] = fmt.Sprint(value)
	}
	return config, texts
}
