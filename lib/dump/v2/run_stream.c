#include "dump/v2/run_stream.h"

#include "dump/follow.h"
#include "dump/v2/audit.h"
#include "dump/v2/file_stream.h"
#include "dump/v2/slots.h"
#include "dump/v2/steps.h"

/* One of the two streams, with its next entry. */
struct side {
    struct stream *stream;
    struct entry *head;
    bool taken;     /* the head has been yielded */
    int64_t length; /* the most records seen in one of its files */
};

struct run_stream {
    struct stream stream;
    const struct request *request;
    struct side traces, executions;
    bool call_begun; /* the one at the head of the executions */
    bool ended;
    int64_t noted_step;
    struct v2_steps steps;
    struct v2_slots slots;
    struct v2_audit audit;
    struct entry finding; /* what the audit found, to be yielded next if it has a problem */
};

static inline bool refill(struct side *side, struct error *error) {
    if (!side->taken)
        return true;
    side->taken = false;
    return side->stream->next(side->stream, &side->head, error);
}

static struct entry *take(struct side *side) {
    side->taken = true;
    side->length = MAX(side->length, side->head->record.index + 1);
    return side->head;
}

static inline bool begin_call(struct run_stream *run, struct error *error) {
    const struct entry *call = run->executions.head;
    if (run->call_begun || !call || call->kind != ENTRY_CALL)
        return true;
    run->call_begun = true;
    return v2_steps_begin_call(&run->steps, call, error);
}

static bool take_trace(struct run_stream *run, struct entry **entry, struct error *error) {
    *entry = take(&run->traces);
    if ((*entry)->kind == ENTRY_PROBLEM) {
        (*entry)->record.step = run->steps.step;
        return true;
    }
    if (!begin_call(run, error) || !v2_steps_trace(&run->steps, &(*entry)->record, error))
        return false;
    (*entry)->record.step = run->steps.step;
    return v2_slots_note_trace(&run->slots, (*entry)->record.site, error);
}

static bool take_execution(struct run_stream *run, struct entry **entry, struct error *error) {
    if (!begin_call(run, error))
        return false;
    *entry = take(&run->executions);
    (*entry)->record.step = v2_steps_of_calls(&run->steps);
    if ((*entry)->kind != ENTRY_CALL)
        return true;
    run->call_begun = false;
    v2_steps_end_call(&run->steps, *entry);
    v2_audit_note_call(&run->audit, *entry);
    return v2_slots_restore(&run->slots, *entry, error);
}

/* Steps do not go back with the clock, but the two sides of a followed run come out of step. */
static void take_noted_step(struct run_stream *run, struct record *record) {
    const struct v2_run *model = run->audit.run;
    const int64_t step = v2_noted_step(&model->notes, record->time_us);
    run->noted_step = model->source.dump->following ? step : MAX(run->noted_step, step);
    record->step = run->noted_step;
    model->run->step_marker = NULL;
}

/* Takes the earlier head, which may be a call; NULL at the end. */
static bool take_next(struct run_stream *run, struct entry **entry, struct error *error) {
    if (!refill(&run->traces, error) || !refill(&run->executions, error))
        return false;
    const struct entry *trace = run->traces.head, *execution = run->executions.head;
    *entry = NULL;
    if (!trace && !execution) {
        run->ended = true;
        return dump_may_grow(run->audit.run->source.dump) ||
               v2_audit_history(&run->audit, run->executions.length, run->traces.length,
                                &run->finding.problem, error);
    }
    if (!(trace && (!execution || trace->record.time_us <= execution->record.time_us)
              ? take_trace(run, entry, error)
              : take_execution(run, entry, error)))
        return false;
    if (run->audit.run->notes.steps.list.count && !run->request->starts_step)
        take_noted_step(run, &(*entry)->record);
    run->finding.record.time_us = (*entry)->record.time_us;
    return !run->request->audit ||
           v2_audit_entry(&run->audit, *entry, &run->finding.problem, error);
}

static bool next_entry(struct stream *stream, struct entry **entry, struct error *error) {
    struct run_stream *run = (struct run_stream *)stream;
    if (run->finding.kind == ENTRY_PROBLEM) {
        run->finding.kind = ENTRY_SKIPPED;
        run->finding.problem = NULL;
    }
    while (!run->finding.problem && !run->ended) {
        if (!take_next(run, entry, error))
            return false;
        if (*entry && ((*entry)->kind != ENTRY_CALL || run->request->yields_calls))
            return true;
    }
    run->finding.kind = ENTRY_PROBLEM;
    *entry = run->finding.problem ? &run->finding : NULL;
    return true;
}

static bool open_sides(struct run_stream *run, enum v2_stretch stretch,
                       const struct request *request, struct error *error) {
    const struct v2_run *model = run->audit.run;
    run->ended = false;
    run->finding.problem = NULL;
    run->traces.taken = run->executions.taken = true;
    run->traces.stream = v2_read_files(model, V2_TRACES, stretch, request, error);
    if (run->traces.stream)
        run->executions.stream = v2_read_files(model, V2_EXECUTION, stretch, request, error);
    return run->executions.stream != NULL;
}

static void close_sides(struct stream *stream) {
    struct run_stream *run = (struct run_stream *)stream;
    stream_close(run->traces.stream);
    stream_close(run->executions.stream);
    run->traces.stream = run->executions.stream = NULL;
}

static bool recount_steps(struct run_stream *run, struct error *error) {
    const struct request request = {.depth = DEPTH_NONE, .abridges_healthy = true};
    bool ok = open_sides(run, V2_OLD, &request, error);
    for (struct entry *entry; ok && !run->ended;)
        ok = next_entry(&run->stream, &entry, error);
    close_sides(&run->stream);
    return ok;
}

void v2_free_stream(struct stream *stream) {
    struct run_stream *run = (struct run_stream *)stream;
    close_sides(stream);
    v2_steps_release(&run->steps);
    v2_slots_release(&run->slots);
    v2_audit_release(&run->audit);
    free(run);
}

static struct run_stream *new_stream(struct v2_run *model, const struct request *request,
                                     struct error *error) {
    struct run_stream *run = calloc(1, sizeof *run);
    if (!run) {
        out_of_memory(error);
        return NULL;
    }
    run->stream = (struct stream){next_entry, v2_free_stream};
    run->request = request;
    run->audit.run = model;
    record_init(&run->finding.record, model->run, 0);
    if (v2_steps_init(&run->steps, model, request, error))
        return run;
    v2_free_stream(&run->stream);
    return NULL;
}

struct stream *v2_read_run(struct source *source, const struct request *request,
                           struct error *error) {
    struct v2_run *model = (struct v2_run *)source;
    struct run_stream *run =
        model->stream ? (struct run_stream *)model->stream : new_stream(model, request, error);
    if (!run)
        return NULL;
    if (source->dump->following) {
        run->stream.close = close_sides;
        model->stream = &run->stream;
    }
    bool must_recount;
    if (v2_steps_revise(&run->steps, &must_recount, error) &&
        (!must_recount || recount_steps(run, error)) && open_sides(run, V2_NEW, request, error))
        return &run->stream;
    stream_close(&run->stream);
    return NULL;
}
