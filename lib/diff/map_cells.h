/* Splits a line of a map file into cells, however a person typed it or a spreadsheet saved it. */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum { MOST_CELLS = 2 };

struct cells {
    char *texts[MOST_CELLS]; /* in the line, trimmed and unquoted */
    size_t count;            /* of those that are not empty; it may be more than are kept */
};

/* Changes the line. A comment has no cells. */
bool map_line_split(char *line, struct cells *cells, struct error *error);

/* Ends the cell's name, and gives what follows its " if "; NULL if it has none. */
char *map_cell_cut_condition(char *cell);
