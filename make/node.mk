TESTS += test-node
BENCHES += bench-node
LIVE_PROGRAMS += node node-rdkafka

NODE_MODULES := bindings/node/node_modules
NODE_BIN := $(NODE_MODULES)/.bin
NODE_FOLDERS := bindings/node tests/live/node bench/node examples
# Builds an addon client against an installed librdkafka. Unoptimised, it takes seconds.
NODE_CLIENT_BUILD := BUILD_LIBRDKAFKA=0 CXXFLAGS="-O0 -w" JOBS=max

.PHONY: node node-rdkafka test-node bench-node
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

test-node: node node-rdkafka
	cargo clippy --locked --release -p kpart-node -- -D warnings
	$(NODE_BIN)/prettier --log-level=warn --config bindings/node/package.json \
	  --ignore-path bindings/node/.gitignore --check $(NODE_FOLDERS:%="%/**/*.{ts,mjs}")
	$(NODE_BIN)/eslint --config bindings/node/eslint.config.mjs --max-warnings 0 $(NODE_FOLDERS)
	$(NODE_BIN)/tsc --project bindings/node --noEmit
	node --test --test-reporter=spec bindings/node/test/*.test.mjs

bench-node: node | $(BENCH_ROWS)
	node bench/node/calls.mjs | tee $(BENCH_ROWS)/node.tsv
