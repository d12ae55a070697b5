/* A command's one table of options, which drives its parsing, its --help and its completion. */
#pragma once

#include <stdint.h>

#include "base/array.h"

struct flag {
    const char *name;
    char letter;          /* or 0 */
    const char *argument; /* its name, or its choices as "a|b"; NULL if it takes none */
    const char *help;
    /* On failure the error says what is wrong with the argument. */
    bool (*take)(const struct flag *flag, const char *argument, struct error *error);
    void *target;
};

struct flag_group {
    const char *title;
    const struct flag *flags; /* up to one with no name */
};

struct command {
    const char *name;
    const char *operands;
    const char *about;
    const char *examples;
    const struct flag_group *groups; /* up to one with no title */
};

struct words {
    ARRAY(const char *) list;
};

/* Sets the options' targets, and adds the operands. Exits on --help, --version and mistakes. */
void parse_command_line(const struct command *command, int argc, char **argv,
                        struct words *operands);

_Noreturn void usage_error(const char *format, ...) PRINTF_LIKE(1, 2);

/* Each is named for what it takes; the comment gives the target's type. */
bool take_switch(const struct flag *flag, const char *argument, struct error *error); /* bool */
bool take_text(const struct flag *flag, const char *argument, struct error *error);   /* char * */
bool take_word(const struct flag *flag, const char *argument, struct error *error);   /* words */
bool take_count(const struct flag *flag, const char *argument, struct error *error);  /* int64_t */
bool take_positive(const struct flag *flag, const char *argument, struct error *error);
/* uint64_t: bytes, perhaps with K, M, G or T for powers of 1024. At least 1. */
bool take_size(const struct flag *flag, const char *argument, struct error *error);
/* int: the place of the argument among the choices. */
bool take_choice(const struct flag *flag, const char *argument, struct error *error);
