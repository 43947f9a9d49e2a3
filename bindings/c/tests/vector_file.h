// Reads tests/vectors, from C and from C++. The tests run in the root of the checkout.
#ifndef VECTOR_FILE_H
#define VECTOR_FILE_H

#include <stdint.h>
#include <string.h>

#include "check.h"

enum { MAX_COLUMNS = 32, MAX_LINE = 4096, FIRST_COUNT_COLUMN = 3 };

typedef struct {
    char text[MAX_LINE];
    const char *cells[MAX_COLUMNS];
    int columns;
    // The file and line, for messages.
    char place[64];
} Row;

// NULL is the null key. The caller frees `data`, which is allocated to size so that valgrind sees overruns.
typedef struct {
    uint8_t *data;
    size_t len;
} Bytes;

static inline Bytes parse_bytes(const char *text) {
    Bytes bytes = {NULL, 0};
    if (strcmp(text, "null") == 0) {
        return bytes;
    }
    size_t unit = strcmp(text, "empty") == 0 ? 0 : strcspn(text, "*") / 2;
    const char *star = strchr(text, '*');
    bytes.len = unit * (star ? strtoul(star + 1, NULL, 10) : 1);
    bytes.data = (uint8_t *)malloc(bytes.len ? bytes.len : 1);
    CHECK(bytes.data);
    for (size_t i = 0; i < unit; i++) {
        char digits[] = {text[2 * i], text[2 * i + 1], '\0'};
        bytes.data[i] = (uint8_t)strtoul(digits, NULL, 16);
    }
    for (size_t i = unit; i < bytes.len; i++) {
        bytes.data[i] = bytes.data[i - unit];
    }
    return bytes;
}

static inline int cell_is(const Row *row, int column, const char *text) {
    return strcmp(row->cells[column], text) == 0;
}

static inline void split_cells(Row *row) {
    row->columns = 0;
    for (char *cell = row->text; *cell;) {
        char *end = cell + strcspn(cell, "\t\n");
        CHECK_AT(row->place, *end && row->columns < MAX_COLUMNS);
        *end = '\0';
        row->cells[row->columns++] = cell;
        cell = end + 1;
    }
}

// Visits every data row, and checks that there were as many as the file declares.
static inline void for_each_row(const char *name, void (*visit)(const Row *header, const Row *row)) {
    char path[64];
    snprintf(path, sizeof path, "tests/vectors/%s", name);
    FILE *file = fopen(path, "r");
    CHECK_AT(path, file);
    Row header, data;
    Row *row = &header;
    long declared = 0, visited = 0;
    for (int line = 1; fgets(row->text, MAX_LINE, file); line++) {
        if (row->text[0] == '#') {
            sscanf(row->text, "# count: %ld", &declared);
            continue;
        }
        snprintf(row->place, sizeof row->place, "at %s:%d", name, line);
        split_cells(row);
        if (row == &data) {
            CHECK_AT(row->place, row->columns == header.columns);
            visit(&header, row);
            visited++;
        }
        row = &data;
    }
    fclose(file);
    CHECK_AT(path, visited > 0 && visited == declared);
}

#endif
