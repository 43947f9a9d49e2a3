//go:build !cgo

package kpart

// The compiler quotes this text in its error, where it would otherwise list undefined names.
const _ int = "kpart needs cgo: install a C compiler and set CGO_ENABLED=1"
