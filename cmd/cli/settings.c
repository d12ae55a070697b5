#include "cli/settings.h"

#include <unistd.h>

struct settings settings;

enum pattern_kind pattern_kinds[PATTERN_KIND_COUNT] = {PATTERN_NODE,          PATTERN_OP,
                                                       PATTERN_DEVICE,        PATTERN_DTYPE,
                                                       PATTERN_EXCLUDED_NODE, PATTERN_EXCLUDED_OP};

bool take_selection_pattern(const struct flag *flag, const char *argument, struct error *error) {
    return selection_add_pattern(&settings.selection, *(enum pattern_kind *)flag->target, argument,
                                 error);
}

bool take_steps(const struct flag *flag, const char *argument, struct error *error) {
    return selection_add_steps(flag->target, argument, error);
}

static bool take_run(const struct flag *flag, const char *argument, struct error *error) {
    return selection_add_run(flag->target, argument, error);
}

static bool take_condition(const struct flag *flag, const char *argument, struct error *error) {
    return selection_add_condition(flag->target, argument, error);
}

static bool take_step_at(const struct flag *flag, const char *argument, struct error *error) {
    return selection_set_step_at(flag->target, argument, error);
}

const struct flag selection_flags[] = {
    {"node", 0, "REGEX", "records whose node matches", take_selection_pattern,
     &pattern_kinds[PATTERN_NODE]},
    {"op", 0, "REGEX", "records whose op type matches", take_selection_pattern,
     &pattern_kinds[PATTERN_OP]},
    {"device", 0, "REGEX", "records whose device matches", take_selection_pattern,
     &pattern_kinds[PATTERN_DEVICE]},
    {"dtype", 0, "REGEX", "records whose dtype matches", take_selection_pattern,
     &pattern_kinds[PATTERN_DTYPE]},
    {"exclude-node", 0, "REGEX", "leave out records whose node matches", take_selection_pattern,
     &pattern_kinds[PATTERN_EXCLUDED_NODE]},
    {"exclude-op", 0, "REGEX", "leave out records whose op type matches", take_selection_pattern,
     &pattern_kinds[PATTERN_EXCLUDED_OP]},
    {"step", 0, "RANGE", "step N, or A:B without B; negative from the end", take_steps,
     &settings.selection},
    {"run", 0, "NAME", "one run folder or tfdbg2 run id", take_run, &settings.selection},
    {"where", 0, "EXPR", "records for which EXPR is true", take_condition, &settings.selection},
    {"step-at", 0, "EXPR", "start a step at each record that matches", take_step_at,
     &settings.selection},
    {0},
};

const struct flag output_flags[] = {
    {"json", 0, NULL, "print one JSON object a line", take_switch, &settings.json},
    {"fields", 0, "LIST", "print these columns, such as ref,step,max", take_text, &settings.fields},
    {"color", 0, "auto|always|never", "when to colour text", take_choice, &settings.color},
    THREADS_FLAG,
    {0},
};

bool is_for_terminal(void) {
    return !settings.json && isatty(STDOUT_FILENO);
}

bool is_colored(void) {
    const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");
    if (settings.color != COLOR_AUTO)
        return settings.color == COLOR_ALWAYS && !settings.json;
    return is_for_terminal() && !(no_color && *no_color) &&
           !(terminal && text_is(terminal, "dumb"));
}
