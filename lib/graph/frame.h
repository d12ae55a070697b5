/* A line of the program that built a graph, and what its names give away. */
#pragma once

#include <stdbool.h>

#include "base/bytes.h"

/* What a dump holds of a frame's text. */
enum text_form { TEXT_SOURCE_FILE, TEXT_DEBUGGED_SOURCE_FILE, TEXT_OF_LINE };

/* A line of a program. */
struct frame {
    const char *file; /* NULL if the dump lost it */
    const char *function;
    int32_t line;
    bool is_users; /* outside Python, TensorFlow and every other installed package */
    /* Where the dump holds its text: a message with all the file's lines, or just this one. */
    uint8_t text_form; /* enum text_form */
    uint32_t member;
    struct span text; /* empty if it does not */
};

/* False for Python's own files, installed packages and generated code. */
bool is_users_path(const char *path);

/* Whether it is in one of TensorFlow's gradient functions, which are named like _LogGrad. */
bool frame_differentiates(const struct frame *frame);
