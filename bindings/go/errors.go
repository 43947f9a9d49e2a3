package kpart

import (
	"errors"
	"fmt"
)

// Test for these with [errors.Is].
var (
	// ErrPartitionCount is a partition count below 1.
	ErrPartitionCount = errors.New("kpart: a partition count runs from 1 to 2147483647")
	// ErrUnknownName is a name that no scheme or client has.
	ErrUnknownName = errors.New("kpart: unknown scheme or client")
	// ErrInvalidKey is a value that a key encoder refuses.
	ErrInvalidKey = errors.New("kpart: invalid key")
	// ErrOffsets is a batch whose offsets or validity bitmap do not fit its keys.
	ErrOffsets = errors.New("kpart: invalid offsets")
)

// A refusal matches one of the errors above, and has a more exact message.
type refusal struct {
	kind    error
	message string
}

func (r *refusal) Error() string { return "kpart: " + r.message }
func (r *refusal) Unwrap() error { return r.kind }

func refuse(kind error, format string, values ...any) error {
	return &refusal{kind, fmt.Sprintf(format, values...)}
}

func refuseCount(n int32) error {
	return refuse(ErrPartitionCount, "the partition count must be a whole number from 1 to 2147483647, not %d", n)
}
