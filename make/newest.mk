# The producer tests again, on the clients that `make test` has no time to build: the newest of each compiled
# one, and both ends of Confluent's JavaScript client. It needs micromamba, for conda-forge's librdkafka and Node.
SOAKS += test-newest-clients

NEWEST := $(TOOLS)/newest
NEWEST_LIBRDKAFKA := 2.14.1
NEWEST_NODE_CLIENTS := node-rdkafka@3.6.1 @platformatic/kafka@2.15.0 @confluentinc/kafka-javascript@1.11.1 \
  confluent-lowest@npm:@confluentinc/kafka-javascript@1.9.0
# confluent-kafka-go 2.16.1 belongs here once the tests have the Go 1.26.10 that it needs.
NEWEST_GO_CLIENTS := github.com/twmb/franz-go@v1.22.5

.PHONY: test-newest-clients newest-go
test-newest-clients: live-programs $(NEWEST)/.built newest-go
	$(PYTEST) tests/live/test_placement.py tests/live/test_producers.py --newest $(LIVE_ARGS)

$(NEWEST)/.built: make/newest.mk
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(@D) --channel conda-forge librdkafka=$(NEWEST_LIBRDKAFKA)
	micromamba create --quiet --yes --prefix $(@D)/node --channel conda-forge nodejs=24
	npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund --loglevel=error $(NEWEST_NODE_CLIENTS)
	export $(NODE_CLIENT_BUILD) CXX="c++ -I$(@D)/include/librdkafka" LDFLAGS="-L$(@D)/lib -Wl,-rpath,$(@D)/lib"; \
	  npm run --prefix $(@D)/node_modules/node-rdkafka --silent install; \
	  for client in @confluentinc/kafka-javascript confluent-lowest; do \
	    npm run --prefix $(@D)/node_modules/$$client --silent install -- --build-from-source; \
	  done
	touch $@

newest-go: c-prefix $(NEWEST)/.built
	mkdir -p $(NEWEST)/go
	cp tests/live/go/go.{mod,sum} $(NEWEST)/go
	export $(GO_ENV) GOWORK=off GOFLAGS="$(GO_FLAGS) -modfile=$(NEWEST)/go/go.mod"; \
	  go -C tests/live/go get $(NEWEST_GO_CLIENTS); \
	  go -C tests/live/go build -mod=mod -o $(NEWEST)/go/ ./produce
