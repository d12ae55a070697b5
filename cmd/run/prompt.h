/* Lines from standard input. A terminal gets a prompt, editing, a history and completion. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Gives the words that may stand first, or later, in a line by number; NULL after the last. */
typedef const char *word_source(void *context, bool is_first, size_t number);

/* Returns whether it is a terminal. */
bool prompt_open(word_source *words, void *context);

/* With no space at either end, and until the next call. NULL at the end of the input. */
char *prompt_read(void);

void prompt_close(void);
