// Package kpart places a Kafka record's key in the partition where another client would put it.
//
// A nil key is Kafka's null key, and an empty key that is not nil is a key like any other.
// Everything here is safe for concurrent use.
//
// The package is plain Go, and needs neither cgo nor kpart's C library.
package kpart
