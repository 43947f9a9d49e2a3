# `make install` copies what is in modules/.
.PHONY: kpart-module
all build-modules: kpart-module
kpart-module:
	PHP=$(PHP_EXECUTABLE) PHP_CONFIG=$(KPART_PHP_CONFIG) CARGO=$(CARGO) $(srcdir)/../build-extension $(phplibdir)
