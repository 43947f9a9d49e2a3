module kpart/bench

go 1.25

require (
	github.com/confluentinc/confluent-kafka-go/v2 v2.14.1
	kpart v0.0.0
	kpart/kpartconfluent v0.0.0
)

replace (
	kpart => ../../bindings/go
	kpart/kpartconfluent => ../../bindings/go/kpartconfluent
)
