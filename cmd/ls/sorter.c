#include "ls/sorter.h"

#include "cli/report.h"

/* The fields of a record that can be printed. */
struct kept_record {
    const struct site *site;
    const struct run *run;
    const struct shape *shape;
    int64_t time_us, step, ordinal, index, bytes, size;
    uint32_t arrival;
    uint8_t rank_plus_one, dtype, contents;
    bool slot_unknown;
    struct kept_figures {
        struct stats stats;
        double change;
        int64_t nth;
    } figures[];
};

void sorter_add(struct sorter *sorter, const struct record *record) {
    struct error error;
    if (sorter->records.count == UINT32_MAX)
        die("cannot sort more than %u records", UINT32_MAX);
    const size_t size =
        sizeof(struct kept_record) + sorter->keeps_figures * sizeof(struct kept_figures);
    struct kept_record *kept = arena_array(&sorter->arena, 1, size, &error);
    require(kept, &error);
    *kept = (struct kept_record){
        .site = record->site,
        .run = record->run,
        .shape = record->shape,
        .time_us = record->time_us,
        .step = record->step,
        .ordinal = record->ordinal,
        .index = record->index,
        .bytes = record->bytes,
        .size = record->tensor.size,
        .arrival = (uint32_t)sorter->records.count,
        .rank_plus_one = (uint8_t)(record->rank + 1),
        .dtype = record->tensor.dtype ? (uint8_t)record->tensor.dtype->number : 0,
        .contents = record->contents,
        .slot_unknown = record->slot_unknown,
    };
    if (sorter->keeps_figures)
        kept->figures[0] = (struct kept_figures){record->stats, record->change, record->nth};
    require(ARRAY_PUSH(sorter->records, kept, &error), &error);
}

static void restore(const struct sorter *sorter, const struct kept_record *kept,
                    struct record *record) {
    record_init(record, kept->run, 0);
    record->site = kept->site;
    record->shape = kept->shape;
    record->time_us = kept->time_us;
    record->step = kept->step;
    record->ordinal = kept->ordinal;
    record->index = kept->index;
    record->bytes = kept->bytes;
    record->tensor = (struct tensor){.dtype = dtype_from_number(kept->dtype), .size = kept->size};
    record->rank = (int16_t)(kept->rank_plus_one - 1);
    record->contents = kept->contents;
    record->slot_unknown = kept->slot_unknown;
    if (sorter->keeps_figures) {
        record->stats = kept->figures[0].stats;
        record->change = kept->figures[0].change;
        record->nth = kept->figures[0].nth;
    }
}

static int compare_keys(const struct kept_record *a, const struct kept_record *b,
                        enum sort_key key) {
    if (key == SORT_TIME)
        return COMPARE(a->time_us, b->time_us);
    if (key == SORT_SIZE)
        return COMPARE(a->size, b->size);
    if (key == SORT_OP)
        return strcmp(a->site->op ? a->site->op : "", b->site->op ? b->site->op : "");
    const int order = strcmp(a->site->name->node, b->site->name->node);
    return order ? order : COMPARE(a->site->name->slot, b->site->name->slot);
}

static int compare(const void *left, const void *right, void *context) {
    const struct sorter *sorter = context;
    const struct kept_record *a =
        *(const struct kept_record *const *)(sorter->reverse ? right : left);
    const struct kept_record *b =
        *(const struct kept_record *const *)(sorter->reverse ? left : right);
    const int order = compare_keys(a, b, sorter->key);
    return order ? order : COMPARE(a->arrival, b->arrival);
}

void sorter_print(struct sorter *sorter, struct table *table) {
    if (sorter->records.count)
        qsort_r(sorter->records.items, sorter->records.count, sizeof(const struct kept_record *),
                compare, sorter);
    for (size_t i = 0; i < sorter->records.count; i++) {
        struct record record;
        restore(sorter, sorter->records.items[i], &record);
        table_row(table, &record, NULL, record.stats.bad == TRUTH_TRUE);
    }
    free(sorter->records.items);
    arena_release(&sorter->arena);
}
