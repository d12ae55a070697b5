#include "run/stops.h"

#include <inttypes.h>

#include "cli/escape.h"
#include "cli/number.h"
#include "cli/report.h"
#include "cli/value.h"

enum { MOST_TENSORS_LISTED = 100 };

static void put_text(const char *text) {
    print_escaped(stderr, text, strlen(text), ESCAPE_MESSAGE);
}

static void put_field(const char *before, enum field field, const struct record *record) {
    const struct value value = field_get(field, record);
    if (value.type == VALUE_NULL)
        return;
    fputs(before, stderr);
    print_value(stderr, &value, STYLE_TERMINAL);
}

static void put_tensor(const char *label, const char *name, const struct live_record *live) {
    static const char *const kinds[] = {"NaN", "+inf", "-inf", "zero"};
    const struct record *record = &live->held.record;
    const struct stats *stats = &record->stats;
    const int64_t counts[] = {stats->nan, stats->pos_inf, stats->neg_inf, stats->zero};
    fprintf(stderr, "  %-10s", label);
    put_text(name);
    put_field(", ", FIELD_DTYPE, record);
    put_field(" ", FIELD_SHAPE, record);
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (counts[i] > 0)
            fprintf(stderr, ", %" PRId64 " %s", counts[i], kinds[i]);
    }
    put_field(", min ", FIELD_MIN, record);
    put_field(", max ", FIELD_MAX, record);
    putc('\n', stderr);
}

static void put_line(const char *label, const char *text) {
    if (!text)
        return;
    fprintf(stderr, "  %-10s", label);
    put_text(text);
    putc('\n', stderr);
}

void report_fault(const struct numeric_fault *fault, int64_t step) {
    note("%s%s in step %" PRId64, verdict_opening(fault->verdict), fault->task->op->name, step);
    if (fault->variable)
        put_line("node", fault->task->name);
    put_tensor(fault->variable ? "variable" : "tensor",
               fault->variable ? fault->variable : fault->output.text, &fault->output);
    put_line("why", fault->reason);
    for (size_t i = 0; i < fault->operand_count; i++) {
        if (fault->operands[i].held.record.shape)
            put_tensor("operand", fault->operands[i].text, &fault->operands[i]);
    }
    put_line("fix", fault->remedy);
}

void report_match(const struct live_record *match) {
    note("a record of %s matches in step %" PRId64, match->site.op, match->held.record.step);
    put_tensor("tensor", match->text, match);
}

void report_memory(const struct ledger *ledger) {
    char bytes[NUMBER_SIZE];
    uint64_t rest = ledger->used;
    if (!rest)
        return;
    note("%s are in use:", format_bytes(bytes, rest));
    for (size_t i = 0; i < MIN(ledger->entries.count, MOST_TENSORS_LISTED); i++) {
        const struct ledger_entry *entry = &ledger->entries.items[i];
        fprintf(stderr, "  %9s  ", format_bytes(bytes, entry->bytes));
        put_text(entry->name ? entry->name : "a feed, or a part of a list or table");
        fprintf(stderr, ", %s%s %s\n", entry->is_variable ? "a variable, " : "", entry->dtype->name,
                entry->shape);
        rest -= entry->bytes;
    }
    fprintf(stderr, "  %9s  smaller tensors, strings and bookkeeping\n", format_bytes(bytes, rest));
}
