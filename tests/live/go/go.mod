module kpart/live

go 1.26.0

replace (
	kpart => ../../../bindings/go
	kpart/kpartconfluent => ../../../bindings/go/kpartconfluent
	kpart/kpartfranz => ../../../bindings/go/kpartfranz
	kpart/kpartkafkago => ../../../bindings/go/kpartkafkago
	kpart/kpartprometheus => ../../../bindings/go/kpartprometheus
	kpart/kpartsarama => ../../../bindings/go/kpartsarama
)

require (
	github.com/IBM/sarama v1.62.0
	github.com/confluentinc/confluent-kafka-go/v2 v2.14.1
	github.com/prometheus/client_golang v1.23.2
	github.com/prometheus/common v0.66.1
	github.com/segmentio/kafka-go v0.4.51
	github.com/twmb/franz-go v1.22.4
	kpart v0.0.0
	kpart/kpartconfluent v0.0.0
	kpart/kpartfranz v0.0.0
	kpart/kpartkafkago v0.0.0
	kpart/kpartprometheus v0.0.0
	kpart/kpartsarama v0.0.0
)

require (
	github.com/beorn7/perks v1.0.1 // indirect
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/davecgh/go-spew v1.1.1 // indirect
	github.com/eapache/go-resiliency v1.7.0 // indirect
	github.com/hashicorp/go-uuid v1.0.3 // indirect
	github.com/jcmturner/aescts/v2 v2.0.0 // indirect
	github.com/jcmturner/dnsutils/v2 v2.0.0 // indirect
	github.com/jcmturner/gofork v1.7.6 // indirect
	github.com/jcmturner/gokrb5/v8 v8.4.4 // indirect
	github.com/jcmturner/rpc/v2 v2.0.3 // indirect
	github.com/klauspost/compress v1.20.5 // indirect
	github.com/munnerz/goautoneg v0.0.0-20191010083416-a7dc8b61c822 // indirect
	github.com/pierrec/lz4/v4 v4.1.34 // indirect
	github.com/prometheus/client_model v0.6.2 // indirect
	github.com/prometheus/procfs v0.16.1 // indirect
	github.com/rcrowley/go-metrics v0.0.0-20250401214520-65e299d6c5c9 // indirect
	github.com/twmb/franz-go/pkg/kmsg v1.15.2 // indirect
	go.yaml.in/yaml/v2 v2.4.2 // indirect
	golang.org/x/crypto v0.59.0 // indirect
	golang.org/x/net v0.63.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
	google.golang.org/protobuf v1.36.8 // indirect
)
