/* A window over an open file. */
#pragma once

#include "base/window.h"

struct file_window {
    struct window window;
    int file;
    _Alignas(64) uint8_t buffer[WINDOW_SIZE];
};

/* The file stays the caller's, and nothing needs releasing. */
void file_window_open(struct file_window *reader, int file);
