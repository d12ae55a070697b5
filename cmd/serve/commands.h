/* The commands on standard input, a line each. */
#pragma once

#include "grpc/service.h"

/* Zeroed but for `service`, it is ready. */
struct command_reader {
    struct service *service;
    char line[MAX_NAME_SIZE + 256];
    size_t size; /* that of `line` if it is too long */
};

/* Reads once, and answers each whole line. At the end of the input it lets breakpoints go. */
bool read_commands(struct command_reader *reader, bool *has_more, struct error *error);
