/* The stepper's commands. */
#include <ctype.h>
#include <inttypes.h>

#include "analysis/nearest.h"
#include "analysis/targets.h"
#include "cli/report.h"
#include "engine/observers/override.h"
#include "engine/signature.h"
#include "run/feeds.h"
#include "run/rows.h"
#include "run/stepper.h"

enum { NODES_LISTED = 10 };

#define MISTAKE(error, ...) FAIL(error, FAULT_FATAL, __VA_ARGS__)

/* ---- Names */

static struct port find_port(const struct stepper *stepper, const char *name) {
    const struct session *session = stepper->session;
    const struct port port = plan_find(session->plan, signature_either(session->signature, name));
    return port.task && port.task->op ? port : (struct port){0};
}

static bool need_node(const struct stepper *stepper, const char *name, struct port *port,
                      struct error *error) {
    *port = *name ? find_port(stepper, name) : (struct port){0};
    if (port->task)
        return true;
    if (!*name)
        return MISTAKE(error, "it needs a name");
    error_set(error, FAULT_FATAL, "a step runs no node '%.1000s'", name);
    append_nearest_tasks(stepper->session->plan, name, error);
    return false;
}

/* TENSOR or TENSOR[SLICE] */
static bool need_tensor(const struct stepper *stepper, const char *text, struct port *port,
                        struct target *target, struct arena *arena, struct error *error) {
    *target = (struct target){0};
    return target_parse(target, text, arena, error) &&
           need_node(stepper, target->spelled, port, error) &&
           (port->slot < port->task->output_count ||
            MISTAKE(error, "%.1000s has no output %u", port->task->name, port->slot));
}

static const char *after_word(const char *text) {
    text += strcspn(text, " \t");
    return text + strspn(text, " \t");
}

/* NODE, EXPR, or for a condition that is also a node's name, "if EXPR". */
static bool read_breakpoint(const struct stepper *stepper, const char *text,
                            struct breakpoint *breakpoint, struct error *error) {
    const bool is_condition = starts_with(text, "if") && isblank((unsigned char)text[2]);
    struct port port = is_condition ? (struct port){0} : find_port(stepper, text);
    *breakpoint = (struct breakpoint){.task = port.task};
    if (port.task && port.task->is_plumbing)
        return MISTAKE(error, "%.1000s only joins other nodes", port.task->name);
    if (!port.task)
        breakpoint->condition = expr_parse(is_condition ? after_word(text) : text, error);
    if (!port.task && !breakpoint->condition)
        return !lacked_memory(error) && !strpbrk(text, " <>=!&|(") &&
               need_node(stepper, text, &port, error);
    breakpoint->text = strdup(text);
    return breakpoint->text || out_of_memory(error);
}

/* ---- Looking */

static void show_tensor(const struct stepper *stepper, struct table *table, const struct task *task,
                        size_t slot) {
    const struct recalled_task *recalled = &stepper->recall.tasks[task->number];
    const bool has_slot = slot < task->output_count;
    struct live_record live;
    struct error error;
    live_describe(&live, task, slot, has_slot ? recalled->outputs[slot].value : NULL);
    live.held.record.step = recalled->turn ? recalled->step : UNKNOWN;
    require(live_measure(&live, DEPTH_FULL, &error), &error);
    print_tensor(table, &live, has_slot);
}

static void show_outputs(const struct stepper *stepper, struct table *table,
                         const struct task *task) {
    for (size_t slot = 0; slot < MAX(task->output_count, 1); slot++)
        show_tensor(stepper, table, task, slot);
}

void show_node(const struct stepper *stepper, const struct task *task) {
    struct table table;
    table_open(&table, &tensor_layout, false);
    show_outputs(stepper, &table, task);
    table_close(&table);
}

static bool list(struct stepper *stepper, const char *pattern, struct error *error) {
    struct regex *regex = *pattern ? regex_compile(pattern, error) : NULL;
    struct table table;
    size_t first = 0, listed = 0;
    if (*pattern && !regex)
        return false;
    for (size_t i = 0; !regex && i < stepper->order.count; i++)
        first = stepper->order.items[i] == stepper->current ? i : first;
    table_open(&table, &tensor_layout, false);
    for (size_t i = first; i < stepper->order.count && (regex || listed < NODES_LISTED); i++) {
        if (regex && regex_search(regex, stepper->order.items[i]->name) != TRUTH_TRUE)
            continue;
        show_outputs(stepper, &table, stepper->order.items[i]);
        listed++;
    }
    table_close(&table);
    const bool is_sure = !regex || regex_check(regex, error);
    regex_free(regex);
    return is_sure && (listed || MISTAKE(error, "no node matches"));
}

static bool show_inputs(struct stepper *stepper, const char *name, struct error *error) {
    struct port port = {0};
    struct table table;
    if ((*name || !stepper->current) && !need_node(stepper, name, &port, error))
        return false;
    const struct task *task = port.task ? port.task : stepper->current;
    table_open(&table, &tensor_layout, false);
    for (size_t i = 0; i < task->inputs.count; i++)
        show_tensor(stepper, &table, task->inputs.items[i].task, task->inputs.items[i].slot);
    table_close(&table);
    return task->inputs.count || MISTAKE(error, "%.1000s has none", task->name);
}

static bool check_has_elements(const struct stepper *stepper, struct port port,
                               const struct ndarray *value, struct error *error) {
    const char *lack = !stepper->recall.tasks[port.task->number].turn ? "has not been computed"
                       : !value && !stepper->recall.tasks[port.task->number].variable
                           ? "is in a branch that was not taken"
                       : value && ndarray_is(value, DT_VARIANT) ? "is a variant, which is not kept"
                                                                : "is not initialized";
    return (value && value->data) ||
           MISTAKE(error, "%.1000s:%u %s", port.task->name, port.slot, lack);
}

static bool print(struct stepper *stepper, const char *text, struct error *error) {
    struct arena arena = {0};
    struct target target;
    struct port port;
    struct view view;
    if ((!*text || *text == '[') && stepper->current)
        text = arena_format(&arena, error, "%s:0%s", stepper->current->name, text);
    bool ok = text && need_tensor(stepper, text, &port, &target, &arena, error);
    const struct ndarray *value = ok ? overridable_value(&stepper->recall, port) : NULL;
    ok = ok && check_has_elements(stepper, port, value, error) &&
         view_make(&view, value->dims, value->rank, target.slice, error);
    if (ok)
        print_view(target.spelled, stepper->recall.tasks[port.task->number].step, value, &view);
    arena_release(&arena);
    return ok;
}

/* ---- Changing */

static bool promise(struct stepper *stepper, struct port port, const char *arguments,
                    struct error *error) {
    char *copy = strdup(arguments);
    if (copy ? ARRAY_PUSH(stepper->promises, ((struct promise){port, copy}), error)
             : out_of_memory(error)) {
        note("it will be set when %s runs", port.task->name);
        return true;
    }
    free(copy);
    return false;
}

static bool set_now(struct stepper *stepper, struct port port, const struct target *target,
                    const char *text, struct error *error) {
    const struct ndarray *old = overridable_value(&stepper->recall, port);
    struct override override = {port, target->slice, .observers = stepper->observer.next,
                                .unshown = stepper->current};
    if (check_has_elements(stepper, port, old, error))
        override.given = read_value(&stepper->session->engine->runtime.spare, target->spelled,
                                    old->dtype, text, error);
    const bool ok = override.given && override_apply(&override, &stepper->recall, error);
    drop(override.given);
    if (ok && override.recomputed)
        note("%zu node%s ran again", override.recomputed, override.recomputed == 1 ? "" : "s");
    return ok;
}

/* A slice may have spaces in it, and the value may follow "=". */
bool set_tensor(struct stepper *stepper, const char *arguments, struct error *error) {
    const char *end = arguments + strcspn(arguments, " \t[=");
    end = *end == '[' && strchr(end, ']') ? strchr(end, ']') + 1 : end;
    const char *value = end + strspn(end, " \t=");
    struct arena arena = {0};
    struct target target;
    struct port port;
    if (!*value)
        return MISTAKE(error, "it takes a tensor and a value");
    const char *tensor = arena_copy(&arena, arguments, (size_t)(end - arguments), error);
    bool ok = tensor && need_tensor(stepper, tensor, &port, &target, &arena, error);
    if (ok && stepper->recall.tasks[port.task->number].turn > stepper->turns_before_step)
        ok = set_now(stepper, port, &target, value, error);
    else if (ok)
        ok = port.task->is_plumbing
                 ? MISTAKE(error, "%.1000s only joins other nodes", port.task->name)
                 : promise(stepper, port, arguments, error);
    arena_release(&arena);
    return ok;
}

static bool add_breakpoint(struct stepper *stepper, const char *text, struct error *error) {
    struct breakpoint breakpoint;
    for (size_t i = 0; !*text && i < stepper->breakpoints.count; i++)
        note("breakpoint %" PRId64 ": %s", stepper->breakpoints.items[i].number,
             stepper->breakpoints.items[i].text);
    if (!*text)
        return stepper->breakpoints.count || MISTAKE(error, "there are no breakpoints");
    const bool is_read = read_breakpoint(stepper, text, &breakpoint, error);
    breakpoint.number = stepper->breakpoints_made + 1;
    if (is_read && ARRAY_PUSH(stepper->breakpoints, breakpoint, error)) {
        note("breakpoint %" PRId64 " is set", ++stepper->breakpoints_made);
        return true;
    }
    breakpoint_release(&breakpoint);
    return false;
}

static bool read_number(const char *text, int64_t *number, struct error *error) {
    return !*text || (parse_digits(text, strchr(text, '\0'), number) && *number) ||
           MISTAKE(error, "'%.100s' is not a positive number", text);
}

static bool delete_breakpoints(struct stepper *stepper, const char *text, struct error *error) {
    const size_t count = stepper->breakpoints.count;
    int64_t number = 0;
    if (!read_number(text, &number, error))
        return false;
    stepper->breakpoints.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct breakpoint *breakpoint = &stepper->breakpoints.items[i];
        if (number && breakpoint->number != number)
            stepper->breakpoints.items[stepper->breakpoints.count++] = *breakpoint;
        else
            breakpoint_release(breakpoint);
    }
    return !number || stepper->breakpoints.count < count ||
           MISTAKE(error, "there is no breakpoint %" PRId64, number);
}

/* ---- Going on */

static bool step(struct stepper *stepper, const char *text, struct error *error) {
    int64_t count = 1;
    if (!read_number(text, &count, error))
        return false;
    stepper->nodes_left = count;
    return true;
}

static bool go_on(struct stepper *stepper, const char *text, struct error *error) {
    return !*text || read_breakpoint(stepper, text, &stepper->goal, error);
}

static bool quit(struct stepper *stepper, const char *text, struct error *error) {
    (void)text, (void)error;
    return stepper->has_quit = true;
}

static bool help(struct stepper *stepper, const char *text, struct error *error);

/* The first that begins with the typed word is meant. */
static const struct order {
    const char *name, *arguments, *help;
    bool (*run)(struct stepper *stepper, const char *arguments, struct error *error);
    bool goes_on, needs_run;
} orders[] = {
    {"step", "[N]", "run the next node, or N nodes", step, true, true},
    {"continue", "[NODE|EXPR]", "run until a breakpoint, that node, or a tensor that matches",
     go_on, true, true},
    {"break", "[NODE|EXPR]", "pause there from now on; alone, list the breakpoints", add_breakpoint,
     false, false},
    {"delete", "[N]", "remove breakpoint N, or all", delete_breakpoints, false, false},
    {"list", "[REGEX]", "this node and the next ones, or all that match", list, false, false},
    {"print", "[TENSOR][SLICE]", "the values, such as of dense/MatMul[0,:3]", print, false, false},
    {"inputs", "[NODE]", "what this node, or that one, reads", show_inputs, false, false},
    {"set", "TENSOR[SLICE] VALUE",
     "override it with JSON or a .npy file, and redo what has used it", set_tensor, false, true},
    {"help", "", "this list", help, false, false},
    {"quit", "", "end the run here, as the end of the input does", quit, false, false},
};

static bool help(struct stepper *stepper, const char *text, struct error *error) {
    (void)stepper, (void)text, (void)error;
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        fprintf(stderr, "%-8s %-19s  %s\n", orders[i].name, orders[i].arguments, orders[i].help);
    fputs("A command may be shortened. EXPR is as for --where, such as: bad, or absmax > 1e6\n",
          stderr);
    return true;
}

const char *command_name(size_t number) {
    return number < COUNT_OF(orders) ? orders[number].name : NULL;
}

enum reply obey(struct stepper *stepper, char *line, struct error *error) {
    const char *arguments = after_word(line);
    line[strcspn(line, " \t")] = '\0';
    struct nearest nearest = {line, strlen(line), {{0}}};
    for (const struct order *order = orders; order < orders + COUNT_OF(orders); order++) {
        nearest_offer(&nearest, order->name);
        if (!starts_with(order->name, line))
            continue;
        if (order->needs_run && stepper->has_ended)
            error_set(error, FAULT_FATAL, "the run has ended");
        else if (order->run(stepper, arguments, error))
            return order->goes_on ? REPLY_GO_ON : REPLY_DONE;
        error_prefix(error, order->name);
        return REPLY_FAILED;
    }
    error_set(error, FAULT_FATAL,
              "unknown command '%.100s'; the nearest is '%s', and 'help' lists them", line,
              nearest.best[0].name);
    return REPLY_FAILED;
}
