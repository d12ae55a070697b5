/* What a command's operands name: dumps, or rows and refs on standard input. */
#pragma once

#include "analysis/targets.h"
#include "cli/options.h"
#include "dump/dump.h"

struct input {
    const char *path;
    bool is_piped;       /* only the records in `refs` are meant */
    struct targets refs; /* of its rows */
    struct dump *dump;   /* once it is open; at once if it is made of rows that carry values */
};

/* A zeroed list is empty. */
struct inputs {
    ARRAY(struct input *) list;
    struct map by_path, by_path_with_values;
    struct arena arena;
};

/* A path, or "-" for the dumps that the JSON rows on standard input are of. */
void inputs_add(struct inputs *inputs, const char *operand);

/* Parses the command line of a command whose operands are DUMP... */
void parse_dump_operands(const struct command *command, int argc, char **argv,
                         struct inputs *inputs);

/* Opens the dump, unless it is open. Failing is trouble. */
bool input_open(struct input *input);
/* Fails, once, if a record that was read is not the one that its row was of. Closing checks it. */
bool input_is_current(struct input *input, struct error *error);
void input_close(struct input *input);

void inputs_release(struct inputs *inputs);

/* From the rows of text or JSON on standard input. */
void read_refs(struct targets *targets);

/* Takes the operands DUMP [TENSOR]..., and says whether there was a TENSOR. No refs, no inputs. */
bool take_dump_and_tensors(const struct words *operands, struct inputs *inputs,
                           struct targets *targets);
