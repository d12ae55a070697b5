/* The options that several commands share. */
#pragma once

#include "analysis/selection.h"
#include "cli/options.h"

enum color_choice { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

extern struct settings {
    struct selection selection;
    bool json;
    const char *fields;
    int color;
    int64_t threads;
} settings;

extern const struct flag selection_flags[], output_flags[];

/* For a command that has no use for the rest of output_flags. */
#define THREADS_FLAG                                                                           \
    {                                                                                          \
        "threads", 'j', "N", "work with N threads (default: the usable cores)", take_positive, \
            &settings.threads                                                                  \
    }

/* Adds to settings.selection. The target is the item of pattern_kinds for the kind of pattern. */
extern enum pattern_kind pattern_kinds[PATTERN_KIND_COUNT];
bool take_selection_pattern(const struct flag *flag, const char *argument, struct error *error);

/* The target is a selection. */
bool take_steps(const struct flag *flag, const char *argument, struct error *error);

static inline unsigned thread_count(void) {
    return (unsigned)MIN(settings.threads, UINT16_MAX);
}

/* Whether text is laid out for a person, and whether it is coloured. */
bool is_for_terminal(void);
bool is_colored(void);
