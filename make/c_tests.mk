# Tests and benchmarks of the C library, all built against its private installation.
TESTS += test-c
BENCHES += bench-c
LIVE_PROGRAMS += live-c

C_WARNINGS := -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror
C_COMPILE := $(CC) -std=c99 $(C_WARNINGS) -pthread
CXX_COMPILE := $(CXX) -std=c++17 $(C_WARNINGS) -pthread
C_CHECKED := -g -fsanitize=undefined -fno-sanitize-recover=all
C_VALGRIND := valgrind --quiet --error-exitcode=1 --leak-check=full
c_flags = $$(PKG_CONFIG_PATH=$(C_PREFIX)/lib/pkgconfig pkg-config --cflags --libs $(1))

C_TEST_HEADERS := $(wildcard bindings/c/tests/*.h)
C_TESTS := $(patsubst bindings/c/%,$(C_BUILD)/%,$(basename $(wildcard bindings/c/tests/*.c*)))
C_SOURCES := $(filter-out include/kpart.h,$(C_HEADERS)) \
  $(wildcard $(foreach folder,bindings/c/tests tests/live/c tests/live/cpp bench/c bench/consumer/cpp,\
    $(addprefix $(folder)/*.,c h cpp hpp)))

.PHONY: test-c lint-c bench-c live-c c-packages
c-packages:
	$(NEED) librdkafka-dev pkg-config

test-c: lint-c $(C_TESTS)
	cargo run --locked --quiet --package kpart-c --example header | diff -u include/kpart.h - \
	  || { echo 'include/kpart.h is stale: run `make c-header`'; exit 1; }
	$(NEED) valgrind
	for test in $(C_TESTS); do echo $$test; $(C_VALGRIND) $$test; done

lint-c:
	$(NEED) clang-format cppcheck
	clang-format --dry-run --Werror $(C_SOURCES)
	cppcheck --quiet --error-exitcode=1 --enable=warning,performance,portability --inline-suppr \
	  -I include $(filter %.c %.cpp,$(C_SOURCES))

$(C_BUILD)/tests/%: bindings/c/tests/%.c $(C_TEST_HEADERS) $(C_INSTALLED)
	mkdir -p $(@D)
	$(C_COMPILE) $(C_CHECKED) -o $@ $< $(call c_flags,kpart)

$(C_BUILD)/tests/%: bindings/c/tests/%.cpp $(C_TEST_HEADERS) $(C_INSTALLED) | c-packages
	mkdir -p $(@D)
	$(CXX_COMPILE) $(C_CHECKED) -o $@ $< $(call c_flags,kpart-static rdkafka++ rdkafka)

live-c: $(addprefix $(TOOLS)/live/,c-produce cpp-produce cpp-consume linger.so)

$(TOOLS)/live/linger.so: tests/live/c/linger.c
	mkdir -p $(@D)
	$(C_COMPILE) -shared -fPIC -o $@ $<

$(TOOLS)/live/c-produce: tests/live/c/produce.c $(C_INSTALLED) | c-packages
	mkdir -p $(@D)
	$(C_COMPILE) -o $@ $< $(call c_flags,kpart rdkafka)

$(TOOLS)/live/cpp-produce: tests/live/cpp/produce.cpp $(C_INSTALLED) | c-packages
	mkdir -p $(@D)
	$(CXX_COMPILE) -o $@ $< $(call c_flags,kpart rdkafka++ rdkafka)

$(TOOLS)/live/cpp-consume: tests/live/cpp/consume.cpp $(C_INSTALLED) | c-packages
	$(NEED) nlohmann-json3-dev prometheus-cpp-dev
	mkdir -p $(@D)
	$(CXX_COMPILE) $(C_CHECKED) -o $@ $< $(call c_flags,kpart rdkafka) -lprometheus-cpp-core

# The peer is the current librdkafka that confluent-kafka's wheel bundles, since Debian's is years older.
$(C_BUILD)/bench/placement: bench/c/placement.cpp $(C_INSTALLED) $(TOOLS)/venv/.installed | c-packages
	mkdir -p $(@D)
	peer=$$(echo $(VENV)/lib/*/site-packages/confluent_kafka.libs/librdkafka-*); \
	$(CXX_COMPILE) -O2 -o $@ $< $(call c_flags,kpart) $$peer -Wl,-rpath,$${peer%/*}

C_BENCH_KEYS := $(C_BUILD)/bench/keys.txt
bench-c: $(C_BUILD)/bench/placement live-kafka | $(BENCH_ROWS)
	{ for backend in avx512 avx2 scalar; do $< batches $$backend; done; \
	  $< calls; \
	  $< floors $(C_BENCH_KEYS) "java -cp '$(TOOLS)/kafka/libs/*' bench/c/JavaMurmur2.java $(C_BENCH_KEYS)"; \
	} | tee $(BENCH_ROWS)/c.tsv
