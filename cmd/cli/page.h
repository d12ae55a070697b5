/*
 * Aligned columns for a terminal. Rows are held until a page is full or a moment has passed, so
 * the first ones appear early; a column only ever grows.
 */
#pragma once

#include <stdio.h>

#include "base/arena.h"
#include "base/array.h"

enum { MAX_COLUMNS = 64 };

struct page_column {
    const char *title;
    bool is_numeric, has_value;
    size_t width;
};

/* Zeroed, with its columns and the two switches set, it is ready for use. */
struct page {
    struct page_column columns[MAX_COLUMNS];
    size_t column_count;
    bool colored;
    bool hides_empty_columns; /* if all the rows fit the first page */
    bool has_header;
    ARRAY(struct page_cell) cells;
    struct arena arena;
};

/* Cells come row by row. `text` is escaped already; NULL is a null. */
void page_add(struct page *page, const char *text, bool is_numeric, bool is_alarming);

void page_flush(struct page *page);
void page_close(struct page *page);
