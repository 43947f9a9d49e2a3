TESTS += test-go test-install-go
BENCHES += bench-go
LIVE_PROGRAMS += live-go

STATICCHECK_VERSION := v0.8.2
STATICCHECK := $(TOOLS)/staticcheck-$(STATICCHECK_VERSION)/staticcheck

# Go's build cache looks at neither the C library nor its header. It does look at compiler flags, so
# their checksum goes into one that has no other effect here (-D, the base for relative imports).
GO_CORE_SUM = $$(cat $(C_PREFIX)/lib/libkpart.a $(C_PREFIX)/include/kpart.h | sha256sum | cut -c-16)
GO_ENV = GOWORK=$(CURDIR)/make/go.work PKG_CONFIG_PATH=$(C_PREFIX)/lib/pkgconfig
GO_FLAGS = -buildvcs=false -gcflags=kpart/...=-D=/core-$(GO_CORE_SUM)
# Checks, tests and live programs all have the race detector, so that the clients compile once.
WITH_GO_RACE = $(GO_ENV) GOFLAGS="$(GO_FLAGS) -race"

.PHONY: test-go test-install-go bench-go live-go
test-go: c-prefix $(STATICCHECK)
	unformatted=$$(gofmt -l bindings/go tests/live/go bench/go); [ -z "$$unformatted" ] || { gofmt -d $$unformatted; exit 1; }
	$(WITH_GO_RACE) go vet kpart/...
	$(WITH_GO_RACE) $(STATICCHECK) kpart/...
	$(WITH_GO_RACE) go test -count=1 kpart/...

test-install-go: c-prefix venv
	$(PYTEST) tests/install/test_go.py

live-go: c-prefix
	$(WITH_GO_RACE) go build -o $(TOOLS)/live/go/ kpart/live/...

bench-go: c-prefix live-kafka | $(BENCH_ROWS)
	$(GO_ENV) GOFLAGS="$(GO_FLAGS)" go build -o target/bench-go kpart/bench
	$(WITH_BROKER) target/bench-go | tee $(BENCH_ROWS)/go.tsv

$(STATICCHECK):
	GOBIN=$(@D) go install honnef.co/go/tools/cmd/staticcheck@$(STATICCHECK_VERSION)
