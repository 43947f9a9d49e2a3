package kpartconfluent

import (
	"context"
	"slices"

	"kpart/kpartconfluent/internal/order"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func (o ByTimestamp) source() numberSource { return numberSource{"timestamp", o.Header, o.Func, nil} }

func (o BySequence) source() numberSource { return numberSource{"sequence", o.Header, o.Func, o.Next} }

// A numberSource is where an Order finds the numbers that it goes by.
type numberSource struct {
	by, header string
	function   func(*kafka.Message) (int64, error)
	next       func(context.Context, string, []byte) (int64, error)
}

func (s numberSource) reader(options *order.Options) func(*kafka.Message) (int64, error) {
	switch {
	case s.function != nil:
		return func(message *kafka.Message) (number int64, err error) {
			defer recoverAs(&err)
			return s.function(message)
		}
	case s.header != "":
		return func(message *kafka.Message) (int64, error) {
			return options.ParseHeader(lastHeader(message, s.header)), nil
		}
	default:
		return func(message *kafka.Message) (int64, error) { return timestampOf(message), nil }
	}
}

func timestampOf(message *kafka.Message) int64 {
	return max(message.Timestamp.UnixMilli(), order.Unknown)
}

// lastHeader gives the last of several with one name, as Java does.
func lastHeader(message *kafka.Message, name string) []byte {
	for _, header := range slices.Backward(message.Headers) {
		if header.Key == name {
			return header.Value
		}
	}
	return nil
}

// keyOf gives the key that a message is ordered by.
func (o *ConsumerOptions) keyOf(message *kafka.Message) (key []byte, err error) {
	switch {
	case o.KeyFunc != nil:
		defer recoverAs(&err)
		return o.KeyFunc(message)
	case o.KeyHeader != "":
		return lastHeader(message, o.KeyHeader), nil
	default:
		return message.Key, nil
	}
}
