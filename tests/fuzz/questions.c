#include "questions.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/summary.h"
#include "analysis/validate.h"
#include "cli/nested.h"
#include "cli/settings.h"
#include "diff/printing.h"
#include "dump/follow.h"
#include "dump/payload.h"
#include "numpy/writer.h"
#include "pack/verify.h"
#include "pack/writer.h"
#include "why/answer.h"

/* A short list stands for any number of elements, so a small input can ask for endless output. */
enum { MOST_PRINTED = 2048, EDGE_ITEMS = 2 };

enum {
    NEEDS_ALL = NEEDS_PLACE | NEEDS_TENSOR | NEEDS_HEALTH | NEEDS_STATS | NEEDS_EARLIER_RECORDS
};

static void check_problem(void *context, const struct problem *problem) {
    (void)context;
    EXPECT(*problem->kind && *problem->message);
    printf("%s %s %s\n", problem->file ? problem->file : "", problem->node ? problem->node : "",
           problem->message);
}

typedef void record_visitor(void *context, struct record *record);

/* No damage ends a scan. Returns how many records there were. */
static int64_t drain(struct scan *scan, record_visitor *visit, void *context) {
    int64_t count = 0;
    for (struct entry *entry;;) {
        EXPECT(scan_next(scan, &entry, &last_error));
        if (!entry)
            break;
        if (entry->kind == ENTRY_PROBLEM)
            check_problem(NULL, entry->problem);
        else if (++count && visit)
            visit(context, &entry->record);
    }
    return count;
}

static int64_t visit_records(struct dump *dump, struct query query, record_visitor *visit,
                             void *context) {
    query.selection = query.selection ? query.selection : &everything;
    struct scan *scan = scan_open(dump, &query, &last_error);
    EXPECT(scan);
    const int64_t count = drain(scan, visit, context);
    accepts(verdict_is_sure(scan_verdict(scan), dump, query.sought, &last_error));
    scan_close(scan);
    return count;
}

/* ---- Listing and searching */

struct census {
    struct summary summary;
    int64_t bad;
    const char *ref; /* of the first bad record, or else of the last */
    int64_t step;
};

static void count_record(void *context, struct record *record) {
    struct census *census = context;
    EXPECT(record->step >= 0 || !record->run->is_in_order);
    EXPECT(record->ordinal >= 0 && record->tensor.size >= UNKNOWN);
    EXPECT(summary_add(&census->summary, record, &last_error));
    if (!census->bad) {
        census->ref = format_text("%s@%" PRId64, record->site->name->text, record->ordinal);
        census->step = record->step;
    }
    census->bad += record_holds(record, SEEK_NAN | SEEK_INF) == TRUTH_TRUE;
}

/* A search takes short cuts, and must still miss nothing. */
static struct census take_census(struct dump *dump) {
    struct census census = {.summary.depth = 2};
    visit_records(dump, (struct query){.needs = NEEDS_ALL}, count_record, &census);
    summary_sort(&census.summary);
    for (size_t i = 0; i < dump->runs.count; i++) {
        const char *marker;
        EXPECT(summary_step_marker(&census.summary, dump->runs.items[i], &marker, &last_error));
    }
    summary_release(&census.summary);
    EXPECT(visit_records(dump, (struct query){.sought = SEEK_NAN | SEEK_INF}, NULL, NULL) >=
           census.bad);
    return census;
}

/* ---- Values */

static bool print_values(const struct record *record, struct element_printer *printer) {
    struct view view;
    if (!view_make(&view, record->shape->dims, record->shape->rank, (struct slice){0}, &last_error))
        return false;
    if (view.size > MOST_PRINTED)
        return view.rank > 4 || print_edges(printer, &view, EDGE_ITEMS, &last_error);
    if (!(is_for_terminal() ? print_grid(printer, &view, EDGE_ITEMS, 80, true, &last_error)
                            : print_flat(printer, &view, &last_error)))
        return false;
    return record->tensor.dtype->class > CLASS_STRING ||
           npy_write(stdout, printer->kernels, &view, printer->values, &last_error);
}

static void print_record(void *context, struct record *record) {
    struct dump *dump = record->run->source->dump;
    FILE *out = context;
    const enum style style = settings.json       ? STYLE_JSON
                             : is_for_terminal() ? STYLE_TERMINAL
                                                 : STYLE_PIPE;
    for (enum field field = FIELD_DUMP; field < FIELD_COUNT; field++) {
        const struct value value = field_get(field, record);
        fprintf(out, "%c\"%s\":", field ? ',' : '{', field_infos[field].name);
        print_value(out, &value, style);
    }
    struct values values;
    if (record->contents == CONTENTS_VALUES &&
        accepts(payload_open(dump, dump->workspaces, record, &values, &last_error))) {
        fputs(",\"values\":", out);
        accepts(print_values(record, &(struct element_printer){.out = out,
                                                               .json = settings.json,
                                                               .kernels = dump->kernels,
                                                               .values = &values}));
        values_close(&values);
    }
    fputs("}\n", out);
}

void print_records(struct dump *dump, FILE *out) {
    visit_records(dump, (struct query){.needs = NEEDS_ALL}, print_record, out);
}

/* ---- The other commands */

static void print_selected(struct dump *dump) {
    struct selection selection = {0};
    EXPECT(selection_add_pattern(&selection, PATTERN_EXCLUDED_NODE, "o", &last_error) &&
           selection_add_steps(&selection, settings.json ? "1:3" : "-2:", &last_error) &&
           selection_add_condition(&selection, "bad || !(change > 0)", &last_error) &&
           (!is_for_terminal() || selection_set_step_at(&selection, "op =~ 'Mul'", &last_error)));
    visit_records(dump, (struct query){&selection, .needs = NEEDS_PLACE}, print_record, stdout);
    selection_release(&selection);
}

void follow(const char *path, bool (*grow)(void *context), void *context) {
    const struct query query = {&everything, .needs = NEEDS_PLACE | NEEDS_STATS};
    struct dump *dump = dump_follow(path, 1, &last_error);
    struct scan *scan = dump ? scan_open(dump, &query, &last_error) : NULL;
    EXPECT(scan);
    drain(scan, NULL, NULL);
    for (bool goes_on = true, has_grown = false; goes_on;) {
        goes_on = grow(context);
        if (!accepts(
                scan_resume(scan, goes_on ? LOOK_EVERYWHERE : LOOK_LAST, &has_grown, &last_error)))
            break;
        drain(scan, print_record, stdout);
    }
    scan_close(scan);
    dump_close(dump);
}

static void check_validity(struct dump *dump) {
    int64_t records;
    accepts(validate(dump, &(struct validation){.finite = settings.json, .report = check_problem},
                     &records, &last_error));
}

static void explain(struct dump *dump, struct targets *targets) {
    struct why_answer answer = {0};
    struct table table;
    EXPECT(why_ask(dump, &(struct why_question){.targets = targets, .report = check_problem},
                   &answer, &last_error));
    table_open(&table, &finding_layout, false);
    for (size_t i = 0; i < answer.findings.count; i++)
        print_finding_row(&table, &answer.findings.items[i]);
    table_close(&table);
    if (answer.findings.count)
        print_report(&answer);
    why_release(&answer);
}

int64_t print_diff(struct dump *a, struct dump *b, struct diff_options *options, bool suggests) {
    struct diff diff = {.options = options,
                        .listings = {{a, .report = check_problem}, {b, .report = check_problem}}};
    struct table table;
    options->selection = &everything;
    table_open(&table, suggests ? &suggestion_layout : &pair_layout, false);
    if (suggests) {
        print_suggestions(&diff, &table);
    } else if (accepts(diff_list(&diff, &last_error) && diff_compare(&diff, &last_error))) {
        for (size_t i = 0; i < diff.rows.count; i++)
            print_diff_row(&table, &diff, &diff.rows.items[i]);
        print_diff_summary(&diff);
    }
    table_close(&table);
    const int64_t *counts = diff.totals.counts;
    const int64_t unequal = counts[PAIR_DIFFERS] + counts[PAIR_ONLY_A] + counts[PAIR_ONLY_B];
    diff_release(&diff);
    return unequal;
}

static void compare(struct dump *dump, struct opener opener, enum question question) {
    struct dump *twin = opener.open(opener.context);
    struct diff_options options = {.has_step_offset = question == ASK_DIFF_OF_STEPS,
                                   .step_offset = question == ASK_DIFF_OF_STEPS,
                                   .keeps_every_pair = settings.json};
    EXPECT(twin);
    EXPECT(!print_diff(dump, twin, &options, question == ASK_MAP) || question != ASK_DIFF);
    dump_close(twin);
}

/* Whatever is planned can be written and read back, unless it lies in a damaged pack. */
static void pack(struct dump *dump, struct pack_request request) {
    struct pack_plan plan = {.dump = dump, .request = &request};
    request.report = request.lose = check_problem;
    if (accepts(pack_plan_make(&plan, &last_error)) && plan.files.count &&
        (plan.records || !(plan.index.flags & PACK_IS_PARTIAL))) {
        struct pack_output output = {memfd_create("pack", MFD_CLOEXEC), "pack",
                                     .level = DEFAULT_LEVEL};
        const bool is_written = pack_write(&plan, &output, &last_error);
        EXPECT(is_written ? pack_verify(&plan, output.file, &last_error)
                          : dump->store->pack != NULL);
        close(output.file);
    }
    pack_plan_release(&plan);
}

static void ask_about_record(struct dump *dump, const struct census *census,
                             enum question question) {
    struct targets targets = {0};
    struct selection step = {0};
    if (!census->ref || !accepts(targets_add(&targets, census->ref, &last_error)))
        question = QUESTION_COUNT;
    if (question == ASK_WHY)
        explain(dump, &targets);
    if (question == ASK_PACK_UPSTREAM)
        pack(dump, (struct pack_request){&everything, .upstream = &targets, .depth = UNKNOWN,
                                         .strips_source = settings.json});
    if (question == ASK_PACK_STEP &&
        accepts(selection_add_steps(&step, format_text("%" PRId64, census->step), &last_error)))
        pack(dump, (struct pack_request){&step, .depth = UNKNOWN, .strips_source = settings.json});
    selection_release(&step);
    targets_release(&targets);
}

void ask(struct opener opener, uint64_t number) {
    const enum question question = (enum question)(number % QUESTION_COUNT);
    struct dump *dump = opener.open(opener.context);
    if (!accepts(dump))
        return;
    const struct census census = take_census(dump);
    switch (question) {
    case ASK_VALUES: print_records(dump, stdout); break;
    case ASK_SELECTED: print_selected(dump); break;
    case ASK_VALIDATE: check_validity(dump); break;
    case ASK_DIFF:
    case ASK_DIFF_OF_STEPS:
    case ASK_MAP: compare(dump, opener, question); break;
    /* Under a folder's name, it does not look for a model's file. */
    case ASK_GRAPH: print_graphs(".", dump, settings.json); break;
    case ASK_PACK: pack(dump, (struct pack_request){&everything, .depth = UNKNOWN}); break;
    case ASK_WHY: explain(dump, NULL); __attribute__((fallthrough));
    default: ask_about_record(dump, &census, question);
    }
    dump_close(dump);
}

static struct dump *open_path(const void *path) {
    return dump_open(path, 1, &last_error);
}

void ask_path(const char *path, uint64_t question) {
    ask((struct opener){open_path, path}, question);
}
