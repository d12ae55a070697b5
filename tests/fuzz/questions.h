/* What the commands do with a dump. */
#pragma once

#include <stdio.h>

#include "fuzz.h"

struct diff_options;
struct dump;

enum question {
    ASK_VALUES,
    ASK_VALIDATE,
    ASK_WHY,
    ASK_DIFF,
    ASK_DIFF_OF_STEPS,
    ASK_MAP,
    ASK_GRAPH,
    ASK_PACK,
    ASK_PACK_UPSTREAM,
    ASK_PACK_STEP,
    ASK_SELECTED,
    ASK_FOLLOWED, /* only for those who write the dump out */
    QUESTION_COUNT,
};

/* `open` gives the dump anew at each call, or NULL if there is none. */
struct opener {
    struct dump *(*open)(const void *context);
    const void *context;
};

/* Lists and searches the dump, and then asks the question of that number, counted round. */
void ask(struct opener opener, uint64_t number);

/* The same for a path. */
void ask_path(const char *path, uint64_t question);

/* Follows a folder as tfdump-find does, while `grow` adds to it. That returns false when it is
 * done. */
void follow(const char *path, bool (*grow)(void *context), void *context);

/* Prints a row for each record as tfdump-cat does, but only the edges of a large tensor. */
void print_records(struct dump *dump, FILE *out);

/* Prints what tfdump-diff would. Returns how many pairs differ or lack a side. */
int64_t print_diff(struct dump *a, struct dump *b, struct diff_options *options, bool suggests);

/* Prints the views of tfdump-graph. The dump may be NULL. It ends with --pbtxt, or else --dot. */
void print_graphs(const char *path, struct dump *dump, bool as_text);
