#include "why/finding.h"

#define VALUES_MODE "tensor_debug_mode=\"FULL_TENSOR\""

/* A finding in the making. */
struct draft {
    struct blame *blame;
    const struct flow *flow;
    const struct vertex *vertex;
    const struct item *items;
    struct finding *finding;
    struct diagnosis diagnosis;
    const struct vertex *path_end;
    struct arena *arena;
    struct error *error;
};

const char *verdict_name(enum finding_verdict verdict) {
    static const char *const names[] = {"origin", "input", "unseen", "harmless"};
    return names[verdict];
}

const char *verdict_opening(enum finding_verdict verdict) {
    static const char *const openings[] = {
        [VERDICT_ORIGIN] = "origin: bad values are made by ",
        [VERDICT_INPUT] = "input: bad values come in at ",
        [VERDICT_UNSEEN] = "unseen: bad values first show at ",
    };
    return openings[verdict];
}

static bool PRINTF_LIKE(3, 4)
    conclude(struct draft *draft, enum finding_verdict verdict, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    draft->finding->verdict = verdict;
    draft->finding->reason = arena_vformat(draft->arena, draft->error, format, arguments);
    va_end(arguments);
    return draft->finding->reason != NULL;
}

static bool is_v1(const struct draft *draft) {
    return history_is_v1(draft->flow->history);
}

static const char *bad_values(const struct draft *draft) {
    const struct item *item = &draft->items[draft->vertex->item];
    if (!item->kinds_known)
        return "a NaN or an infinity";
    return item->kinds == SEEK_NAN   ? "NaN"
           : item->kinds == SEEK_INF ? "an infinity"
                                     : "NaN and an infinity";
}

static bool conclude_gap(struct draft *draft, enum gap gap) {
    static const struct {
        const char *cause, *v1_remedy, *v2_remedy;
    } gaps[] = {
        [GAP_NONE] = {"its inputs on record cannot give that, so a link is missing",
                      "watch every node", "record with " VALUES_MODE},
        [GAP_FILTER] = {"an input is not recorded",
                        "watch every node, with no regex or dtype filter",
                        "record without op_regex and tensor_dtypes"},
        [GAP_LOST] = {"what came before it is not in the dump", "dump from the first run on",
                      "record from the start of the program, with circular_buffer_size=-1"},
        [GAP_FUNCTION] = {"it comes out of a function whose ops have no traces", NULL,
                          "put the GradientTape inside a tf.function, and turn jit_compile off"},
        [GAP_TYPE] = {"its inputs are of a type that is not recorded",
                      "watch every node with DebugIdentity",
                      "record with " VALUES_MODE ", without tensor_dtypes"},
        [GAP_LOOSE] =
            {"it comes out of a nested call, whose links are not recorded", NULL,
             "call the inner function without tf.function, so that it is part of the outer"},
        [GAP_MODE] = {"the records of its inputs do not tell their health",
                      "watch with DebugNumericSummary or DebugIdentity",
                      "record with tensor_debug_mode=\"FULL_HEALTH\""},
        [GAP_NO_GRAPH] = {"the dump lacks the graph that would give its inputs",
                          "dump each run into a new folder, which writes the graph again",
                          "let the job end, or call the writer's FlushNonExecutionFiles"},
    };
    if (is_v1(draft) && !draft->finding->record.site->debug_op) {
        draft->finding->remedy = "record the program with enable_dump_debug_info";
        return conclude(draft, VERDICT_UNSEEN,
                        "the earliest record with %s; only values were saved, not the ops that "
                        "made them",
                        bad_values(draft));
    }
    draft->finding->remedy = is_v1(draft) ? gaps[gap].v1_remedy : gaps[gap].v2_remedy;
    const char *rule = draft->diagnosis.is_overflow ? NULL : draft->diagnosis.rule;
    return conclude(draft, VERDICT_UNSEEN, "the earliest record with %s; %s%s%s", bad_values(draft),
                    gaps[gap].cause, rule ? "; if this op made it, by " : "", rule ? rule : "");
}

static bool conclude_read(struct draft *draft) {
    const struct vertex *vertex = draft->vertex;
    if (vertex->writer == NONE) {
        const bool ok = conclude_gap(draft, GAP_LOST);
        return ok && conclude(draft, VERDICT_UNSEEN,
                              "a variable holds %s, and the dump does not show the write",
                              bad_values(draft));
    }
    const struct op_place *writer = &draft->flow->writers.items[vertex->writer];
    if (vertex->inputs == STATE_EXTERNAL)
        return conclude(draft, VERDICT_INPUT,
                        "a variable was assigned %s from a constant, feed or argument",
                        bad_values(draft));
    if (vertex->inputs >= STATE_GAP) {
        const bool ok = conclude_gap(draft, vertex->inputs == STATE_GAP ? vertex->gap : GAP_FILTER);
        return ok && conclude(draft, VERDICT_UNSEEN,
                              "a variable holds %s; what went into %s is not all recorded",
                              bad_values(draft), writer->op);
    }
    draft->finding->writer = *writer;
    draft->finding->remedy =
        "check the optimizer's epsilon and learning rate; no mode records inside an update";
    return conclude(
        draft, VERDICT_UNSEEN,
        "a variable holds %s after %s, though nothing recorded that went into it was bad",
        bad_values(draft), writer->op);
}

/* An input has no record, so the op may have been given the bad values, or have made them. */
static bool conclude_external(struct draft *draft) {
    const struct item *item = &draft->items[draft->vertex->item];
    const struct diagnosis *diagnosis = &draft->diagnosis;
    const bool has_only_nan = item->kinds_known && item->kinds == SEEK_NAN;
    const bool is_known_op =
        (draft->vertex->traits & TRAIT_SAME_TYPE) || text_is(item->site->op, "Cast");
    if ((draft->vertex->traits & TRAIT_MOVES) ||
        (is_known_op && draft->vertex->inputs != STATE_BAD && has_only_nan &&
         (!diagnosis->rule || diagnosis->is_overflow))) {
        draft->finding->remedy = "check the data and the constants that go in here";
        return conclude(draft, VERDICT_INPUT,
                        "%s came in through an argument, feed or constant that has no record",
                        bad_values(draft));
    }
    draft->finding->remedy =
        is_v1(draft) ? "watch every node"
                     : "pass the argument through an op first, such as x + 0.0, which is recorded";
    return conclude(draft, VERDICT_UNSEEN,
                    "either an argument or constant with no record held %s, or this op made it%s%s",
                    bad_values(draft), diagnosis->rule ? ": " : "",
                    diagnosis->rule ? diagnosis->rule : "");
}

static bool conclude_origin(struct draft *draft) {
    const struct diagnosis *diagnosis = &draft->diagnosis;
    const struct op_context *context = &draft->finding->context;
    draft->finding->remedy = diagnosis->remedy;
    draft->finding->is_overflow = diagnosis->is_overflow;
    if (context->is_gradient && !diagnosis->is_overflow &&
        !text_is(draft->items[draft->vertex->item].site->op, "SqrtGrad"))
        draft->finding->remedy =
            "the forward op has no finite slope there: keep its input off that point, "
            "also where tf.where discards the result";
    if (!diagnosis->rule)
        return conclude(draft, VERDICT_ORIGIN, "it made %s from finite inputs%s%s",
                        bad_values(draft), diagnosis->evidence ? ": " : "",
                        diagnosis->evidence ? diagnosis->evidence : "");
    return conclude(draft, VERDICT_ORIGIN, "%s%s%s", diagnosis->rule,
                    diagnosis->evidence ? ": " : "",
                    diagnosis->evidence ? diagnosis->evidence : "");
}

static bool conclude_data(struct draft *draft) {
    draft->finding->remedy = "check the data that goes in here";
    return conclude(draft, VERDICT_INPUT, "the data came in with %s", bad_values(draft));
}

static bool conclude_fault(struct draft *draft) {
    const struct vertex *vertex = draft->vertex;
    if (blame_makes_more(draft->blame, draft->finding->vertex))
        return vertex->has_unknown_input ? conclude_external(draft) : conclude_origin(draft);
    /* Something changed on the way, and only counts could show whether it made values of its own.
     */
    if (blame_is_chronic(draft->blame, draft->finding->vertex) &&
        !draft->items[vertex->item].kinds_known && vertex->inputs != STATE_HEALTHY) {
        draft->finding->remedy = "record with tensor_debug_mode=\"FULL_HEALTH\"";
        return conclude(
            draft, VERDICT_UNSEEN,
            "these values do no harm in other steps, and this mode does not show which op on the path changed that");
    }
    if ((vertex->traits & TRAIT_READS) && !(vertex->traits & TRAIT_STASH))
        return conclude_read(draft);
    if (vertex->traits & TRAIT_CONSTANT)
        return conclude(draft, VERDICT_INPUT, "a constant holds %s", bad_values(draft));
    if (vertex->is_batch)
        return conclude_data(draft);
    if (vertex->inputs == STATE_BAD) /* only past a gap */
        return conclude_gap(draft,
                            draft->flow->is_filtered || is_v1(draft) ? GAP_FILTER : GAP_LOOSE);
    if (vertex->inputs == STATE_GAP)
        return conclude_gap(draft, vertex->gap);
    if ((vertex->traits & (TRAIT_FEED | TRAIT_SOURCE)) && vertex->inputs != STATE_HEALTHY)
        return conclude_data(draft);
    if (vertex->inputs == STATE_IRRELEVANT)
        return conclude_gap(draft, GAP_TYPE);
    /* An eager op reads a variable with no record, and the write may be what was lost. */
    if (vertex->inputs == STATE_EXTERNAL && draft->flow->is_truncated &&
        draft->items[vertex->item].site->kind == KIND_EAGER)
        return conclude_gap(draft, GAP_LOST);
    if (vertex->inputs == STATE_EXTERNAL)
        return conclude_external(draft);
    const bool cannot_have = draft->diagnosis.is_impossible ||
                             ((vertex->traits & TRAIT_MOVES) && !draft->diagnosis.rule);
    return cannot_have ? conclude_gap(draft, GAP_NONE) : conclude_origin(draft);
}

/* What a partial pack left out is no fault of the recording, and proves nothing healthy. */
static bool allow_for_part(struct draft *draft) {
    struct finding *finding = draft->finding;
    const struct partiality *part = &draft->flow->history->dump->part;
    const bool has_inputs = !(draft->vertex->traits & (TRAIT_CONSTANT | TRAIT_FEED)) ||
                            draft->vertex->traits & TRAIT_PASSES;
    /* Only other steps show that an infinity is a mask, and only a whole one where a value went. */
    const bool may_seem_given =
        finding->verdict == VERDICT_INPUT && !part->has_ghosts &&
        (draft->vertex->kinds == SEEK_INF || !draft->items[draft->vertex->item].kinds_known ||
         !part->has_whole_steps);
    const bool may_lack_input = finding->record.lacks_input || finding->record.is_ghost ||
                                (!part->is_numbered && has_inputs) || may_seem_given;
    if (!part->is_partial || finding->verdict == VERDICT_HARMLESS)
        return true;
    if (may_lack_input || (finding->verdict == VERDICT_UNSEEN && !part->has_ghosts))
        finding->remedy = "ask the whole dump, or a pack made with --upstream";
    if (!may_lack_input)
        return true;
    finding->is_overflow = false;
    return conclude(
        draft, VERDICT_UNSEEN,
        "the earliest record with %s; this part of the dump may lack what came before it",
        bad_values(draft));
}

static bool conclude_harmless(struct draft *draft) {
    const struct vertex *end = draft->path_end;
    const bool is_made = draft->vertex->inputs == STATE_HEALTHY && draft->diagnosis.rule;
    const char *what = is_made ? draft->diagnosis.rule : bad_values(draft);
    const char *kind = draft->vertex->traits & TRAIT_CONSTANT ? " in a constant" : "";
    if (end->is_skipped || (end->is_tested && end->absorber == NONE))
        return conclude(draft, VERDICT_HARMLESS,
                        "%s%s, on a step that the program tests and skips, as loss scaling does",
                        what, kind);
    if (end->absorber != NONE)
        return conclude(draft, VERDICT_HARMLESS, "%s%s, absorbed by %s", what, kind,
                        draft->items[end->absorber].site->op);
    return conclude(draft, VERDICT_HARMLESS, "%s%s, which %s", what, kind,
                    blame_reaches_result(draft->blame, draft->finding->vertex)
                        ? "only meets values that are bad already"
                        : "reaches no result");
}

static bool list_inputs(struct draft *draft) {
    struct finding *finding = draft->finding;
    finding->input_count = draft->vertex->operand_count;
    finding->inputs =
        arena_array(draft->arena, finding->input_count, sizeof(const struct item *), draft->error);
    for (size_t i = 0; finding->inputs && i < finding->input_count; i++) {
        const uint32_t item = draft->flow->operands.items[draft->vertex->first_operand + i].item;
        finding->inputs[i] = item == NONE ? NULL : &draft->items[item];
    }
    return finding->inputs != NULL;
}

static bool follow_path(struct draft *draft, bool to_asked) {
    struct finding *finding = draft->finding;
    const uint32_t *path;
    const size_t length = blame_path(draft->blame, finding->vertex, to_asked, &path);
    finding->path = arena_array(draft->arena, length, sizeof(const struct item *), draft->error);
    if (!finding->path)
        return false;
    const struct vertex *turned = NULL;
    for (size_t i = 0; i < length; i++) {
        const struct vertex *vertex = draft->path_end = &draft->flow->vertices.items[path[i]];
        if (vertex->item != NONE)
            finding->path[finding->path_length++] = &draft->items[vertex->item];
        if (!turned && (vertex->kinds & SEEK_NAN))
            turned = vertex;
    }
    if (draft->path_end->writer != NONE && (draft->path_end->traits & TRAIT_WRITES))
        finding->stored_by = draft->flow->writers.items[draft->path_end->writer];
    if (!turned || turned == draft->vertex || turned->item == NONE ||
        finding->standing == STANDING_HARMLESS || blame_is_fed_nan(draft->blame, turned))
        return true;
    finding->turned.item = &draft->items[turned->item];
    return diagnose(draft->flow, turned, true, draft->arena, &finding->turned.diagnosis,
                    draft->error);
}

/* The recorder saw which layer was running, where the context could only guess. */
static void take_annotation(struct finding *finding) {
    const struct source *source = finding->record.run->source;
    struct annotation annotation = {0};
    if (source->annotate)
        source->annotate(source, &finding->record, &annotation);
    finding->step_note = annotation.step;
    if (annotation.layer)
        finding->context.layer = annotation.layer;
}

bool finding_make(struct blame *blame, uint32_t vertex, bool to_asked, struct arena *arena,
                  struct finding *finding, struct error *error) {
    const struct flow *flow = blame->flow;
    struct draft draft = {
        .blame = blame,
        .flow = flow,
        .vertex = &flow->vertices.items[vertex],
        .items = flow->history->items.items,
        .finding = finding,
        .arena = arena,
        .error = error,
    };
    *finding = (struct finding){
        .standing = blame->standings[vertex], .count = 1, .flow = flow, .vertex = vertex};
    const bool is_harmless = finding->standing == STANDING_HARMLESS;
    if (!history_reload(flow->history, &draft.items[draft.vertex->item], &finding->record, error) ||
        !diagnose(flow, draft.vertex, false, arena, &draft.diagnosis, error) ||
        !find_context(flow->history, draft.vertex->item, arena, &finding->context, error) ||
        !list_inputs(&draft) || !follow_path(&draft, to_asked && !is_harmless) ||
        !(is_harmless ? conclude_harmless(&draft) : conclude_fault(&draft)) ||
        !allow_for_part(&draft))
        return false;
    take_annotation(finding);
    if (!finding->remedy && finding->turned.item)
        finding->remedy = finding->turned.diagnosis.remedy;
    return true;
}
