#include "why/why.h"

struct asking {
    struct dump *dump;
    const struct why_question *question;
    struct why_answer *answer;
    struct verdict health; /* of the records asked about */
    bool is_damaged, is_truncated;
    struct error *error;
};

static void note_problem(struct asking *asking, const struct problem *problem) {
    asking->is_damaged |= problem->severity == SEVERITY_DAMAGE;
    asking->is_truncated |= text_is(problem->kind, TRUNCATED);
    asking->question->report(asking->question->context, problem);
}

static bool is_shown(const struct why_question *question, int64_t step) {
    return !question->shows_step ||
           ((uint64_t)step < question->step_count && question->shows_step[step]);
}

static bool read_history(struct asking *asking) {
    struct why_answer *answer = asking->answer;
    struct targets *targets = asking->question->targets;
    const struct query query = {.selection = &answer->everything,
                                .needs = NEEDS_HEALTH,
                                .is_for_linking = true,
                                .takes_ghosts = true,
                                .on_progress = asking->question->on_progress};
    answer->scan = scan_open(asking->dump, &query, asking->error);
    for (struct entry *entry; answer->scan && scan_next(answer->scan, &entry, asking->error);) {
        if (!entry)
            return true;
        if (entry->kind == ENTRY_PROBLEM) {
            note_problem(asking, entry->problem);
            continue;
        }
        if (!is_shown(asking->question, entry->record.step))
            continue;
        struct item *item = histories_add(&answer->histories, asking->dump, entry, asking->error);
        if (!item)
            return false;
        if (entry->kind == ENTRY_CALL || entry->record.is_ghost)
            continue;
        asking->health.any_record = true;
        item->is_asked =
            targets ? targets_mark(targets, &entry->record) : asking->dump->part.has_ghosts;
        if (!targets || item->is_asked)
            verdict_note_health(&asking->health, &entry->record, entry->record.stats.bad);
    }
    return false;
}

/* Ghosts serve to explain the records beside them, and are not themselves asked about. */
static bool is_about_some(const struct asking *asking) {
    return asking->question->targets || asking->dump->part.has_ghosts;
}

/* By track: the earliest root of each tensor, among the harmful and among the harmless. */
struct earliest {
    uint32_t vertex[2];
    int64_t count[2];
};

static bool add_findings(struct asking *asking, struct blame *blame) {
    struct why_answer *answer = asking->answer;
    const struct flow *flow = blame->flow;
    const struct vertex *vertices = flow->vertices.items;
    ARRAY(struct earliest) tracks = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < flow->vertices.count; i++) {
        const enum standing standing = blame->standings[i];
        if (standing == STANDING_NONE || standing == STANDING_ECHO)
            continue;
        const uint32_t track = flow->history->items.items[vertices[i].item].site->track;
        ok = ARRAY_COVER(tracks, track, asking->error);
        struct earliest *earliest = ok ? &tracks.items[track] : NULL;
        const bool side = standing == STANDING_HARMLESS;
        if (ok &&
            (!earliest->count[side]++ || vertices[i].item < vertices[earliest->vertex[side]].item))
            earliest->vertex[side] = i;
    }
    for (size_t i = 0; ok && i < 2 * tracks.capacity; i++) {
        const struct earliest *earliest = &tracks.items[i / 2];
        struct finding finding;
        if (!earliest->count[i % 2])
            continue;
        ok = finding_make(blame, earliest->vertex[i % 2], is_about_some(asking), &answer->arena,
                          &finding, asking->error);
        finding.count = earliest->count[i % 2];
        ok = ok && ARRAY_PUSH(answer->findings, finding, asking->error);
    }
    free(tracks.items);
    return ok;
}

static bool explain_history(struct asking *asking, struct history *history) {
    struct flow *flow = ARENA_NEW(&asking->answer->arena, struct flow, asking->error);
    if (!flow || !ARRAY_PUSH(asking->answer->flows, flow, asking->error))
        return false;
    const struct partiality *part = &asking->dump->part;
    const bool has_gaps = part->is_partial && !part->has_ghosts;
    *flow = (struct flow){.history = history,
                          .is_filtered = asking->is_damaged || (has_gaps && !part->has_whole_steps),
                          .is_truncated = asking->is_truncated || part->was_truncated || has_gaps,
                          .error = asking->error};
    history_order_steps(history);
    struct blame blame = {0};
    bool ok = flow_link(flow) && blame_assign(&blame, flow, asking->error);
    if (ok && is_about_some(asking))
        blame_keep_upstream(&blame);
    ok = ok && add_findings(asking, &blame);
    blame_release(&blame);
    return ok;
}

static int by_importance(const void *left, const void *right) {
    const struct finding *a = left, *b = right;
    const int orders[] = {
        COMPARE(a->standing, b->standing),
        a->flow == b->flow ? 0 : COMPARE(a->record.time_us, b->record.time_us),
        a->flow == b->flow ? COMPARE(a->path[0], b->path[0])
                           : COMPARE(a->record.run->id, b->record.run->id),
    };
    return orders[0] ? orders[0] : orders[1] ? orders[1] : orders[2];
}

/* An op that went wrong takes its gradient with it; that is one fault, not two. */
static bool drop_gradients_of_faults(struct why_answer *answer, struct error *error) {
    struct map faulty = {0};
    size_t kept = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < answer->findings.count; i++) {
        const struct finding *finding = &answer->findings.items[i];
        const struct site *site = finding->record.site;
        const struct op_place *forward = &finding->context.forward;
        const struct finding *cause = forward->op ? map_get_text(&faulty, forward->node) : NULL;
        const bool is_fault = finding->verdict != VERDICT_HARMLESS;
        if (is_fault && cause && cause->record.site->source == forward->source)
            continue;
        answer->findings.items[kept] = *finding;
        ok = !is_fault ||
             map_put_text(&faulty, site->name->node, &answer->findings.items[kept], error);
        kept++;
    }
    answer->findings.count = kept;
    map_release(&faulty);
    return ok;
}

static bool ask(struct dump *dump, const struct why_question *question, struct why_answer *answer,
                struct error *error) {
    struct asking asking = {.dump = dump, .question = question, .answer = answer, .error = error};
    if (!read_history(&asking))
        return false;
    answer->is_sure = verdict_is_sure(&asking.health, dump, true, &answer->doubt);
    answer->is_filtered = asking.health.is_filtered;
    for (size_t i = 0; i < answer->histories.all.count; i++) {
        if (answer->histories.all.items[i]->has_bad &&
            !explain_history(&asking, answer->histories.all.items[i]))
            return false;
    }
    ARRAY_SORT(answer->findings, by_importance);
    if (!drop_gradients_of_faults(answer, error))
        return false;
    struct finding *first = answer->findings.count ? answer->findings.items : NULL;
    answer->has_fault = first && first->verdict != VERDICT_HARMLESS;
    return !answer->has_fault || !first->is_overflow ||
           find_growth(first->flow, &first->flow->vertices.items[first->vertex], &first->growth,
                       error);
}

/* A pack's index can vouch for values that are lost. Without it, the scan meets that in its place.
 */
bool why_ask(struct dump *dump, const struct why_question *question, struct why_answer *answer,
             struct error *error) {
    if (ask(dump, question, answer, error))
        return true;
    if (error->fault == FAULT_FATAL || !dump->store->pack || dump->distrusts_index)
        return false;
    why_release(answer);
    *answer = (struct why_answer){0};
    if (question->targets)
        targets_reset(question->targets);
    dump->distrusts_index = true;
    return ask(dump, question, answer, error);
}

void why_release(struct why_answer *answer) {
    scan_close(answer->scan);
    for (size_t i = 0; i < answer->flows.count; i++)
        flow_release(answer->flows.items[i]);
    free(answer->flows.items);
    free(answer->findings.items);
    histories_release(&answer->histories);
    arena_release(&answer->arena);
}
