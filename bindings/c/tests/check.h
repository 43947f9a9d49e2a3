// The assertions that the C and C++ tests need. Unlike assert(), no flag turns them off.
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) CHECK_AT("", condition)

// `place` says which case of a table failed.
#define CHECK_AT(place, condition)                                                            \
    do {                                                                                      \
        if (!(condition)) {                                                                   \
            fprintf(stderr, "%s:%d: failed: %s %s\n", __FILE__, __LINE__, #condition, place); \
            exit(1);                                                                          \
        }                                                                                     \
    } while (0)

#define REFUSED(call, code, cause) \
    CHECK_AT(kpart_last_error(), (call) == (code) && strstr(kpart_last_error(), cause))

#endif
