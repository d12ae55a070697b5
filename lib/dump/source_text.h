/* The text of a program's lines, where the dump holds it. */
#pragma once

#include "dump/dump.h"

/* The frame's line without its indentation; NULL if the dump lacks it. Fails only for memory. */
bool source_text(struct dump *dump, const struct frame *frame, struct arena *arena,
                 const char **text, struct error *error);
