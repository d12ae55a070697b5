#include "prof/amounts.h"

#include <inttypes.h>
#include <math.h>

#include "cli/escape.h"
#include "cli/report.h"
#include "cli/text_stream.h"

enum { BAR_WIDTH = 10 };

const char *format_micros(char text[NUMBER_SIZE], int64_t micros) {
    const bool is_long = micros >= 999500;
    const double amount = (double)micros / (is_long ? 1e6 : 1e3);
    if (micros < 1000)
        snprintf(text, NUMBER_SIZE, "%" PRId64 " us", micros);
    else
        snprintf(text, NUMBER_SIZE, "%.*f %s", (amount < 99.95) + (amount < 9.995), amount,
                 is_long ? "s" : "ms");
    return text;
}

const char *format_signed_bytes(char text[NUMBER_SIZE], int64_t bytes) {
    char size[NUMBER_SIZE];
    format_bytes(size, bytes < 0 ? -(uint64_t)bytes : (uint64_t)bytes);
    stpcpy(stpcpy(text, bytes < 0 ? "-" : ""), size);
    return text;
}

void add_column(struct page *page, const char *title) {
    page->columns[page->column_count++].title = title;
}

void add_share_columns(struct page *page) {
    add_column(page, "share");
    add_column(page, "");
}

void add_share(struct page *page, int64_t part, int64_t whole) {
    if (whole <= 0) {
        page_add(page, NULL, true, false);
        page_add(page, "", false, false);
        return;
    }
    const double share = (double)part / (double)whole;
    char percent[NUMBER_SIZE], bar[BAR_WIDTH + 1] = "";
    snprintf(percent, sizeof percent, "%.1f%%", 100 * share);
    /* A dot is half a mark. */
    const size_t halves = (size_t)lround(2 * BAR_WIDTH * fmax(fmin(share, 1), 0));
    memset(bar, '#', halves / 2);
    bar[halves / 2] = halves % 2 ? '.' : '\0';
    page_add(page, percent, true, false);
    page_add(page, bar, false, false);
}

void add_name(struct page *page, const char *prefix, struct snippet name) {
    struct printout cell;
    printout_start(&cell);
    fputs(prefix, cell.out);
    print_escaped(cell.out, name.at, name.size, ESCAPE_FIELD);
    printout_finish(&cell);
    page_add(page, cell.text, false, false);
    free(cell.text);
    check_output();
}

void printout_start(struct printout *printout) {
    printout->out = open_text_stream(&printout->text, &printout->size);
}

void printout_finish(struct printout *printout) {
    fclose(printout->out);
}
