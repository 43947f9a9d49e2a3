// Package hashes has the hashes of Kafka's clients, before any reduction to a partition. Each is a port of
// its namesake in core/src/hash, and internal/parity checks that the two agree. None allocates.
package hashes
