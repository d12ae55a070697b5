#include "cli/table.h"

#include "analysis/nearest.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "cli/text_stream.h"

const struct layout listing_layout = {
    .is_of_records = true,
    .json = RECORD_KEYS,
    .pipe = RECORD_COLUMNS ",time_us,device,source",
    .terminal = RECORD_COLUMNS ",source",
};

const struct layout stats_layout = {
    .is_of_records = true,
    .json = RECORD_KEYS "," STATS_COLUMNS,
    .pipe = RECORD_COLUMNS "," STATS_COLUMNS ",source",
    .terminal = RECORD_COLUMNS ",nan,pos_inf,neg_inf,min,max,source",
};

static const char *column_name(const struct table *table, unsigned column) {
    return column < FIELD_COUNT ? field_infos[column].name
                                : table->layout->own[column - FIELD_COUNT];
}

static unsigned column_named(const struct table *table, const char *name, size_t size) {
    const struct layout *layout = table->layout;
    struct nearest nearest = {.wanted = name, .wanted_size = size};
    for (unsigned column = layout->is_of_records ? 0 : FIELD_COUNT;
         column < FIELD_COUNT || column_name(table, column); column++) {
        const char *known = column_name(table, column);
        if (strlen(known) == size && memcmp(known, name, size) == 0)
            return column;
        nearest_offer(&nearest, known);
    }
    die("--fields: unknown field '%.*s'; the nearest is '%s'", (int)size, name,
        nearest.best[0].name);
}

static void add_columns(struct table *table, const char *list) {
    for (list += strspn(list, ", "); *list; list += strspn(list, ", ")) {
        const size_t size = strcspn(list, ", ");
        const unsigned column = column_named(table, list, size);
        list += size;
        bool is_new = true;
        for (size_t i = 0; i < table->count; i++)
            is_new &= table->columns[i] != column;
        if (!is_new && table->style == STYLE_JSON)
            continue;
        if (table->count == MAX_COLUMNS)
            die("--fields: more than %d columns", MAX_COLUMNS);
        table->columns[table->count++] = column;
        table->needs |= column < FIELD_COUNT ? field_infos[column].needs : 0;
    }
}

static void flush_page(void *page) {
    page_flush(page);
}

static void open_page(struct table *table) {
    table->cell_stream = open_text_stream(&table->cell, &table->cell_size);
    table->page.column_count = table->count;
    table->page.colored = table->colored;
    table->page.hides_empty_columns = !settings.fields;
    for (size_t i = 0; i < table->count; i++)
        table->page.columns[i].title = column_name(table, table->columns[i]);
    on_flush(flush_page, &table->page);
}

void table_open(struct table *table, const struct layout *layout, bool has_several_dumps) {
    *table = (struct table){.layout = layout, .out = stdout, .colored = is_colored()};
    const char *defaults = layout->pipe;
    if (settings.json) {
        table->style = STYLE_JSON;
        defaults = layout->json;
    } else if (is_for_terminal() && layout->terminal) {
        table->style = STYLE_TERMINAL;
        defaults = layout->terminal;
    }
    /* These let another command take up the row. */
    if (settings.json && layout->is_of_records)
        add_columns(table, "dump,ref");
    add_columns(table, settings.fields ? settings.fields : defaults);
    if (has_several_dumps && !settings.fields)
        add_columns(table, "dump");
    if (!table->count)
        die("--fields: no field is named");
    if (table->style == STYLE_TERMINAL)
        open_page(table);
}

void table_refuse_earlier_records(const struct table *table) {
    if (table->needs & NEEDS_EARLIER_RECORDS)
        usage_error("--fields: 'change' and 'nth' are no columns here; pipe --json to tfdump-ls");
}

void table_open_json(struct table *table, const struct layout *layout, FILE *out) {
    *table = (struct table){.layout = layout, .out = out, .style = STYLE_JSON};
    add_columns(table, layout->json);
}

static bool is_streamed(const struct table *table, unsigned column) {
    return column >= FIELD_COUNT && table->layout->streamed &&
           text_is(column_name(table, column), table->layout->streamed);
}

static void print_column(const struct table *table, FILE *out, unsigned column,
                         const struct value *value) {
    if (is_streamed(table, column))
        table->layout->print_streamed(out, table->style);
    else
        print_value(out, value, table->style);
}

static void add_to_page(struct table *table, unsigned column, const struct value *value,
                        bool is_alarming) {
    const bool is_null = value->type == VALUE_NULL && !is_streamed(table, column);
    rewind(table->cell_stream);
    print_column(table, table->cell_stream, column, value);
    putc('\0', table->cell_stream);
    fflush(table->cell_stream);
    page_add(&table->page, is_null ? NULL : table->cell,
             value->type >= VALUE_INTEGER && value->type <= VALUE_REAL, is_alarming);
}

static void print_separator(const struct table *table, size_t place) {
    if (table->style == STYLE_JSON) {
        fputs_unlocked(place ? ",\"" : "{\"", table->out);
        fputs_unlocked(column_name(table, table->columns[place]), table->out);
        fputs_unlocked("\":", table->out);
    } else if (place) {
        putc_unlocked('\t', table->out);
    }
}

static void print_cell(const struct table *table, unsigned column, const struct value *value,
                       bool is_alarming) {
    const bool is_red = is_alarming && table->colored;
    if (is_red)
        fputs(ANSI_RED, table->out);
    print_column(table, table->out, column, value);
    if (is_red)
        fputs(ANSI_RESET, table->out);
}

void table_row(struct table *table, const struct record *record, const struct value *own,
               bool is_alarming) {
    if (table->style != STYLE_TERMINAL)
        erase_progress();
    for (size_t place = 0; place < table->count; place++) {
        const unsigned column = table->columns[place];
        const struct value value =
            column < FIELD_COUNT ? field_get(column, record) : own[column - FIELD_COUNT];
        const bool counts_bad =
            column == FIELD_NAN || column == FIELD_POS_INF || column == FIELD_NEG_INF;
        const bool alarms = (is_alarming && !place) || (counts_bad && value.integer > 0);
        if (table->style == STYLE_TERMINAL) {
            add_to_page(table, column, &value, alarms);
        } else {
            print_separator(table, place);
            print_cell(table, column, &value, alarms);
        }
    }
    if (table->style != STYLE_TERMINAL)
        fputs_unlocked(table->style == STYLE_JSON ? "}\n" : "\n", table->out);
    check_output();
}

void table_close(struct table *table) {
    if (table->style != STYLE_TERMINAL)
        return;
    on_flush(NULL, NULL);
    page_close(&table->page);
    fclose(table->cell_stream);
    free(table->cell);
}
