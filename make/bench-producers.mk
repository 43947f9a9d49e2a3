BENCHES += bench-producers

.PHONY: bench-producers
bench-producers: python c-prefix node node-rdkafka php php-stand-in live-kafka $(BASELINE)/.producers | $(BENCH_ROWS)
	$(GO_ENV) GOFLAGS="$(GO_FLAGS)" go build -o target/bench-go-producer $(GO_MODULE)/bench/producer
	PYTHONPATH=tests $(VENV)/bin/python bench/producers/run.py $(BASELINE) target/bench-go-producer \
		| tee $(BENCH_ROWS)/producers.tsv

$(BASELINE)/.producers: $(BASELINE)/.built bench/go/producer/main.go
	$(MAKE) -C $(@D) php
	cp --parents bench/go/producer/main.go $(@D)
	$(BASELINE_GO_IMPORTS) $(@D)/bench/go/producer/main.go
	cd $(@D) && GOWORK=$(@D)/make/go.work PKG_CONFIG_PATH=$(@D)/.tools/prefix/lib/pkgconfig \
		go build -buildvcs=false -o go-producer kpart/bench/producer
	touch $@
