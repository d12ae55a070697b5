#include "engine/observers/numerics.h"

#include "engine/variable.h"
#include "why/rules.h"

struct duty {
    unsigned traits;
    size_t slots;         /* the first outputs, which are checked */
    bool checks_writes;   /* in their place */
    bool is_checked_once; /* it is constant, or changes only by writes */
};

/* The bad kinds among an array's elements. */
static bool find_kinds(const struct ndarray *array, unsigned *kinds, struct error *error) {
    struct window window;
    struct stats stats;
    if (!array || !array->data || !dtype_is_floating(array->dtype))
        return true;
    const struct tensor tensor = tensor_of(array, &window);
    if (!stats_measure(kernels_for(cpu_level()), &window, &tensor, DEPTH_HEALTH, &stats, error))
        return false;
    *kinds |= (stats.nan ? SEEK_NAN : 0u) | (stats.pos_inf || stats.neg_inf ? SEEK_INF : 0u);
    return true;
}

static void drop_operands(struct numerics_check *check) {
    while (check->operands.count)
        drop(check->operands.items[--check->operands.count]);
}

/* What a write changes is no operand: its old value is gone. */
static const struct ndarray *operand_of(const struct numerics_check *check, const struct task *task,
                                        size_t number) {
    struct ndarray *operand = check->operands.items[number];
    if (!variable_behind(operand))
        return operand;
    return check->duties[task->number].checks_writes ? NULL : variable_behind(operand)->value;
}

static bool describe(struct numerics_check *check, const struct task *task, size_t slot,
                     const struct ndarray *value, struct error *error) {
    struct numeric_fault *fault = &check->fault;
    live_describe(&fault->output, task, slot, value);
    fault->operand_count = MIN(check->operands.count, MOST_OPERANDS_TOLD);
    for (size_t i = 0; i < fault->operand_count; i++) {
        const struct port input = task->inputs.items[i];
        live_describe(&fault->operands[i], input.task, input.slot, operand_of(check, task, i));
        if (!live_measure(&fault->operands[i], DEPTH_FULL, error))
            return false;
    }
    return live_measure(&fault->output, DEPTH_FULL, error);
}

static const char *kinds_text(unsigned kinds) {
    return kinds == SEEK_NAN ? "NaN" : kinds == SEEK_INF ? "an infinity" : "NaN and an infinity";
}

static bool PRINTF_LIKE(5, 6)
    conclude(struct numerics_check *check, const struct task *task, enum finding_verdict verdict,
             struct error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    check->fault.verdict = verdict;
    check->fault.reason = arena_vformat(&check->texts, error, format, arguments);
    va_end(arguments);
    check->fault.task = check->fault.reason ? task : NULL;
    return check->fault.task &&
           (check->goes_on || FAIL_TASK(task, error, "%s", check->fault.reason));
}

static bool conclude_input(struct numerics_check *check, const struct task *task, unsigned traits,
                           unsigned kinds, struct error *error) {
    const bool is_variable = traits & TRAIT_READS;
    check->fault.remedy = is_variable ? "check its initializer or its checkpoint"
                          : traits & TRAIT_CONSTANT
                              ? "if it is a mask, let it through with --exclude-node"
                              : "check the data that goes in here";
    return conclude(check, task, VERDICT_INPUT, error, "%s %s",
                    is_variable               ? "a variable holds"
                    : traits & TRAIT_CONSTANT ? "a constant holds"
                                              : "the data came in with",
                    kinds_text(kinds));
}

static bool diagnose_fault(struct numerics_check *check, bool of_nan, struct diagnosis *diagnosis,
                           struct error *error) {
    const struct numeric_fault *fault = &check->fault;
    const struct held_record *operands[2] = {NULL, NULL};
    for (size_t i = 0; i < MIN(fault->operand_count, COUNT_OF(operands)); i++)
        operands[i] = fault->operands[i].held.record.shape ? &fault->operands[i].held : NULL;
    arena_release(&check->texts);
    return diagnose_held(&fault->output.held, operands, fault->operand_count, of_nan, &check->texts,
                         diagnosis, error);
}

/* An op that is fed bad values is at fault only for a new NaN, or for one that it surely made. */
static bool judge(struct numerics_check *check, const struct task *task, unsigned kinds,
                  struct error *error) {
    struct diagnosis diagnosis;
    unsigned fed = 0;
    for (size_t i = 0; i < check->operands.count; i++) {
        if (!find_kinds(operand_of(check, task, i), &fed, error))
            return false;
    }
    const bool turns = fed == SEEK_INF && (kinds & SEEK_NAN);
    if (!diagnose_fault(check, turns, &diagnosis, error))
        return false;
    const char *evidence = diagnosis.evidence ? diagnosis.evidence : "";
    check->fault.remedy = diagnosis.remedy;
    if (fed && !turns && !diagnosis.has_element)
        return check->goes_on || check->lets_some_through ||
               conclude(check, task, VERDICT_UNSEEN, error,
                        "it is fed %s by an op that is not checked", kinds_text(fed));
    if (diagnosis.rule)
        return conclude(check, task, VERDICT_ORIGIN, error, "%s%s%s", diagnosis.rule,
                        *evidence ? ": " : "", evidence);
    return conclude(check, task, VERDICT_ORIGIN, error, "it made %s from %s inputs%s%s",
                    kinds_text(turns ? SEEK_NAN : kinds), turns ? "infinite" : "finite",
                    *evidence ? ": " : "", evidence);
}

static bool check_value(struct numerics_check *check, const struct task *task, size_t slot,
                        const struct ndarray *value, unsigned traits, struct error *error) {
    unsigned kinds = 0;
    if (check->fault.task || !find_kinds(value, &kinds, error))
        return check->fault.task != NULL;
    if (!kinds)
        return true;
    check->fault.variable = NULL;
    return describe(check, task, slot, value, error) &&
           (traits & (TRAIT_READS | TRAIT_CONSTANT | TRAIT_FEED)
                ? conclude_input(check, task, traits, kinds, error)
                : judge(check, task, kinds, error));
}

static bool check_variables(struct numerics_check *check, const struct task *task, unsigned traits,
                            struct error *error) {
    bool ok = true;
    for (size_t i = 0; ok && !check->fault.task && i < check->operands.count; i++) {
        const struct live_variable *variable = variable_behind(check->operands.items[i]);
        ok = !variable || check_value(check, task, 0, variable->value, traits, error);
        check->fault.variable = variable ? variable->name : NULL;
    }
    return ok;
}

static bool before(struct observer *observer, const struct task *task,
                   struct ndarray *const *inputs, struct error *error) {
    struct numerics_check *check = (struct numerics_check *)observer;
    const struct duty *duty = &check->duties[task->number];
    drop_operands(check);
    for (size_t i = 0; (duty->slots || duty->checks_writes) && i < task->inputs.count; i++) {
        const bool matters =
            inputs[i] && (dtype_is_floating(inputs[i]->dtype) || variable_behind(inputs[i]));
        if (!ARRAY_PUSH(check->operands, NULL, error))
            return false;
        check->operands.items[i] = matters ? hold(inputs[i]) : NULL;
    }
    return !duty->checks_writes || task->has_run ||
           check_variables(check, task, TRAIT_READS, error);
}

static bool after(struct observer *observer, struct task *task, struct error *error) {
    struct numerics_check *check = (struct numerics_check *)observer;
    struct duty *duty = &check->duties[task->number];
    bool ok = !duty->checks_writes || check_variables(check, task, 0, error);
    for (size_t slot = 0; ok && slot < duty->slots; slot++)
        ok = check_value(check, task, slot, shown_value(task->outputs[slot]), duty->traits, error);
    duty->slots = duty->is_checked_once ? 0 : duty->slots;
    drop_operands(check);
    return ok;
}

static struct duty duty_of(const struct task *task, unsigned traits) {
    const bool brings_in = (traits & (TRAIT_READS | TRAIT_FEED)) && !(traits & TRAIT_STASH);
    if ((traits & (TRAIT_MOVES | TRAIT_NOT_FLOAT)) && !brings_in && !rules_for(task->op->name))
        return (struct duty){0};
    if (traits & TRAIT_WRITES)
        return (struct duty){.checks_writes = true};
    /* As in TensorFlow, a batch normalization's statistics are passed over, but no gradient is. */
    const bool has_statistics = (traits & TRAIT_SIDE_OUTPUTS) && !strstr(task->op->name, "Grad");
    return (struct duty){.traits = traits,
                         .slots = has_statistics ? 1 : task->output_count,
                         .is_checked_once = (traits & TRAIT_CONSTANT) ||
                                            ((traits & TRAIT_READS) && task->inputs.count < 2)};
}

bool numerics_open(struct numerics_check *check, const struct plan *plan, struct error *error) {
    struct trait_cache cache = {0};
    check->observer = (struct observer){.before = before, .after = after};
    check->duties = arena_array(&check->arena, plan->tasks.count, sizeof *check->duties, error);
    bool ok = check->duties != NULL;
    for (size_t i = 0; ok && i < plan->tasks.count; i++) {
        const struct task *task = plan->tasks.items[i];
        struct traits traits;
        if (!task->op || task->is_plumbing)
            continue;
        ok = traits_of(&cache, task->op->name, &traits, error);
        if (task_is_selected(check->selection, plan, task))
            check->duties[i] = duty_of(task, traits.flags);
        else
            check->lets_some_through = true;
    }
    trait_cache_release(&cache);
    return ok;
}

void numerics_close(struct numerics_check *check) {
    drop_operands(check);
    free(check->operands.items);
    arena_release(&check->texts);
    arena_release(&check->arena);
}
