#include "analysis/scan.h"

#include "analysis/predecessors.h"
#include "analysis/repeats.h"
#include "dump/payload.h"
#include "dump/pipeline.h"

/* A batch ends after this many entries are looked at, or this many bytes are left to measure. */
enum { ENTRIES_PER_BATCH = 512, BYTES_PER_BATCH = 1 << 20, DTYPE_SLOTS = 32 };

enum { MOST_POSTPONED = 1 << 16 };

/* What is remembered of a site. A zeroed one has not been seen. */
struct site_state {
    bool tested, named;
    uint8_t passes; /* enum truth */
};

struct scan {
    struct dump *dump;
    struct query query;
    struct request request;
    bool wants_change, wants_nth;
    bool is_plain; /* the selection has no condition but patterns for sites */
    struct stream *stream;
    struct pipeline pipeline;
    size_t problems_yielded;
    struct entry opening_problem;
    int64_t records;
    bool step_has_started; /* by the selection's own test */
    struct verdict verdict;
    enum truth dtype_passes[DTYPE_SLOTS];
    ARRAY(int64_t) counts;          /* by name */
    ARRAY(int64_t) step_counts;     /* by run */
    ARRAY(struct site_state) sites; /* by site */
    struct predecessors predecessors;
    struct repeats repeats;
    /* In a followed dump: matches that the selection cannot judge until more is known of their ops.
     */
    ARRAY(struct entry) postponed;        /* `count` is not used */
    size_t next_postponed, postponed_end; /* those that are to be judged again */
    size_t still_postponed;
    uint64_t revision;
};

static const struct site_state *test_site(struct scan *scan, const struct site *site,
                                          struct error *error) {
    if (!ARRAY_COVER(scan->sites, site->id, error) ||
        !ARRAY_COVER(scan->counts, site->name->id, error))
        return NULL;
    struct site_state *state = &scan->sites.items[site->id];
    state->tested = true;
    state->passes = (uint8_t)selection_test_site(scan->query.selection, site);
    for (size_t i = 0; i < COUNT_OF(scan->query.targets); i++) {
        if (!scan->query.targets[i])
            continue;
        if (targets_have_name(scan->query.targets[i], site->name))
            state->named = true;
        else
            state->passes = TRUTH_FALSE;
    }
    return state;
}

static inline const struct site_state *state_of(struct scan *scan, const struct site *site,
                                                struct error *error) {
    if (site->id < scan->sites.capacity && scan->sites.items[site->id].tested)
        return &scan->sites.items[site->id];
    return test_site(scan, site, error);
}

static bool is_in_place(const struct scan *scan, const struct run *run, int64_t step) {
    const struct selection *selection = scan->query.selection;
    return selection_has_run(selection, run) &&
           selection_has_step(selection, step, scan->step_counts.items[run->id]);
}

static bool wants(void *context, const struct site *site, const struct run *run, int64_t step) {
    struct scan *scan = context;
    struct error ignored; /* it is met again when the record is taken */
    const struct site_state *state = state_of(scan, site, &ignored);
    return !state ||
           (state->passes != TRUTH_FALSE && (scan->wants_change || is_in_place(scan, run, step)));
}

static bool starts_step(void *context, const struct record *record) {
    struct scan *scan = context;
    const struct selection *selection = scan->query.selection;
    const enum truth starts = expr_test(selection->step_at, record);
    scan->step_has_started |= starts == TRUTH_TRUE;
    scan->verdict.steps_untold = !scan->step_has_started &&
                                 (selection->steps.count || selection->needs & NEEDS_PLACE) &&
                                 (scan->verdict.steps_untold || starts == TRUTH_UNKNOWN);
    return starts == TRUTH_TRUE;
}

static enum truth test_dtype(const struct scan *scan, const struct record *record) {
    return scan->dtype_passes[record->tensor.dtype ? record->tensor.dtype->number : 0];
}

/* Before a record is measured, this may be unknown where it will be known. */
static inline enum truth test_record(const struct scan *scan, const struct record *record) {
    const enum truth site = scan->sites.items[record->site->id].passes;
    if (scan->is_plain)
        return site;
    const enum truth conditions = selection_test_conditions(scan->query.selection, record);
    return MIN(site, MIN(test_dtype(scan, record), conditions));
}

/* Many an op has no line of the user's, so that alone leaves a doubt only of what is sought. */
static bool lacks_origin(const struct scan *scan, const struct record *record) {
    const struct site *site = record->site;
    const unsigned needs = scan->query.selection->needs;
    const bool is_sought = scan->query.sought && record->stats.bad == TRUTH_TRUE;
    return scan->sites.items[site->id].passes == TRUTH_UNKNOWN || (needs & NEEDS_OP && !site->op) ||
           (needs & NEEDS_DEVICE && !site->device) ||
           (needs & NEEDS_SOURCE && !site->source && (is_sought || !site->op));
}

static void note_undecided(struct scan *scan, const struct record *record) {
    struct verdict *verdict = &scan->verdict;
    /* A v1 summary of no finite element has nulls that values would have too. */
    const bool has_no_moments =
        record->site->debug_op && record->stats.zero != UNKNOWN && !record->stats.has_moments;
    const bool is_partial =
        record->contents == CONTENTS_NOTHING ||
        (record->contents == CONTENTS_SUMMARY && !has_no_moments && record->tensor.size != 0);
    const bool asks_facts =
        (scan->query.selection->needs & NEEDS_TENSOR) || test_dtype(scan, record) == TRUTH_UNKNOWN;
    verdict->some_undecided = true;
    verdict->origin_unknown |= lacks_origin(scan, record);
    verdict->facts_unrecorded |= is_partial && asks_facts;
    verdict->change_untold |= scan->query.selection->needs & NEEDS_CHANGE &&
                              predecessors_have_lost(&scan->predecessors, record);
    verdict->is_v1 = record->site->debug_op != NULL;
}

/* False if it has to stay undecided. */
static bool postpone(struct scan *scan, const struct record *record) {
    const struct site *site = record->site;
    const struct entry entry = {.kind = ENTRY_RECORD, .record = *record};
    struct error ignored;
    if (!dump_may_grow(scan->dump) || site->kind == KIND_NONE ||
        (site->op && site->device && site->source) || scan->still_postponed == MOST_POSTPONED ||
        !ARRAY_RESERVE(scan->postponed, scan->still_postponed + 1, &ignored))
        return false;
    scan->postponed.items[scan->still_postponed++] = entry;
    return true;
}

/* The last word on a record that is as measured as it will be. */
static inline bool judge(struct scan *scan, const struct record *record) {
    struct verdict *verdict = &scan->verdict;
    const enum truth selected = test_record(scan, record);
    const enum truth holds =
        scan->query.sought ? record_holds(record, scan->query.sought) : TRUTH_TRUE;
    if (selected == TRUTH_UNKNOWN && holds != TRUTH_FALSE) {
        if (holds != TRUTH_TRUE || !postpone(scan, record))
            note_undecided(scan, record);
        return false;
    }
    verdict->some_decided = true;
    if (selected == TRUTH_FALSE)
        return false;
    verdict_note_health(verdict, record, holds);
    return holds == TRUTH_TRUE;
}

static bool is_named(struct scan *scan, const struct record *record) {
    bool named = true;
    for (size_t i = 0; i < COUNT_OF(scan->query.targets); i++)
        named &= !scan->query.targets[i] || targets_mark(scan->query.targets[i], record);
    return named;
}

static bool keep(struct batch *batch, const struct entry *entry, struct error *error) {
    if (!ARRAY_PUSH(batch->entries, *entry, error))
        return false;
    struct entry *kept = &batch->entries.items[batch->entries.count - 1];
    if (entry->kind == ENTRY_PROBLEM)
        kept->problem = problem_copy(&batch->arena, entry->problem, error);
    else if (entry->kind == ENTRY_CALL)
        kept->detail = call_copy(&batch->arena, entry->detail, error);
    else
        return true;
    return kept->detail != NULL;
}

/* Numbers a record, and keeps it if it may be yielded. `*bytes` grows by what is left to measure.
 */
static bool take_record(struct scan *scan, struct batch *batch, struct entry *entry, int64_t *bytes,
                        struct error *error) {
    struct record *record = &entry->record;
    const struct site_state *state = state_of(scan, record->site, error);
    if (!state)
        return false;
    scan->verdict.unverified += record->unverified.size > 0;
    int64_t *count = &scan->counts.items[record->site->name->id];
    if (record->ordinal == UNKNOWN)
        record->ordinal = *count;
    if (!record->is_ghost)
        *count = MAX(*count, MIN(record->ordinal, INT64_MAX - 1) + 1);
    if (scan->wants_nth && !repeats_count(&scan->repeats, record, error))
        return false;
    const bool named = !state->named || is_named(scan, record);
    if (entry->kind == ENTRY_SKIPPED || state->passes == TRUTH_FALSE)
        return true;
    if (entry->kind == ENTRY_HEALTHY) {
        scan->verdict.some_decided |= named;
        scan->verdict.some_healthy |= named;
        return !scan->query.is_for_linking || keep(batch, entry, error);
    }
    const struct record *previous = NULL;
    if (scan->wants_change &&
        !predecessors_swap(&scan->predecessors, record, &batch->arena, &previous, error))
        return false;
    if (entry->kind == ENTRY_PROBLEM || !named ||
        (!scan->is_plain && !is_in_place(scan, record->run, record->step)))
        return true;
    if ((record->measured < scan->request.depth || previous) &&
        test_record(scan, record) != TRUTH_FALSE) {
        batch->needs_work = true;
        *bytes += record->bytes;
        scan->verdict.unverified -= record->unverified.size > 0;
    } else if (!judge(scan, record)) {
        return true;
    }
    entry->detail = previous;
    return keep(batch, entry, error);
}

static bool can_stop_after(const struct scan *scan, const struct record *record) {
    bool has_targets = false;
    for (size_t i = 0; i < COUNT_OF(scan->query.targets); i++) {
        if (scan->query.targets[i] && !targets_all_found(scan->query.targets[i]))
            return false;
        has_targets |= scan->query.targets[i] != NULL;
    }
    /* Only within a run do steps never go back. */
    return has_targets ||
           (scan->dump->runs.count == 1 && !scan->dump->following && record->site &&
            record->run->is_in_order && selection_ends_before(scan->query.selection, record->step));
}

static bool plan(struct pipeline *pipeline, struct batch *batch, struct error *error) {
    struct scan *scan = pipeline->owner;
    const bool may_stop =
        scan->query.targets[0] || scan->query.targets[1] || scan->query.selection->steps.count;
    int64_t bytes = 0;
    for (size_t seen = 0; seen < ENTRIES_PER_BATCH && bytes < BYTES_PER_BATCH && !pipeline->ended;
         seen++) {
        struct entry *entry;
        if (!scan->stream->next(scan->stream, &entry, error))
            return false;
        if (!entry) {
            pipeline->ended = true;
            break;
        }
        if (entry->kind == ENTRY_CALL) {
            if (!keep(batch, entry, error))
                return false;
            continue;
        }
        scan->records += entry->kind != ENTRY_PROBLEM;
        if ((entry->record.site && !take_record(scan, batch, entry, &bytes, error)) ||
            (entry->kind == ENTRY_PROBLEM && !keep(batch, entry, error)))
            return false;
        pipeline->ended = may_stop && can_stop_after(scan, &entry->record);
    }
    scan->verdict.any_record = scan->records > 0;
    if (scan->query.on_progress)
        scan->query.on_progress(scan->records);
    return selection_check(scan->query.selection, error);
}

static bool measure(const struct scan *scan, struct workspace *workspace, struct entry *entry,
                    struct error *error) {
    struct record *record = &entry->record;
    if (!payload_measure(scan->dump, workspace, record, scan->request.depth, error))
        return false;
    const bool is_yielded = !scan->query.sought || record->stats.bad == TRUTH_TRUE;
    return !entry->detail || !is_yielded ||
           payload_measure_change(scan->dump, workspace, entry->detail, record, error);
}

static bool work(struct batch *batch, unsigned thread, struct error *error) {
    const struct scan *scan = batch->pipeline->owner;
    for (size_t i = 0; i < batch->entries.count; i++) {
        struct entry *entry = &batch->entries.items[i];
        if (entry->kind != ENTRY_RECORD ||
            measure(scan, &scan->dump->workspaces[thread], entry, error))
            continue;
        entry->kind = ENTRY_PROBLEM;
        entry->problem = payload_damage(scan->dump, &entry->record, &batch->arena, error);
        if (!entry->problem)
            return false;
    }
    return true;
}

static bool wants_nothing(void *context, const struct site *site, const struct run *run,
                          int64_t step) {
    (void)context, (void)site, (void)run, (void)step;
    return false;
}

/* Runs that know their count of steps share one numbering; each of the others has its own. */
static bool count_steps_by_reading(struct scan *scan, struct error *error) {
    const struct request request = {
        .context = scan, .wants = wants_nothing, .starts_step = scan->request.starts_step};
    struct stream *stream = dump_read(scan->dump, &request, error);
    struct entry *entry = NULL;
    int64_t shared = 0;
    bool ok = stream != NULL;
    while (ok && (ok = stream->next(stream, &entry, error)) && entry) {
        const struct run *run = entry->record.run;
        int64_t *count = run->step_count == UNKNOWN ? &scan->step_counts.items[run->id] : &shared;
        if (entry->record.site && entry->record.step < INT64_MAX)
            *count = MAX(*count, entry->record.step + 1);
    }
    stream_close(stream);
    for (size_t i = 0; i < scan->dump->runs.count; i++) {
        if (scan->dump->runs.items[i]->step_count != UNKNOWN)
            scan->step_counts.items[i] = shared;
    }
    return ok;
}

static bool count_steps(struct scan *scan, struct error *error) {
    const struct dump *dump = scan->dump;
    if (!ARRAY_COVER(scan->step_counts, dump->runs.count, error))
        return false;
    bool known = !scan->request.starts_step;
    for (size_t i = 0; i < dump->runs.count; i++) {
        scan->step_counts.items[i] = dump->runs.items[i]->step_count;
        known &= scan->step_counts.items[i] != UNKNOWN;
    }
    return known || !selection_counts_from_end(scan->query.selection) ||
           count_steps_by_reading(scan, error);
}

struct scan *scan_open(struct dump *dump, const struct query *query, struct error *error) {
    static const struct pipeline_ops ops = {sizeof(struct batch), plan, work, NULL};
    const struct selection *selection = query->selection;
    const unsigned needs = query->needs | selection->needs;
    struct scan *scan = malloc(sizeof *scan);
    if (!scan) {
        out_of_memory(error);
        return NULL;
    }
    *scan = (struct scan){
        .dump = dump,
        .query = *query,
        .request = {.depth = query->sought ? DEPTH_HEALTH : depth_for(needs),
                    .audit = query->audit,
                    .yields_calls = query->is_for_linking,
                    .yields_ghosts = query->takes_ghosts,
                    .graph = query->graph,
                    .context = scan,
                    .wants = wants,
                    .starts_step = selection->step_at ? starts_step : NULL},
        .wants_change = needs & NEEDS_CHANGE,
        .wants_nth = needs & NEEDS_NTH,
        .is_plain = !selection->conditions.count && !selection->steps.count &&
                    !selection->runs.count && !selection->patterns[PATTERN_DTYPE].count,
        .pipeline = {.ops = &ops,
                     .pool = dump->pool,
                     .owner = scan,
                     .most_batches = 6 * (size_t)dump->threads},
    };
    scan->request.abridges_healthy = (query->sought || query->is_for_linking) && scan->is_plain &&
                                     !scan->wants_change && !selection->step_at &&
                                     !query->wants_whole_records;
    for (size_t number = 0; number < DTYPE_SLOTS; number++)
        scan->dtype_passes[number] = selection_test_dtype(selection, dtype_from_number(number));
    if (count_steps(scan, error))
        scan->stream = dump_read(dump, &scan->request, error);
    if (scan->stream)
        return scan;
    scan_close(scan);
    return NULL;
}

bool scan_next(struct scan *scan, struct entry **entry, struct error *error) {
    if (scan->problems_yielded < scan->dump->problems.count) {
        scan->opening_problem.kind = ENTRY_PROBLEM;
        scan->opening_problem.problem = scan->dump->problems.items[scan->problems_yielded++];
        *entry = &scan->opening_problem;
        return true;
    }
    while (scan->next_postponed < scan->postponed_end) {
        *entry = &scan->postponed.items[scan->next_postponed++];
        if (!state_of(scan, (*entry)->record.site, error))
            return false;
        if (judge(scan, &(*entry)->record))
            return true;
    }
    do {
        if (!pipeline_next(&scan->pipeline, entry, error))
            return false;
    } while (*entry && (*entry)->kind == ENTRY_RECORD && !judge(scan, &(*entry)->record));
    if (!*entry) { /* stops the threads that may still be reading ahead */
        stream_close(scan->stream);
        scan->stream = NULL;
    }
    /* Only conditions are tested again after a record is planned. */
    const struct selection *selection = scan->query.selection;
    return (*entry && !selection->conditions.count) || selection_check(selection, error);
}

bool scan_resume(struct scan *scan, enum look look, bool *has_grown, struct error *error) {
    struct dump *dump = scan->dump;
    if (!dump_look(dump, look, has_grown, error) ||
        !ARRAY_COVER(scan->step_counts, dump->runs.count, error))
        return false;
    if (scan->revision != dump->following->revision || look == LOOK_LAST) {
        scan->revision = dump->following->revision;
        for (size_t i = 0; i < scan->sites.capacity; i++)
            scan->sites.items[i].tested = false;
        scan->postponed_end = scan->still_postponed;
        scan->next_postponed = scan->still_postponed = 0;
    }
    scan->pipeline.ended = false;
    scan->stream = dump_read(dump, &scan->request, error);
    return scan->stream != NULL;
}

const struct verdict *scan_verdict(const struct scan *scan) {
    return &scan->verdict;
}

void scan_explain_target(const struct scan *scan, const struct target *target,
                         struct error *error) {
    target_explain(target, &scan->dump->catalog, scan->counts.items, scan->counts.capacity, error);
}

void scan_close(struct scan *scan) {
    if (!scan)
        return;
    pipeline_release(&scan->pipeline);
    stream_close(scan->stream);
    free(scan->counts.items);
    free(scan->step_counts.items);
    free(scan->sites.items);
    free(scan->postponed.items);
    predecessors_release(&scan->predecessors);
    repeats_release(&scan->repeats);
    free(scan);
}
