TESTS += test-go test-install-go
BENCHES += bench-go
LIVE_PROGRAMS += live-go

STATICCHECK_VERSION := v0.8.2
STATICCHECK := $(TOOLS)/staticcheck-$(STATICCHECK_VERSION)/staticcheck

# The root module's path, which `make go-module` sets. Every other module's path starts with it.
GO_MODULE := $(shell sed -n 's/^module //p' bindings/go/go.mod)
GO_TABLES := cargo run --locked --quiet --package kpart --example go_tables

# Go's build cache looks at neither the C library nor its header. It does look at compiler flags, so
# their checksum goes into one that has no other effect here (-D, the base for relative imports).
GO_CORE_SUM = $$(cat $(C_PREFIX)/lib/libkpart.a $(C_PREFIX)/include/kpart.h | sha256sum | cut -c-16)
GO_ENV = GOWORK=$(CURDIR)/make/go.work PKG_CONFIG_PATH=$(C_PREFIX)/lib/pkgconfig
GO_FLAGS = -buildvcs=false -gcflags=$(GO_MODULE)/...=-D=/core-$(GO_CORE_SUM)
# Checks, tests and live programs all have the race detector, so that the clients compile once.
WITH_GO_RACE = $(GO_ENV) GOFLAGS="$(GO_FLAGS) -race"
# As a user builds one module: on its own go.mod, and with no C at all.
WITH_PLAIN_GO := GOWORK=off GOFLAGS=-buildvcs=false CGO_ENABLED=0

.PHONY: test-go test-go-plain test-install-go bench-go live-go go-tables go-module
test-go: test-go-plain c-prefix $(STATICCHECK)
	$(GO_TABLES) | diff bindings/go/tables.go - || { echo "stale: run make go-tables"; exit 1; }
	unformatted=$$(gofmt -l bindings/go tests/live/go bench/go examples/go); [ -z "$$unformatted" ] || { gofmt -d $$unformatted; exit 1; }
	$(WITH_GO_RACE) go vet $(GO_MODULE)/...
	$(WITH_GO_RACE) $(STATICCHECK) $(GO_MODULE)/...
	$(WITH_GO_RACE) go test -count=1 $(GO_MODULE)/...

test-go-plain:
	$(NEED) qemu-user
	for module in bindings/go{,/kpartsarama,/kpartkafkago,/kpartfranz}; do $(WITH_PLAIN_GO) go -C $$module test -count=1 ./...; done
	$(WITH_PLAIN_GO) GOARCH=arm64 go -C bindings/go test -count=1 -vet=off -exec qemu-aarch64 .
	$(WITH_PLAIN_GO) GOARCH=386 go -C bindings/go test -count=1 -vet=off .

go-tables:
	tables=$$($(GO_TABLES)); echo "$$tables" > bindings/go/tables.go

go-module:
	@python3 scripts/set_go_module.py "$${MODULE-}"

test-install-go: c-prefix venv
	$(PYTEST) tests/install/test_go.py

live-go: c-prefix
	$(WITH_GO_RACE) go build -o $(TOOLS)/live/go/ $(GO_MODULE)/live/...

bench-go: c-prefix live-kafka | $(BENCH_ROWS)
	$(GO_ENV) GOFLAGS="$(GO_FLAGS)" go build -o target/bench-go $(GO_MODULE)/bench
	$(WITH_BROKER) target/bench-go | tee $(BENCH_ROWS)/go.tsv

$(STATICCHECK):
	GOBIN=$(@D) go install honnef.co/go/tools/cmd/staticcheck@$(STATICCHECK_VERSION)
