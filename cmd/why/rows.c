#include "cli/escape.h"
#include "cli/report.h"
#include "cli/text_stream.h"
#include "dump/source_text.h"
#include "why/answer.h"

#define FINDING_KEYS \
    "verdict,reason,inputs,path,remedy,source_text,layer,forward,writer,growth,to_nan,count"

const struct layout finding_layout = {
    .is_of_records = true,
    .own = {"verdict", "reason", "inputs", "path", "remedy", "source_text", "layer", "forward",
            "writer", "growth", "to_nan", "count", NULL},
    .json = RECORD_KEYS "," STATS_COLUMNS "," FINDING_KEYS,
    .pipe = RECORD_COLUMNS ",verdict,reason,source,inputs,path",
    .terminal = RECORD_COLUMNS ",verdict,reason,source",
};

static struct value ref_value(const struct item *item) {
    return item ? (struct value){VALUE_REF, item->ordinal, .text = item->site->name->text}
                : (struct value){VALUE_NULL};
}

void print_ref(FILE *out, const struct item *item, enum style style) {
    const struct value ref = ref_value(item);
    print_value(out, &ref, style);
}

const char *line_of(const struct finding *finding, const struct frame *frame, struct arena *arena) {
    struct error error;
    const char *text;
    require(source_text(finding->flow->history->dump, frame, arena, &text, &error), &error);
    return text;
}

/* Text that is put together for one cell. */
struct cell {
    FILE *out;
    char *text;
    size_t size;
};

static FILE *open_cell(struct cell *cell) {
    return cell->out = open_text_stream(&cell->text, &cell->size);
}

static struct value close_cell(struct cell *cell, struct arena *arena) {
    struct error error;
    fclose(cell->out);
    const char *text = arena_string(arena, cell->text, &error);
    require(text, &error);
    free(cell->text);
    return (struct value){*text ? VALUE_VERBATIM : VALUE_NULL, .text = text};
}

static struct value refs_value(const struct item *const *items, size_t count, enum style style,
                               struct arena *arena) {
    struct cell cell;
    FILE *out = open_cell(&cell);
    fputs(style == STYLE_JSON ? "[" : "", out);
    for (size_t i = 0; i < count; i++) {
        fputs(!i ? "" : style == STYLE_JSON ? "," : " ", out);
        print_ref(out, items[i], style);
    }
    fputs(style == STYLE_JSON ? "]" : "", out);
    return close_cell(&cell, arena);
}

/* In text, just the op's name. */
static struct value place_value(const struct op_place *place, enum style style,
                                struct arena *arena) {
    if (!place->op || style != STYLE_JSON)
        return text_value(place->op ? place->node : NULL);
    struct cell cell;
    FILE *out = open_cell(&cell);
    fputs("{\"node\":", out);
    print_json_string(out, place->node);
    fputs(",\"op\":", out);
    print_json_string(out, place->op);
    fputs(",\"source\":", out);
    print_value(out,
                &(struct value){place->source ? VALUE_SOURCE : VALUE_NULL, .source = place->source},
                style);
    putc('}', out);
    return close_cell(&cell, arena);
}

/* In text, just the ref. */
static struct value turn_value(const struct finding *finding, enum style style,
                               struct arena *arena) {
    if (!finding->turned.item || style != STYLE_JSON)
        return ref_value(finding->turned.item);
    const struct value rule = text_value(finding->turned.diagnosis.rule);
    struct cell cell;
    FILE *out = open_cell(&cell);
    fputs("{\"ref\":", out);
    print_ref(out, finding->turned.item, style);
    fputs(",\"reason\":", out);
    print_value(out, &rule, style);
    putc('}', out);
    return close_cell(&cell, arena);
}

void print_finding_row(struct table *table, const struct finding *finding) {
    struct arena arena = {0};
    const struct value own[] = {
        text_value(verdict_name(finding->verdict)),
        text_value(finding->reason),
        refs_value(finding->inputs, finding->input_count, table->style, &arena),
        refs_value(finding->path, finding->path_length, table->style, &arena),
        text_value(finding->remedy),
        text_value(line_of(finding, finding->record.site->source, &arena)),
        text_value(finding->context.layer),
        place_value(&finding->context.forward, table->style, &arena),
        place_value(&finding->writer, table->style, &arena),
        ref_value(finding->growth.start),
        turn_value(finding, table->style, &arena),
        count_value(finding->count),
    };
    table_row(table, &finding->record, own, finding->verdict != VERDICT_HARMLESS);
    arena_release(&arena);
}
