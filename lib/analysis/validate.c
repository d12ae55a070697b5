#include "analysis/validate.h"

#include <inttypes.h>

#include "analysis/causality.h"
#include "analysis/pack_audit.h"
#include "analysis/scan.h"

struct validator {
    struct dump *dump;
    const struct validation *validation;
    struct causality causality;
    struct verdict health;
    bool found_bad;
    int64_t records;
};

static bool report_non_finite(const struct validator *validator, const struct record *record,
                              struct error *error) {
    const struct stats *stats = &record->stats;
    struct arena arena = {0};
    const char *path = store_member_path(validator->dump->store, record->member, &arena, error);
    const char *what = "a NaN or an infinity";
    if (stats->nan != UNKNOWN && stats->pos_inf != UNKNOWN && stats->neg_inf != UNKNOWN)
        what = arena_format(&arena, error, "%" PRId64 " NaN, %" PRId64 " +Inf and %" PRId64 " -Inf",
                            stats->nan, stats->pos_inf, stats->neg_inf);
    struct problem *problem = path && what
                                  ? problem_new(&arena, error, SEVERITY_INCONSISTENCY, "non_finite",
                                                path, "%s@%" PRId64 " holds %s",
                                                record->site->name->text, record->ordinal, what)
                                  : NULL;
    if (problem) {
        problem->node = record->site->name->node;
        problem->step = record->step;
        validator->validation->report(validator->validation->context, problem);
    }
    arena_release(&arena);
    return problem != NULL;
}

static bool check_record(struct validator *validator, const struct record *record,
                         struct error *error) {
    validator->records++;
    validator->found_bad |= record->stats.bad == TRUTH_TRUE;
    verdict_note_health(&validator->health, record, record->stats.bad);
    if (validator->validation->finite && record->stats.bad == TRUTH_TRUE &&
        !report_non_finite(validator, record, error))
        return false;
    return !record->site->debug_op || causality_note(&validator->causality, record, error);
}

static bool check_entries(struct validator *validator, struct scan *scan, struct error *error) {
    const struct validation *validation = validator->validation;
    for (struct entry *entry; scan_next(scan, &entry, error);) {
        if (!entry)
            return true;
        if (entry->kind == ENTRY_RECORD) {
            if (!check_record(validator, &entry->record, error))
                return false;
            continue;
        }
        const struct problem *problem = entry->problem;
        validator->causality.graph_damaged |= problem->severity <= SEVERITY_TAIL && !problem->node;
        if (!is_pack_audit_finding(problem))
            validation->report(validation->context, problem);
    }
    return false;
}

/* For `finite`, where no record was bad. */
static bool check_coverage(struct validator *validator, struct error *error) {
    const struct problem filtered = {SEVERITY_DOUBT, "unchecked", validator->dump->path,
                                     NULL,           UNKNOWN,     FILTERED_WARNING};
    validator->health.any_record = validator->records > 0;
    if (!verdict_is_sure(&validator->health, validator->dump, true, error))
        return false;
    if (validator->health.is_filtered)
        validator->validation->report(validator->validation->context, &filtered);
    return true;
}

bool validate(struct dump *dump, const struct validation *validation, int64_t *records,
              struct error *error) {
    const struct selection everything = {0};
    const struct query query = {.selection = &everything,
                                .needs = NEEDS_HEALTH,
                                .audit = true,
                                .graph = validation->graph,
                                .on_progress = validation->on_progress};
    struct validator validator = {
        .dump = dump,
        .validation = validation,
        .causality = {.dump = dump,
                      .supplied = validation->graph,
                      .report = validation->report,
                      .context = validation->context},
    };
    dump->distrusts_index = true;
    if (dump->store->pack &&
        !pack_audit(dump->store, validation->report, validation->context, error))
        return false;
    struct scan *scan = scan_open(dump, &query, error);
    const bool ok = scan && check_entries(&validator, scan, error) &&
                    causality_check(&validator.causality, error);
    scan_close(scan);
    causality_release(&validator.causality);
    *records = validator.records;
    return ok && (!validation->finite || validator.found_bad || check_coverage(&validator, error));
}
