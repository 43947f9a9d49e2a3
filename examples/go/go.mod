module kpart/examples

go 1.24.3

require (
	github.com/confluentinc/confluent-kafka-go/v2 v2.14.1
	kpart v0.0.0
	kpart/kpartconfluent v0.0.0
)

replace (
	kpart => ../../bindings/go
	kpart/kpartconfluent => ../../bindings/go/kpartconfluent
)
