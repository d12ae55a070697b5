/*
 * What is linked into a command to make its calls fail. The linker's --wrap redirects those of our
 * code, of the libraries and of libc alike. The environment says what happens:
 *
 *     FAULT=KIND:N     the Nth call of that kind fails: memory, container, write, read or thread
 *     FAULT=KIND:N+    so do all after it
 *     FAULT=KIND:0     none fails, and the stack of each is logged
 *     FAULT_LOG=FILE   for the log, in place of standard error
 *     FAULT_STACK=1    the stack of the first call that fails is logged
 *     FAULT_NFS=1      no file can be nameless
 *     FAULT_TERMINAL=1 standard output passes for a terminal
 *
 * The clocks stand still, so that two runs write the same bytes.
 */
#pragma once

#include "base/error.h"

enum fault_kind { KIND_MEMORY, KIND_CONTAINER, KIND_WRITE, KIND_READ, KIND_THREAD, KIND_COUNT };

bool is_chosen(enum fault_kind kind);

/* Counts a call. If it is to fail, errno is set for that. */
bool strikes(enum fault_kind kind);

/* Whether a call that `strikes` is the first of a series. */
bool starts_series(void);

void log_line(const char *format, ...) PRINTF_LIKE(1, 2);

/* Logs each block that no global points to, nor the stack between these, nor any such block. */
void log_leaks(const void *stack_top, const void *stack_bottom);

/* Begins the function that takes the calls of `name`, and can pass them on to real_NAME. */
#define WRAP(type, name, ...)                               \
    type real_##name(__VA_ARGS__) __asm__("__real_" #name); \
    type wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name); \
    type wrap_##name(__VA_ARGS__)

/* Has it take the calls of another name too, as libc has for its own use. */
#define WRAP_ALIAS(name, other)                                    \
    __typeof__(wrap_##name) alias##other __asm__("__wrap_" #other) \
        __attribute__((alias("__wrap_" #name)))
