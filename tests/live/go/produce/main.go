// Command produce follows the producer protocol of tests/live/README.md with one of four clients:
//
//	produce CLIENT BROKERS TOPIC SCHEME
package main

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"kpart"
)

const refreshInterval = 500 * time.Millisecond

type record struct{ key, value []byte }

// A sender returns once the broker has acknowledged every record.
type sender func([]record) error

// The scheme is nil for the client's own partitioner.
var clients = map[string]func(brokers, topic string, scheme *kpart.Scheme) (sender, error){
	"confluent-kafka-go": confluentSender,
	"sarama":             saramaSender,
	"kafka-go":           kafkaGoSender,
	"franz-go":           franzSender,
}

func main() {
	if err := run(os.Args[1], os.Args[2], os.Args[3], os.Args[4]); err != nil {
		log.Fatal(err)
	}
}

func run(client, brokers, topic, schemeName string) error {
	var scheme *kpart.Scheme
	if schemeName != "default" {
		parsed, err := kpart.ParseScheme(schemeName)
		if err != nil {
			return err
		}
		scheme = &parsed
	}
	send, err := clients[client](brokers, topic, scheme)
	if err != nil {
		return err
	}

	var pending []record
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		if lines.Text() == "flush" {
			if err := send(pending); err != nil {
				return err
			}
			pending = nil
			fmt.Println("ok")
			continue
		}
		keyText, value, _ := strings.Cut(lines.Text(), " ")
		key, err := decodeKey(keyText)
		if err != nil {
			return err
		}
		pending = append(pending, record{key, []byte(value)})
	}
	return lines.Err()
}

func decodeKey(text string) ([]byte, error) {
	switch text {
	case "null":
		return nil, nil
	case "empty":
		return []byte{}, nil
	}
	return hex.DecodeString(text)
}
