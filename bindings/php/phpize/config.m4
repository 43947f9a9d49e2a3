dnl For phpize and PIE. Cargo does the build: see Makefile.frag.
dnl This has a folder to itself because `phpize --clean` deletes tests/*.php beside it.
PHP_ARG_ENABLE([kpart], [whether to enable kpart], [AS_HELP_STRING([--enable-kpart], [Enable kpart])], [yes])

if test "$PHP_KPART" != "no"; then
  AC_PATH_PROG([CARGO], [cargo])
  if test -z "$CARGO"; then
    AC_MSG_ERROR([kpart needs cargo, from Rust 1.89 or later])
  fi
  KPART_PHP_CONFIG=`command -v "$PHP_CONFIG"`
  PHP_SUBST([CARGO])
  PHP_SUBST([KPART_PHP_CONFIG])
  PHP_ADD_MAKEFILE_FRAGMENT([$abs_srcdir/Makefile.frag], [$abs_srcdir], [.])
fi
