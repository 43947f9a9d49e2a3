TESTS += test-php test-install-php
LIVE_PROGRAMS += php php-stand-in
BENCHES += bench-php

PHP_EXTENSION := $(CURDIR)/target/php/kpart.so
# ext-php-rs rebuilds when these change, so they are what phpize would give.
PHP_ENV := PHP_CONFIG=$$(command -v php-config) PHP=$$(php-config --php-binary)

.PHONY: php php-stand-in test-php test-install-php bench-php
php:
	$(NEED) php-cli php-dev libclang-dev
	$(PHP_ENV) bindings/php/build-extension $(dir $(PHP_EXTENSION))

php-stand-in:
	$(NEED) librdkafka1

test-php: php php-stand-in
	$(NEED) phpunit php-codesniffer
	$(PHP_ENV) cargo clippy --release --locked -p kpart-php -- -D warnings
	cd bindings/php && phpcs
	KPART_EXTENSION=$(PHP_EXTENSION) php -d extension=$(PHP_EXTENSION) "$$(command -v phpunit)" \
		--do-not-cache-result --fail-on-warning --fail-on-risky --fail-on-skipped \
		--bootstrap bindings/php/tests/bootstrap.php bindings/php/tests

test-install-php: php php-stand-in live-kafka
	$(NEED) composer
	$(PYTEST) tests/install/test_php.py

bench-php: php | $(BENCH_ROWS)
	php -n -d extension=$(PHP_EXTENSION) bench/php/calls.php | tee $(BENCH_ROWS)/php.tsv
