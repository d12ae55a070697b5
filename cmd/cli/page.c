#include "cli/page.h"

#include <ctype.h>

#include "cli/report.h"
#include "cli/value.h"

/* A longer cell pushes its row out of line, rather than every row off the screen. */
enum { PAGE_ROWS = 1000, WIDEST_COLUMN = 72, GAP = 2 };

struct page_cell {
    const char *text;
    bool is_alarming;
};

void page_add(struct page *page, const char *text, bool is_numeric, bool is_alarming) {
    struct error error;
    struct page_column *column = &page->columns[page->cells.count % page->column_count];
    const struct page_cell cell = {text ? arena_string(&page->arena, text, &error) : "-",
                                   is_alarming};
    require(cell.text && ARRAY_PUSH(page->cells, cell, &error), &error);
    column->has_value |= text != NULL;
    column->is_numeric |= is_numeric;
    column->width = MAX(column->width, MIN(text_width(cell.text), WIDEST_COLUMN));
    if (page->cells.count == PAGE_ROWS * page->column_count)
        page_flush(page);
}

static void print_row(const struct page *page, const struct page_cell *cells, const char *color,
                      bool hides) {
    size_t owed = 0; /* spaces are printed only before more text, so no line ends in them */
    for (size_t i = 0; i < page->column_count; i++) {
        const struct page_column *column = &page->columns[i];
        if ((hides && !column->has_value) || (!*cells[i].text && i + 1 == page->column_count))
            continue;
        const size_t padding = column->width - MIN(column->width, text_width(cells[i].text));
        const char *start = !page->colored ? "" : cells[i].is_alarming ? ANSI_RED : color;
        printf("%*s%s%s%s", (int)(owed + (column->is_numeric ? padding : 0)), "", start,
               cells[i].text, *start ? ANSI_RESET : "");
        owed = GAP + (column->is_numeric ? 0 : padding);
    }
    putchar('\n');
}

static void print_header(struct page *page, bool hides) {
    struct page_cell titles[MAX_COLUMNS];
    struct error error;
    for (size_t i = 0; i < page->column_count; i++) {
        char *title = arena_string(&page->arena, page->columns[i].title, &error);
        require(title, &error);
        for (char *at = title; *at; at++)
            *at = (char)toupper((unsigned char)*at);
        titles[i] = (struct page_cell){title, false};
        page->columns[i].width = MAX(page->columns[i].width, strlen(title));
    }
    print_row(page, titles, ANSI_BOLD, hides);
    page->has_header = true;
}

static void print_page(struct page *page, bool is_last) {
    if (!page->cells.count)
        return;
    const bool hides = page->hides_empty_columns && is_last && !page->has_header;
    erase_progress();
    if (!page->has_header)
        print_header(page, hides);
    for (size_t at = 0; at < page->cells.count; at += page->column_count)
        print_row(page, page->cells.items + at, "", hides);
    page->cells.count = 0;
    arena_release(&page->arena);
}

void page_flush(struct page *page) {
    print_page(page, false);
}

void page_close(struct page *page) {
    print_page(page, true);
    free(page->cells.items);
}
