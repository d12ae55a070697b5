#include "cli/reading.h"

#include "cli/report.h"
#include "cli/settings.h"

/* A pipe of refs from another dump could otherwise cost a search of all names for each. */
enum { MOST_TARGETS_EXPLAINED = 10 };

void warn_of_gaps(const struct dump *dump, unsigned needs) {
    const struct partiality *part = &dump->part;
    if (part->is_partial && (needs & NEEDS_CHANGE))
        note("%s: warning: 'change' goes only by the records in this part of a dump", dump->path);
    if (part->is_partial && !part->has_whole_steps && (needs & NEEDS_NTH))
        note("%s: warning: 'nth' counts only the records in this part of a dump", dump->path);
}

bool reading_start(struct reading *reading, struct input *input, struct query query) {
    struct error error;
    query.selection = &settings.selection;
    query.targets[1] = input->is_piped ? &input->refs : NULL;
    query.on_progress = report_progress;
    *reading = (struct reading){.input = input, .query = query};
    if (!input_open(input))
        return false;
    warn_of_gaps(input->dump, query.needs | settings.selection.needs);
    reading->scan = scan_open(input->dump, &query, &error);
    if (!reading->scan)
        trouble("%s: %s", input->path, error.text);
    return reading->scan != NULL;
}

struct record *reading_next(struct reading *reading) {
    struct error error;
    for (struct entry *entry; scan_next(reading->scan, &entry, &error);) {
        reading->ended = !entry;
        if (!entry)
            return NULL;
        if (entry->kind == ENTRY_RECORD) {
            reading->count++;
            return &entry->record;
        }
        const bool has_vanished = text_is(entry->problem->kind, VANISHED);
        if (!has_vanished || !reading->has_missed)
            report_problem(entry->problem);
        reading->has_missed |= has_vanished;
        reading->damaged |= entry->problem->severity == SEVERITY_DAMAGE;
        if (text_is(entry->problem->kind, TRUNCATED))
            reading->lost_history = arena_string(&reading->arena, entry->problem->message, &error);
    }
    trouble("%s: %s", reading->input->path, error.text);
    reading->failed = true;
    return NULL;
}

bool reading_resume(struct reading *reading, enum look look, bool *has_grown) {
    struct error error;
    reading->ended = false;
    reading->failed = !scan_resume(reading->scan, look, has_grown, &error);
    if (reading->failed)
        trouble("%s: %s", reading->input->path, error.text);
    return !reading->failed;
}

void report_unfound(const struct scan *scan, const struct targets *targets, const char *path) {
    size_t unfound = 0;
    for (size_t i = 0; i < targets->all.count; i++) {
        if (targets->all.items[i]->found || ++unfound > MOST_TARGETS_EXPLAINED)
            continue;
        struct error why;
        scan_explain_target(scan, targets->all.items[i], &why);
        trouble("%s: %s", path, why.text);
    }
    if (unfound > MOST_TARGETS_EXPLAINED)
        trouble("%s: %zu more tensors are not there", path, unfound - MOST_TARGETS_EXPLAINED);
}

static bool has_selected_run(const struct dump *dump) {
    for (size_t i = 0; i < dump->runs.count; i++) {
        if (selection_has_run(&settings.selection, dump->runs.items[i]))
            return true;
    }
    return false;
}

/* Damage to a large record's name or type could be why nothing was selected. */
static void verify_the_rest(struct reading *reading) {
    const struct selection everything = {0};
    const struct query query = {
        .selection = &everything, .needs = NEEDS_HEALTH, .on_progress = report_progress};
    struct error error;
    struct entry *entry = NULL;
    struct scan *scan = scan_open(reading->input->dump, &query, &error);
    bool ok = scan != NULL;
    while (ok && (ok = scan_next(scan, &entry, &error)) && entry) {
        if (entry->kind == ENTRY_PROBLEM && entry->problem->severity == SEVERITY_DAMAGE) {
            report_problem(entry->problem);
            reading->damaged = true;
        }
    }
    scan_close(scan);
    require(ok, &error);
}

/* As when a pattern is mistyped. A condition, though, may be meant to hold of none. */
static bool searched_nothing(const struct reading *reading) {
    const struct verdict *verdict = scan_verdict(reading->scan);
    return reading->query.sought && !verdict->some_healthy && !verdict->some_untold &&
           !settings.selection.conditions.count;
}

/* Says what should be known before "none" is believed. False if it should not be. */
static bool qualify_none(struct reading *reading) {
    const struct verdict *verdict = scan_verdict(reading->scan);
    const char *path = reading->input->path;
    struct error why;
    const bool is_sure =
        reading->has_missed
            ? FAIL(&why, FAULT_FATAL, "cannot tell: files were removed before they could be read")
            : verdict_is_sure(verdict, reading->input->dump, reading->query.sought, &why);
    if (reading->lost_history && (reading->query.sought || !verdict->any_record))
        note("%s: warning: %s", path, reading->lost_history);
    if (is_sure && !reading->damaged && verdict->unverified && !reading->input->dump->following &&
        (reading->query.sought || settings.selection.needs & NEEDS_TENSOR))
        verify_the_rest(reading);
    if (is_sure && reading->query.sought && reading->input->dump->part.is_partial)
        note("%s: warning: this is only a part of a dump", path);
    if (is_sure && verdict->is_filtered)
        note("%s: warning: " FILTERED_WARNING, path);
    if (settings.selection.runs.count && !has_selected_run(reading->input->dump))
        note("%s: warning: no run is named '%s'; tfdump-ls --summary lists them in a pipe", path,
             settings.selection.runs.items[0]);
    else if (is_sure && !reading->damaged && searched_nothing(reading))
        note("%s: warning: no record is selected, so none was searched", path);
    if (!is_sure)
        trouble("%s: %s", path, why.text);
    return is_sure && !reading->damaged;
}

bool reading_finish(struct reading *reading) {
    bool is_answer = !reading->failed;
    for (size_t i = 0; reading->ended && i < COUNT_OF(reading->query.targets); i++) {
        if (reading->query.targets[i])
            report_unfound(reading->scan, reading->query.targets[i], reading->input->path);
    }
    if (reading->ended && !reading->count)
        is_answer = qualify_none(reading);
    scan_close(reading->scan);
    arena_release(&reading->arena);
    return is_answer;
}
