module kpart/kpartfranz

go 1.26.0

require (
	github.com/twmb/franz-go v1.22.4
	kpart v0.0.0
)

require (
	github.com/klauspost/compress v1.20.5 // indirect
	github.com/pierrec/lz4/v4 v4.1.34 // indirect
	github.com/twmb/franz-go/pkg/kmsg v1.15.2 // indirect
)

replace kpart => ../
