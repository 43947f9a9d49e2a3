# An earlier commit, which bench-consumer and bench-producers measure this one against.
BASELINE_COMMIT := 7e78afd
BASELINE := $(TOOLS)/baseline/$(BASELINE_COMMIT)
CONTENDERS := bench/go/contender/main.go bench/node/contender.mjs bench/consumer/cpp/contender.cpp
BASELINE_DRIVER := $(BASELINE)/bindings/c/examples/ordered_consumer
# That commit's Go module is named kpart, whatever `make go-module` has named this one.
BASELINE_GO_IMPORTS = sed -i 's|^\t"$(GO_MODULE)|\t"kpart|'
baseline_flags = $$(PKG_CONFIG_PATH=$(BASELINE)/.tools/prefix/lib/pkgconfig pkg-config --cflags --libs $(1))

.PHONY: bench-contenders
bench-contenders: c-prefix node $(BASELINE)/.contenders
	mkdir -p $(CONSUMER_TOOLS)
	$(GO_ENV) GOFLAGS="$(GO_FLAGS)" go build -o $(CONSUMER_TOOLS)/go $(GO_MODULE)/bench/contender
	$(CXX_COMPILE) -O2 -o $(CONSUMER_TOOLS)/cpp bench/consumer/cpp/contender.cpp $(call c_flags,kpart rdkafka)

$(BASELINE)/.built: | venv node c-packages
	mkdir -p $(@D)
	git archive $(BASELINE_COMMIT) | tar -x -C $(@D)
	$(MAKE) -C $(@D) c-prefix
	ln -sfn $(CURDIR)/$(NODE_MODULES) $(@D)/$(NODE_MODULES)
	node $(@D)/bindings/node/build.mjs
	$(VENV)/bin/maturin build --quiet --release --locked --interpreter $(VENV)/bin/python \
		--manifest-path $(@D)/$(PYTHON_BINDING)/Cargo.toml --out $(@D)/target/wheels
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-index --upgrade --target $(@D)/python $(@D)/target/wheels/*.whl
	touch $@

$(BASELINE)/.contenders: $(BASELINE)/.built $(CONTENDERS)
	cp --parents $(CONTENDERS) $(@D)
	$(BASELINE_GO_IMPORTS) $(@D)/bench/go/contender/main.go
	cd $(@D) && GOWORK=$(@D)/make/go.work PKG_CONFIG_PATH=$(@D)/.tools/prefix/lib/pkgconfig \
		go build -buildvcs=false -o go kpart/bench/contender
	$(CXX_COMPILE) -O2 -DBASELINE -I $(BASELINE_DRIVER) -o $(@D)/cpp bench/consumer/cpp/contender.cpp \
		$(BASELINE_DRIVER)/ordered_consumer.cpp $(call baseline_flags,kpart rdkafka)
	touch $@
