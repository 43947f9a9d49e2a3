TESTS += test-node test-install-node
BENCHES += bench-node
LIVE_PROGRAMS += node node-rdkafka

NODE_MODULES := bindings/node/node_modules
NODE_BIN := $(NODE_MODULES)/.bin
NODE_FOLDERS := bindings/node tests/live/node bench/node
# Builds an addon client against an installed librdkafka. Unoptimised, it takes seconds.
NODE_CLIENT_BUILD := BUILD_LIBRDKAFKA=0 CXXFLAGS="-O0 -w" JOBS=max

.PHONY: node node-rdkafka test-node test-install-node test-node-current-clients bench-node
$(NODE_MODULES)/.installed: bindings/node/package-lock.json
	npm ci --prefix bindings/node --ignore-scripts --no-audit --no-fund --loglevel=error
	touch $@

node: $(NODE_MODULES)/.installed
	node bindings/node/build.mjs

# 2.15 is the release of node-rdkafka that goes with Debian's librdkafka.
node-rdkafka: $(NODE_MODULES)/.node-rdkafka
$(NODE_MODULES)/.node-rdkafka: $(NODE_MODULES)/.installed
	$(NEED) librdkafka-dev
	$(NODE_CLIENT_BUILD) npm run --prefix $(NODE_MODULES)/node-rdkafka --silent install >/dev/null
	touch $@

test-node: node
	cargo clippy --locked --release -p kpart-node -- -D warnings
	$(NODE_BIN)/prettier --log-level=warn --config bindings/node/package.json \
	  --ignore-path bindings/node/.gitignore --check $(NODE_FOLDERS:%="%/**/*.{ts,mjs}")
	$(NODE_BIN)/eslint --config bindings/node/eslint.config.mjs --max-warnings 0 $(NODE_FOLDERS)
	$(NODE_BIN)/tsc --project bindings/node --noEmit
	node --test --test-reporter=spec bindings/node/test/*.test.mjs

test-install-node: venv $(NODE_MODULES)/.installed
	$(PYTEST) tests/install/test_node.py

# The live proof again, on node-rdkafka 3 and Confluent's client. They need a newer librdkafka than Debian's,
# so this takes conda-forge's, needs micromamba, and is not part of `make test`.
NODE_CLIENTS := $(TOOLS)/node-clients
$(NODE_CLIENTS)/.built:
	micromamba create --quiet --yes --prefix $(NODE_CLIENTS) --channel conda-forge librdkafka=2.14.0
	npm install --prefix $(NODE_CLIENTS) --ignore-scripts --no-audit --no-fund \
	  node-rdkafka@3.6.1 @confluentinc/kafka-javascript@1.9.0
	export $(NODE_CLIENT_BUILD) CXX="c++ -I$(NODE_CLIENTS)/include/librdkafka" LDFLAGS="-L$(NODE_CLIENTS)/lib -Wl,-rpath,$(NODE_CLIENTS)/lib"; \
	  npm run --prefix $(NODE_CLIENTS)/node_modules/node-rdkafka --silent install; \
	  npm run --prefix $(NODE_CLIENTS)/node_modules/@confluentinc/kafka-javascript --silent install -- --build-from-source
	touch $@

test-node-current-clients: node venv live-kafka $(NODE_CLIENTS)/.built
	for client in node-rdkafka confluent confluent-promises; do \
	  KPART_NODE_CLIENTS=$(NODE_CLIENTS) KPART_NODE_CLIENT=$$client \
	    $(PYTEST) tests/live/test_placement.py --only=node/node-rdkafka; \
	done

bench-node: node | $(BENCH_ROWS)
	node bench/node/calls.mjs | tee $(BENCH_ROWS)/node.tsv
