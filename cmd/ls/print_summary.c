#include "ls/print_summary.h"

#include <inttypes.h>

#include "cli/escape.h"
#include "cli/number.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "cli/table.h"

enum { TERMINAL_SCOPES = 25 };

static const char *marker_of(struct summary *summary, const struct run *run) {
    struct error error;
    const char *marker;
    require(summary_step_marker(summary, run, &marker, &error), &error);
    return marker;
}

static void print_name(const char *name, enum style style) {
    const struct value value = text_value(name);
    print_value(stdout, &value, style);
}

static void print_names(const struct tally_table *table, const char *separator, enum style style) {
    for (size_t i = 0; i < table->rows.count; i++) {
        fputs(i ? separator : "", stdout);
        print_name(table->rows.items[i]->name, style);
    }
}

static void print_json(struct summary *summary, const char *path) {
    fputs("{\"dump\":", stdout);
    print_json_string(stdout, path);
    fputs(",\"format\":\"", stdout);
    print_names(&summary->formats, ", ", STYLE_PIPE);
    fputs("\",\"versions\":[", stdout);
    print_names(&summary->versions, ",", STYLE_JSON);
    printf("],\"runs\":%" PRId64 ",\"steps\":%" PRId64 ",\"records\":%" PRId64 ",\"bytes\":%" PRId64
           ",\"devices\":[",
           summary->run_count, summary->steps, summary->records, summary->bytes);
    print_names(&summary->devices, ",", STYLE_JSON);
    fputs("],\"by_run\":[", stdout);
    for (size_t i = 0, printed = 0; i < summary->runs.capacity; i++) {
        const struct run_summary *run = &summary->runs.items[i];
        if (!run->run)
            continue;
        fputs(printed++ ? ",{\"run\":" : "{\"run\":", stdout);
        print_name(run->run->name, STYLE_JSON);
        printf(",\"steps\":%" PRId64 ",\"marker\":", run->steps);
        print_name(marker_of(summary, run->run), STYLE_JSON);
        putchar('}');
    }
    fputs("],\"scopes\":[", stdout);
    for (size_t i = 0; i < summary->scopes.rows.count; i++) {
        const struct tally_row *scope = summary->scopes.rows.items[i];
        fputs(i ? ",{\"scope\":" : "{\"scope\":", stdout);
        print_json_string(stdout, scope->name);
        printf(",\"records\":%" PRId64 ",\"bytes\":%" PRId64 "}", scope->records, scope->bytes);
    }
    printf("],\"partial\":%s}\n", summary->is_partial ? "true" : "false");
}

/* A line in a pipe: its key, its values, and with several dumps its own. */
static void print_line(const char *key, const struct value *values, size_t count,
                       const char *dump) {
    fputs(key, stdout);
    for (size_t i = 0; i < count; i++) {
        putchar('\t');
        print_value(stdout, &values[i], STYLE_PIPE);
    }
    if (dump) {
        putchar('\t');
        print_name(dump, STYLE_PIPE);
    }
    putchar('\n');
}

static void print_name_lines(const char *key, const struct tally_table *table, const char *dump) {
    for (size_t i = 0; i < table->rows.count; i++)
        print_line(key, (struct value[]){text_value(table->rows.items[i]->name)}, 1, dump);
}

static void print_lines(struct summary *summary, const char *dump) {
    print_name_lines("format", &summary->formats, dump);
    print_name_lines("version", &summary->versions, dump);
    print_line("runs", (struct value[]){count_value(summary->run_count)}, 1, dump);
    print_line("steps", (struct value[]){count_value(summary->steps)}, 1, dump);
    print_line("records", (struct value[]){count_value(summary->records)}, 1, dump);
    print_line("bytes", (struct value[]){count_value(summary->bytes)}, 1, dump);
    if (summary->is_partial)
        print_line("partial", (struct value[]){text_value("true")}, 1, dump);
    print_name_lines("device", &summary->devices, dump);
    for (size_t i = 0; i < summary->runs.capacity; i++) {
        const struct run_summary *run = &summary->runs.items[i];
        if (run->run)
            print_line("run",
                       (struct value[]){text_value(run->run->name), count_value(run->steps),
                                        text_value(marker_of(summary, run->run))},
                       3, dump);
    }
    for (size_t i = 0; i < summary->scopes.rows.count; i++) {
        const struct tally_row *scope = summary->scopes.rows.items[i];
        print_line("scope",
                   (struct value[]){text_value(scope->name), count_value(scope->records),
                                    count_value(scope->bytes)},
                   3, dump);
    }
}

static void print_scope_table(const struct summary *summary) {
    static const struct layout layout = {
        .own = {"scope", "records", "bytes", "share", NULL},
        .terminal = "scope,records,bytes,share",
    };
    struct table table;
    table_open(&table, &layout, false);
    table.page.columns[2].is_numeric = table.page.columns[3].is_numeric = true;
    for (size_t i = 0; i < MIN(summary->scopes.rows.count, TERMINAL_SCOPES); i++) {
        const struct tally_row *scope = summary->scopes.rows.items[i];
        char bytes[NUMBER_SIZE], share[16];
        snprintf(share, sizeof share, "%.1f%%",
                 100 * (double)scope->bytes / (double)MAX(summary->bytes, 1));
        table_row(&table, NULL,
                  (struct value[]){text_value(scope->name), count_value(scope->records),
                                   text_value(format_bytes(bytes, (uint64_t)scope->bytes)),
                                   text_value(share)},
                  false);
    }
    table_close(&table);
    if (summary->scopes.rows.count > TERMINAL_SCOPES)
        printf("and %zu smaller scopes, which a pipe lists\n",
               summary->scopes.rows.count - TERMINAL_SCOPES);
}

static void print_report(struct summary *summary, const char *path) {
    char bytes[NUMBER_SIZE];
    fputs("dump     ", stdout);
    print_name(path, STYLE_TERMINAL);
    fputs(summary->is_partial ? ", which is only a part of one\nformat   " : "\nformat   ", stdout);
    print_names(&summary->formats, ", ", STYLE_TERMINAL);
    fputs(summary->versions.rows.count ? ", from TensorFlow " : "", stdout);
    print_names(&summary->versions, ", ", STYLE_TERMINAL);
    printf("\nrecords  %" PRId64 ", in %s\nruns     %" PRId64 "\nsteps    %" PRId64 "\n",
           summary->records, format_bytes(bytes, (uint64_t)summary->bytes), summary->run_count,
           summary->steps);
    for (size_t i = 0; i < summary->runs.capacity; i++) {
        const struct run_summary *run = &summary->runs.items[i];
        const char *marker = run->run ? marker_of(summary, run->run) : NULL;
        if (!marker)
            continue;
        printf("         %" PRId64 " inferred in run ", run->steps);
        print_name(run->run->name, STYLE_TERMINAL);
        fputs(", at ", stdout);
        print_name(marker, STYLE_TERMINAL);
        putchar('\n');
    }
    fputs("devices  ", stdout);
    print_names(&summary->devices, "\n         ", STYLE_TERMINAL);
    puts(summary->devices.rows.count ? "\n" : "-\n");
    print_scope_table(summary);
}

void print_summary(struct summary *summary, const char *path, bool has_several_dumps) {
    erase_progress();
    if (settings.json) {
        print_json(summary, path);
    } else if (is_for_terminal()) {
        print_report(summary, path);
        fputs(has_several_dumps ? "\n" : "", stdout);
    } else {
        print_lines(summary, has_several_dumps ? path : NULL);
    }
}
